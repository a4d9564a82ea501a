"""`lull diff`."""

import json
import re

import pytest
from harness import lull
from samples import MAP, SHOP, output, save, traced, with_buffers

GROWN = [(SHOP[0][0], 4500, 900 << 20), *SHOP[1:3], (["static Shop.NEW", "Fresh"], 1, 16)]
GROWTH = (250 << 20) + 16


@pytest.fixture
def diff(tmp_path):
    def run(before, after, *options):
        return lull("diff", save(tmp_path / "a.json", before).name,
                    save(tmp_path / "b.json", after).name, *options, cwd=tmp_path)
    return run


def rows(text):
    return [re.split(r"  +", line.strip()) for line in text.split("\n\n")[1].splitlines()[1:]]


def test_text_by_class_and_by_path(diff):
    result = diff(traced(*SHOP), traced(*GROWN), "--by", "class")
    assert (result.returncode, result.stderr) == (0, "")
    assert rows(result.stdout) == [
        ["+300.0 MiB", "+1,500", "750.0 MiB", "1.0 GiB", "Note"],
        ["+16 B", "+1", "0 B", "16 B", "Fresh"],
        ["-50.0 MiB", "-7,000", "50.0 MiB", "0 B", "Entry"],
        ["0 B", "0", "200.0 MiB", "200.0 MiB", "(1 unchanged)"],
        ["+250.0 MiB", "-5,499", "1.0 GiB", "1.2 GiB", "total"]]
    paths = rows(diff(traced(*SHOP), traced(*GROWN), "--top", 3).stdout)
    assert [(row[0], row[-1]) for row in paths] == [
        ("+300.0 MiB", MAP[0]), ("+300.0 MiB", "Shop$Order.note > Note"),
        ("-50.0 MiB", "static Shop.LOG"), ("+250.0 MiB", "total")]


def test_json_adds_up(diff):
    result = diff(traced(*SHOP), traced(*GROWN), "--format", "json", "--by", "package")
    document = json.loads(result.stdout)
    assert document["growth"] == {"instances": -5499, "bytes": GROWTH}
    for key in "classes", "paths", "groups":
        for side in "before", "after", "growth":
            assert sum(row[side]["bytes"] for row in document[key]) == document[side]["bytes"]
    frames, node = [], max(document["paths"], key=lambda row: row["growth"]["bytes"])
    while node:
        frames.insert(0, node["frame"])
        node = node["parent"] is not None and document["paths"][node["parent"]]
    assert frames == SHOP[0][0]


def test_generated_classes_of_two_runs_line_up(diff):
    def run(n):
        names = [f"A$$Lambda${n}/0x0000000800c0{n}", f"A$$Lambda/0x007f0{n}", f"B$$Lambda${n}/{n}",
                 f"jdk.proxy{n}.$Proxy{n}", f"jdk.internal.reflect.GeneratedMethodAccessor{n}",
                 f"C$$EnhancerBySpringCGLIB$${n}af", f"java.lang.invoke.LambdaForm$MH/0x0{n}"]
        return traced(*((["static A.B", f"{name}.arg$1", name], 1, 16) for name in names),
                      (["static A.C", f"Sha{n}"], 1, 16))

    document = json.loads(diff(run(12), run(345), "--format", "json").stdout)
    for key, name in ("classes", "name"), ("paths", "frame"):
        assert {row[name] for row in document[key] if row["growth"]["bytes"]} == {"Sha12", "Sha345"}


def test_a_pool_lines_up_with_its_first_thread(diff):
    def pool(size):
        return traced(*(([f"thread io-1-{i}", "Local"], 1, 1024) for i in range(size)))

    assert rows(diff(pool(1), pool(9)).stdout)[0] == [
        "+8.0 KiB", "+8", "1.0 KiB", "9.0 KiB", "thread io-1-*"]


@pytest.mark.parametrize("section, change, words", [
    ("quality", {"scope": "present"}, "scopes differ: a.json counts only reachable"),
    ("quality", {"scope": "sampled"}, "b.json is sampled"),
    ("quality", {"approximate": True}, "b.json is approximate"),
    ("quality", {"complete": False}, "b.json is incomplete"),
    ("jvm", {"collector": "ZGC"}, "collectors differ: G1, then ZGC"),
    ("jvm", {"version": "25.0.2"}, "JDKs differ"),
    ("jvm", {"flags": {"MaxHeapSize": 1024}}, "MaxHeapSize 4294967296, then 1024"),
    ("jvm", {"start_time": "2030-01-02T03:04:00Z"}, "uptimes differ: 1 d 3 h, then 5.7 s"),
])
def test_it_warns_of_what_looks_like_growth(diff, section, change, words):
    after = traced(*SHOP)
    after[section].update(change)
    result = diff(traced(*SHOP), after, "--format", "json")
    assert result.returncode == (3 if "complete" in change else 0)
    assert words in result.stderr and words in " ".join(json.loads(result.stdout)["warnings"])


@pytest.mark.parametrize("options, status", [
    ([GROWTH], 0), ([GROWTH - 1], 4), (["0"], 4), (["1g"], 0),
    (["0", "--focus", "Entry"], 0), (["260m", "--focus", "Note"], 4)])
def test_fail_above(diff, options, status):
    result = diff(traced(*SHOP), traced(*GROWN), "--fail-above", *options)
    assert (result.returncode, "--fail-above" in result.stderr) == (status, status == 4)
    assert "total" in result.stdout


def test_a_histogram_against_a_capture(tmp_path):
    result = lull("diff", "-", save(tmp_path / "b.json", traced(*SHOP)),
                  input="1: 7001 52428824 Entry\nTotal 7001 52428824\n")
    assert ["-24 B", "-1", "50.0 MiB", "50.0 MiB", "Entry"] in rows(result.stdout)
    assert result.returncode == 0 and "scopes differ" in result.stderr


def test_direct_buffers_and_the_process(tmp_path):
    before = save(tmp_path / "before.json", with_buffers(100 << 20))
    after = save(tmp_path / "after.json", with_buffers(300 << 20))
    text = output("diff", before, after, "--by", "direct")
    assert re.search(r"\ngrowth +\+200 +0\.0 +\+200 +\? ", text)
    assert re.search(r"\+200\.0 MiB .* static Shop\.LOG\n", text)
    assert output("diff", before, after, "--by", "direct", "--format", "collapsed").splitlines() \
        == [f"static Shop.LOG;Entry {100 << 20} {300 << 20}",
            f"(not reached, not yet freed) {20 << 20} {20 << 20}"]
    for limit, status in ("199m", 4), ("200m", 0):
        output("diff", before, after, "--by", "direct", "--fail-above", limit, status=status)
    profile = json.loads(output("report", after, "--by", "direct", "--format", "speedscope"))
    assert sum(profile["profiles"][0]["weights"]) == 320 << 20
    plain = save(tmp_path / "plain.json", traced(*SHOP))
    assert "no data for --by direct" in lull("diff", plain, after, "--by", "direct").stderr
