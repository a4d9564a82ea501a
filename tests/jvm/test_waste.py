"""`--by waste` gives what the heap really shrinks by when each cure is applied."""

import json
import re

import pairs
import pytest
from console import assert_refused, first_screen
from harness import HalfCapture, Jvm, capture, lull, wait_until
from pairs import named

ROWS = 20_000
KINDS = {
    "duplicate_strings": "currency secretToken copyOfId",
    "duplicate_arrays": "signature largeCopy",
    "empty_collections": "options concurrent linked tags queue",
    "sparse_collections": "lines attributes",
    "zero_arrays": "counters largeZeroes",
    "zero_tails": "buffer log slots largeTail largeSlots",
    "boxed_numbers": "amount numbers",
    "null_fields": "note",
}
# Of two equal things either may be taken for the original.
ORIGINALS = {"id": "copyOfId", "largeOriginal": "largeCopy"}


def wasteful(pair, *flags, rows=ROWS):
    return Jvm(pair, "Wasteful", rows, heap="512m", flags=flags)


def planted(document):
    """The kind and the bytes for each field of the fixture."""
    found = [(waste["field"].rpartition(".")[2], waste["kind"], waste["wasted_bytes"])
             for waste in document["waste"] if "Wasteful" in (waste["field"] or "")]
    by_field = {ORIGINALS.get(field, field): (kind, size) for field, kind, size in found}
    assert len(by_field) == len(found), found
    return by_field


def live_bytes(jvm):
    """lull's own count, which test_live.py holds to jcmd's. jcmd's has the collector's fillers."""
    return sum(row["bytes"] for row in capture(jvm, "--live")["classes"])


def of_flag(document, kind):
    [waste] = [waste for waste in document["waste"] if waste["kind"] == kind]
    return waste


def cure_all(jvm):
    for field in " ".join(KINDS.values()).split():
        jvm.ask(f"cure {field}")


@pytest.mark.parametrize("pair, flags", [
    (named("Parallel-8"), []), (named("G1-17"), []), (named("ZGC-25"), []),
    (named("Serial-25"), ["-XX:+UseCompactObjectHeaders"])], ids=str)
def test_each_figure_is_what_its_cure_saves(pair, flags):
    with wasteful(pair, *flags) as jvm:
        jvm.ask("garbage 100000")
        found = planted(capture(jvm, "--by", "waste"))
        saved, before = {}, live_bytes(jvm)
        for kind, fields in KINDS.items():
            for field in fields.split():
                jvm.ask(f"cure {field}")
                after = live_bytes(jvm)
                saved[field], before = (kind, pytest.approx(before - after, rel=0.02)), after
        assert found == saved
        # The cures have left some fields null.
        assert [kind for kind, _ in planted(capture(jvm, "--by", "waste")).values()] == [
            "null_fields"]


@pytest.mark.parametrize("kind, before, after", [
    ("object_headers", "-XX:-UseCompactObjectHeaders", "-XX:+UseCompactObjectHeaders"),
    ("wide_references", "-XX:-UseCompressedOops", "-XX:+UseCompressedOops")])
def test_a_flag_saves_its_figure_alone_and_after_the_other_cures(kind, before, after):
    with wasteful(named("Serial-25"), before, rows=5 * ROWS) as old, \
            wasteful(named("Serial-25"), after, rows=5 * ROWS) as new:
        waste = of_flag(capture(old, "--by", "waste"), kind)
        assert waste["bytes_alone"] == pytest.approx(live_bytes(old) - live_bytes(new), rel=0.02)
        assert kind not in [each["kind"] for each in capture(new, "--by", "waste")["waste"]]
        cure_all(old)
        cure_all(new)
        assert waste["wasted_bytes"] == pytest.approx(live_bytes(old) - live_bytes(new), rel=0.02)


@pytest.fixture(scope="module")
def jvm():
    with wasteful(pairs.ANY) as started:
        yield started


