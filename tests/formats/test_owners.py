"""Owners in text and flame graphs, `--by holder`, and `--focus` on a capture that has owners."""

import json
import re
from collections import Counter

import pytest
from console import on_terminal
from harness import lull
from samples import (ATTRIBUTES, ODD_NAMES, SESSIONS, V1, output, owned, owner, save, server,
                     server_owners, totals, unpack)

MIB = 1 << 20


@pytest.fixture
def report(tmp_path):
    def run(document, *options):
        return output("report", save(tmp_path / "heap.json", document), *options)
    return run


def flat(text):
    """Without its line breaks and padding."""
    return " ".join(text.split())


def cache(name, size, **figures):
    return owner(name, ["static a.Main.APP", f"a.{name}"], [(["a.Item"], 100, size)], **figures)


def stacks(text):
    return {tuple(frames.split(";")): int(size)
            for frames, size in (line.rsplit(" ", 1) for line in text.splitlines())}


def test_the_first_screen_has_the_largest_owners_and_the_dead_loaders(tmp_path):
    lines = on_terminal(80, "report", save(tmp_path / "heap.json", server()))
    assert len(lines) <= 23 and max(map(len, lines)) <= 80
    assert re.search(
        r"Owner 300.0 MiB 59.8% TextPool.bytes: 1 byte\[\] static TextPool.DEFAULT > TextPool.bytes"
        r" 65.8 MiB 13.1% ManagerBase.sessions: 15,000 StandardSession, 4.5 KiB each"
        r" .*static Bootstrap.daemon > \(5 steps\) .* 55.0 MiB 11.0% Audit.recent and"
        r" .*clear both .* 40.0 MiB 8.0% thread-local Render.BUFFER:"
        r" .* 502.0 MiB 100% total; 1.0 MiB more not reached, probably garbage"
        r" 18.0 MiB 3.6% 9 of 10 ParallelWebappClassLoader look dead,"
        r" kept by Thread.contextClassLoader", flat("\n".join(lines)))


@pytest.mark.parametrize("words", [
    "in one instance; 87% of it in StandardSession.attributes",
    "both hold them: clear both to free them",
    "in 200 threads, but mostly in http-nio-8080-exec-7",
    "in 9 threads, up to 2.0 MiB each",
    "32.0 MiB native static Frames.POOL: 32 DirectByteBuffer, 1.0 MiB each"
    " direct buffers outside the heap, and 2.0 KiB in it",
    "99% softly held",
    "no one field frees them: see --by holder",
    "312.5 KiB 0.1% the rest"])
def test_top_says_all_that_is_known(report, words):
    text = report(server(), "--top", "all")
    assert words in flat(text) and max(map(len, text.splitlines())) <= 80


@pytest.mark.parametrize("largest, words", [
    (90 * MIB, "90% in one of 500 instances"), (MIB, "in 500 instances, up to 1.0 MiB each")])
def test_one_huge_instance_or_many_small(report, largest, words):
    assert words in report(owned(
        cache("Cart.items", 100 * MIB, instances=500, largest_instance_bytes=largest)))


def test_five_owners_at_most_and_the_rest_adds_up(tmp_path):
    file = save(tmp_path / "heap.json",
                owned(*(cache(f"Cache{i}.map", (20 - i) * MIB) for i in range(8))))
    text = "\n".join(on_terminal(80, "report", file, rows=60))
    assert re.findall(r"%  (Cache\d)", text) == [f"Cache{i}" for i in range(5)]
    assert "42.0 MiB 31.8% the rest, with 3 more owners" in flat(text)
    assert len(re.findall(r"%  Cache\d", output("report", file, "--top", 7))) == 7


def test_what_an_incomplete_capture_has_not_reached_is_not_called_garbage(tmp_path):
    document = server()
    document["quality"]["complete"] = False
    text = output("report", save(tmp_path / "heap.json", document), status=3)
    assert "not reached, perhaps in use" in text and "garbage" not in text


@pytest.mark.parametrize("view", ["owner", "holder", "path"])
@pytest.mark.parametrize("columns", [80, 100])
def test_no_name_is_cut(tmp_path, view, columns):
    name = "AbstractSingletonProxyFactoryBean$$EnhancedByAByteCodeLibrary.callbacks"
    file = save(tmp_path / "heap.json", owned(
        owner(name, [f"static org.example.beans.{name.upper()}", f"org.example.beans.{name}"],
              [(["org.example.beans.Item"], 1, MIB)])))
    lines = on_terminal(columns, "report", file, "--by", view)
    assert max(map(len, lines)) <= columns
    assert name in "\n".join(lines) and "..." not in "\n".join(lines)


def test_odd_names_stay_text(tmp_path):
    document = owned(*(owner(name, [name], [([name], 1, MIB)], entries=2, entry_class=name,
                             inner_field=name, threads=2, largest_thread=name, path=[name, name])
                       for name in [*ODD_NAMES, "a\ttab"]))
    document["dead_loaders"] = [dict(name=name, kept_by=name, path=[name, name])
                                for name in ODD_NAMES]
    file, other = save(tmp_path / "odd.json", document), save(tmp_path / "other.json", server())
    for command in ["report", file], ["report", file, "--by", "holder"], ["diff", other, file]:
        text = output(*command, "--top", "all")
        assert not re.search("[\0\033\r\t\u202e]", text)
        assert all(name in text for name in ODD_NAMES.values())


