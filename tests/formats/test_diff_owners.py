"""`lull diff` of captures that have owners."""

import json
import re

import pytest
from harness import lull
from samples import SESSIONS, V1, output, owned, owner, save, server, totals

MIB = 1 << 20
APP = "static a.Main.APP"


@pytest.fixture
def diff(tmp_path):
    def run(before, after, *options):
        return output("diff", save(tmp_path / "a.json", before), save(tmp_path / "b.json", after),
                      *options)
    return run


@pytest.fixture
def changes(diff):
    """The growth in MiB of each owner that has changed, for two lists of owners."""
    def run(before, after):
        document = json.loads(diff(owned(*before), owned(*after), "--format", "json"))
        return {row["name"]: row["growth"]["bytes"] / MIB
                for row in document["owners"] if row["changed"]}
    return run


def has(name, at, size, *below, **more):
    return owner(name, at, [([*below, "a.Item"], 1, int(size * MIB))], **more)


def field(name, size, *below, above=APP):
    return has(name, [above, f"a.{name}"], size, *below)


def shared(size, *names, is_owner=True):
    return has(" and ".join(names) if is_owner else None, ["(shared) a.Item"], size,
               holders=[f"a.{name}" for name in names])


def test_only_the_cache_that_grew_is_shown(diff):
    table = " ".join(diff(server(15000), server(30000)).split("\n\n")[1].split())
    assert re.fullmatch(
        r"Growth Before After Owner \+65.8 MiB 65.8 MiB 131.6 MiB ManagerBase.sessions"
        r" 15,000, then 30,000 StandardSession static Bootstrap.daemon > [^+]*"
        r" 0 B 436.2 MiB 436.2 MiB no other owner changed by 1.1 MiB or more"
        r" \+65.8 MiB 502.0 MiB 567.9 MiB total", table)


def test_noise_is_left_out_unless_top_asks_for_it(diff):
    assert "no owner changed" in diff(server(15000), server(15010))
    assert re.search(r"\+44\.9 KiB .* ManagerBase.sessions",
                     diff(server(15000), server(15010), "--top", "all"))


def test_json_and_flames(diff):
    before, after = server(15000), server(30000)
    document = json.loads(diff(before, after, "--format", "json"))
    assert {"classes", "paths"} < document.keys() and "groups" not in document
    assert document["owners"][0] == {
        "name": "ManagerBase.sessions", "fields": [SESSIONS], "changed": True,
        **{side: {"instances": 21 * count, "bytes": 4600 * count, "native_bytes": 0}
           for side, count in (("before", 15000), ("after", 30000), ("growth", 15000))}}
    lines = [line.rsplit(" ", 2) for line in
             diff(before, after, "--format", "collapsed").splitlines()]
    assert {frames.split(";")[0] for frames, old, new in lines if old != new} == \
        {"ManagerBase.sessions"}
    assert [sum(int(line[i]) for line in lines) for i in (1, 2)] == \
        [totals(before)[1], totals(after)[1]]


CASES = {
    "another path": ([field("C.map", 100)], [field("C.map", 100, above="thread main")], {}),
    "a query shares a table's rows": (
        [field("Store.tables", 180)],
        [field("Store.tables", 141), shared(39, "Query.rows", "Store.tables")], {}),
    "it shares too few for an owner": (
        [field("Store.tables", 180)],
        [field("Store.tables", 179), shared(1, "Query.rows", "Store.tables", is_owner=False)], {}),
    "it has grown meanwhile": (
        [field("Store.tables", 180)],
        [field("Store.tables", 241), shared(39, "Query.rows", "Store.tables")],
        {"Store.tables": 61, "Query.rows and Store.tables": 39}),
    "one holder more": ([shared(50, "A.a", "B.b")], [shared(50, "A.a", "B.b", "C.c")], {}),
    "too many holders": (
        [shared(50, "A.a", "B.b")], [has("Item (many holders)", ["(shared) a.Item"], 50)], {}),
    "many holders, or a few that are no owner": (
        [shared(5, "A.a", "B.b", is_owner=False)],
        [has("Item (many holders)", ["(shared) a.Item"], 5)], {}),
    "what two hold grows": (
        [shared(50, "A.a", "B.b"), field("A.a", 90)], [shared(80, "A.a", "B.b"), field("A.a", 90)],
        {"A.a and B.b": 30}),
    "named one level deeper": (
        [has("Outer.cache", ["a.Outer.cache"], 100, "a.Inner.map")],
        [has("Inner.map", ["a.Outer.cache", "a.Inner.map"], 130)], {"Inner.map": 30}),
    "named one level higher": (
        [has("Inner.map", ["a.Outer.cache", "a.Inner.map"], 100)],
        [has("Outer.cache", ["a.Outer.cache"], 130, "a.Inner.map")], {"Outer.cache": 30}),
    "it was a small part of another": (
        [has("static Main.APP", [APP], 10), has(None, [APP, "a.C.map"], 1)],
        [has("static Main.APP", [APP], 10), field("C.map", 100)], {"C.map": 99}),
    "a field that is also within another owner": (
        [field("C.map", 100, "a.Item.data"), field("Item.data", 2)],
        [field("C.map", 200, "a.Item.data"), field("Item.data", 2)], {"C.map": 100}),
    "one grows as another shrinks": (
        [field("A.a", 10), field("B.b", 90)], [field("A.a", 90), field("B.b", 10)],
        {"A.a": 80, "B.b": -80}),
    "serial numbers": (
        *([field(f"A$$Lambda${n}/0x0c{n}.arg$1", 9), field(f"B$$EnhancerByCGLIB$${n}af.map", 9),
           has(f"thread io-{n}-*", [f"thread io-{n}-*"], 9)] for n in (12, 345)), {}),
}


@pytest.mark.parametrize("name", CASES)
def test_owners_are_matched_by_field(changes, name):
    before, after, expected = CASES[name]
    assert changes(before, after) == expected
    if not expected:
        assert changes(after, before) == {}


def test_direct_buffers_count_as_a_change(diff):
    def pool(size):
        return owned(owner("static Net.POOL", ["static a.Net.POOL"], [(["a.Buffer"], 1, 64, size)]))

    assert "+190.0 MiB 10.0 MiB 200.0 MiB static Net.POOL: direct buffers, not in the total" in \
        " ".join(diff(pool(10 * MIB), pool(200 * MIB)).split())


def test_a_field_in_focus_can_be_a_gate(tmp_path):
    files = [save(tmp_path / f"{count}.json", server(count)) for count in (15000, 30000)]
    for pattern, status in ("ManagerBase.sessions", 4), ("TextPool.bytes", 0):
        output("diff", *files, "--focus", pattern, "--fail-above", "1m", status=status)


def test_a_released_file_compares_by_path(tmp_path):
    files = V1 / "g1-live.lull", save(tmp_path / "new.json", server())
    assert " Path\n" in output("diff", *files)
    assert "owners" not in json.loads(output("diff", *files, "--format", "json"))
    assert "no data for --by owner" in lull("diff", *files, "--by", "owner").stderr