def test_contents_are_shown_only_with_values_and_never_a_secret(jvm):
    for form in "text", "json", "html":
        assert "EUR" not in lull(jvm.pid, "--by", "waste", "--top", "all", "--format", form).stdout
    text = lull(jvm.pid, "--by", "waste", "--top", "all", "--values").stdout
    assert re.search(r'Row.currency: .* duplicate String\n +"EUR" 18,00[01] times', text)
    assert "secretToken" in text and "hunter2" not in text
    assert re.search(r"share them with\s+Wasteful\$Row.(id|copyOfId),", text)


def test_every_format_has_the_same_figures_and_a_diff_shows_a_cure(tmp_path):
    before, after = tmp_path / "before.lull", tmp_path / "after.lull"
    with wasteful(pairs.ANY) as jvm:
        lull(jvm.pid, "--by", "waste", "-o", before, check=True)
        lull(jvm.pid, "--live", "-o", after, check=True)
        assert_refused(lull("report", after, "--by", "waste"), "no data", "capture --by waste")
        jvm.ask("cure tags")
        change = lull("diff", before, jvm.pid, "--by", "waste").stdout
        lull(jvm.pid, "--by", "waste", "-o", after, check=True)
    wastes = json.loads(lull("report", before, "--json").stdout)["waste"]
    sizes = [waste["wasted_bytes"] for waste in wastes]
    assert sizes == sorted(sizes, reverse=True)
    lines = lull("report", before, "--by", "waste", "--format", "collapsed").stdout.splitlines()
    assert sum(int(line.split()[-1]) for line in lines) == sum(sizes)
    assert f"Wasteful$Row.tags;empty HashSet {64 * ROWS}" in lines
    assert re.search(r"-1\.2 MiB +-20,000 .* empty HashSet", change)
    assert lull("diff", after, before, "--by", "waste", "--fail-above", "512k").returncode == 4
    assert re.search(r"Saves Share .* MiB \S+% \S+( Wasteful\.\w+)?: .* more \(--top all",
                     first_screen("report", before, "--by", "waste"))
    focused = lull("report", before, "--by", "waste", "--focus", "tags").stdout
    assert "20,000 empty HashSet" in focused and "currency" not in focused


def test_the_same_figures_within_a_cap_on_memory(tmp_path):
    with wasteful(pairs.ANY, rows=5 * ROWS) as jvm:
        free = capture(jvm, "--by", "waste")
        capped = capture(jvm, "--by", "waste", "--max-memory", "32m", "--spool", tmp_path)
    assert planted(capped) == planted(free)


@pytest.mark.alone
@pairs.on([named("G1-21"), named("Parallel-17"), named("ZGC-25")])
def test_the_same_figures_while_collections_run(pair):
    with wasteful(pair) as jvm:
        jvm.ask("gc")
        idle = planted(capture(jvm, "--by", "waste"))
        jvm.ask("churn 1000000")

        def spans_a_collection():
            document = capture(jvm, "--by", "waste")
            assert planted(document) == idle
            return document["quality"]["collections_during"]

        wait_until(spans_a_collection, "a collection during a capture")


@pytest.mark.alone
def test_young_arrays_are_read_where_collections_come_too_fast_to_copy_them():
    with wasteful(named("Parallel-17"), "-XX:+NeverTenure", "-Xmn96m") as jvm:
        jvm.ask("gc")
        jvm.ask("renew")
        idle = planted(capture(jvm, "--by", "waste"))
        assert {"largeCopy", "largeZeroes", "youngZeroes"} < idle.keys()
        jvm.ask("churn 0")

        def follows_references():
            document = capture(jvm, "--by", "waste")
            assert planted(document) == idle
            return document["regions"][0]["live_bytes"] is None

        wait_until(follows_references, "a capture that did not copy the young regions")


@pairs.on([named("Serial-25"), named("G1-17")])
def test_large_arrays_that_move_before_they_are_read_are_found_again(pair):
    """Only those are read in pieces of that size."""
    with wasteful(pair) as jvm:
        with HalfCapture(jvm, "--by", "waste", stop_at_size=256 << 10) as half:
            jvm.ask("gc")
            moved = planted(half.document())
        assert {"largeCopy", "largeTail", "largeZeroes"} < moved.keys()
        assert moved == planted(capture(jvm, "--by", "waste"))