def test_flames_have_the_retained_tree_unless_paths_are_asked_for(report):
    retained = stacks(report(server(), "--format", "collapsed"))
    paths = stacks(report(server(), "--format", "collapsed", "--by", "path"))
    assert retained["(shared) com.example.Order", "com.example.Order"] == 12 * MIB
    assert not any("(shared)" in frames[0] for frames in paths)
    assert sum(retained.values()) == sum(paths.values()) == totals(server())[1]


def test_holders_are_the_nearest_named_fields_and_add_up_to_the_classes(report):
    held = stacks(report(server(), "--by", "holder", "--format", "collapsed"))
    assert held["com.example.Order", "static com.example.Orders.BY_ID"] == 12 * MIB
    assert held["int[]", "static com.example.Thumbnails.CACHE"] == 20 * MIB
    assert held["byte[]", ATTRIBUTES] == 3760 * 15000
    for document in server(), json.loads(unpack(V1 / "g1-live.lull")):
        by_class = Counter()
        for (name, _), size in stacks(
                report(document, "--by", "holder", "--format", "collapsed")).items():
            by_class[name,] += size
        assert by_class == stacks(report(document, "--by", "class", "--format", "collapsed"))


def test_a_file_with_only_paths_opens_by_path():
    assert " Path\n" in output("report", V1 / "g1-live.lull")
    result = lull("report", V1 / "g1-live.lull", "--by", "owner")
    assert result.returncode == 1 and "only paths; use --by path" in result.stderr


def test_loaders_have_retained_bytes_where_they_are_known(report):
    text = flat(report(server(), "--by", "loader"))
    assert "Retained Class of loader 10 9,000 60.0 MiB 0 B 21.0 MiB org.apache" in text
    assert "30.0 MiB 0 B - (bootstrap)" in text
    assert "Retained" not in output("report", V1 / "g1-live.lull", "--by", "loader")


def assert_consistent(document):
    """Both trees add up to each class, and each owner to the nodes that are marked as its own."""
    for key in "paths", "retained":
        sums = [[0, 0] for _ in document["classes"]]
        for node in document[key]:
            if "class" in node:
                assert node["frame"] == document["classes"][node["class"]]["name"]
                sums[node["class"]][0] += node["instances"]
                sums[node["class"]][1] += node["bytes"]
        assert sums == [[row["instances"], row["bytes"]] for row in document["classes"]]
    owner_of, sizes = [], Counter()
    for node in document["retained"]:
        owner_of.append(node.get("owner", None if node["parent"] is None else
                                 owner_of[node["parent"]]))
        sizes[owner_of[-1]] += node["bytes"]
    assert [each["retained_bytes"] for each in document["owners"]] == \
        [sizes[i] for i in range(len(document["owners"]))]
    assert totals(document)[1] + document["focus"]["excluded_bytes"] == totals(server())[1]


ORDERS = "Audit.recent and static Orders.BY_ID"


@pytest.mark.parametrize("pattern, owners", [
    ("ManagerBase.sessions", {"ManagerBase.sessions": 4600 * 15000}),
    ("attributes$", {"ManagerBase.sessions": 4000 * 15000}),
    ("Audit.recent", {ORDERS: 55 * MIB}),
    (ORDERS, {ORDERS: 55 * MIB}),
    ("static Orders.BY_ID", {ORDERS: 55 * MIB}),
    ("POOL|CACHE", {"static Frames.POOL": 2048, "static Thumbnails.CACHE": 20 * MIB + 20000}),
    ("byte[]", {"TextPool.bytes": 300 * MIB, "ManagerBase.sessions": 3760 * 15000,
                ORDERS: 43 * MIB, "String (many holders)": 2 * MIB}),
    # A class matches, so the fields Order.note and Orders.BY_ID do not.
    ("Order", {ORDERS: 12 * MIB}),
    # These objects were too few for an owner.
    ("ConcurrentHashMap$Node", {"static Orders.BY_ID": 320000}),
])
def test_focus(report, pattern, owners):
    saved = report(server(), "--focus", pattern, "--format", "json")
    document = json.loads(saved)
    assert [(each["name"], each["retained_bytes"]) for each in document["owners"]] == \
        list(owners.items())
    assert_consistent(document)
    assert report(document, "--format", "json") == saved


def test_a_focus_keeps_only_the_figures_that_still_hold(report):
    def sessions(pattern):
        return json.loads(report(server(), "--focus", pattern, "--format", "json"))["owners"][0]

    assert sessions(SESSIONS) == server()["owners"][1]
    part = sessions("attributes")
    assert [part[key] for key in ("entries", "instances", "inner_field")] == [None] * 3
    assert "ManagerBase.sessions: 300,000 objects in focus" in \
        report(server(), "--focus", "attributes")


def test_a_field_in_focus_has_no_objects_that_its_paths_merely_lead_to(report):
    document = owned(*server_owners(), owner(
        None, ["(shared) a.Logger"], [(["a.Logger"], 1, 64)], real=["static a.B.c", SESSIONS]))
    for view in "class", "path", "holder", "owner":
        found = stacks(report(document, "--focus", SESSIONS, "--by", view, "--format", "collapsed"))
        assert sum(found.values()) == 4600 * 15000


def test_a_focus_on_nothing_says_so(tmp_path):
    result = lull("report", save(tmp_path / "heap.json", server()), "--focus", "Catalina.server")
    assert result.returncode == 0 and "nor any field that retains" in result.stderr
