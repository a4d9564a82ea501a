"""A JVM whose heap is full, and that goes from one full collection to the next."""

import json

import dumps
import pytest
from estimates import assert_near
from harness import Jvm, capture, counts, hindered, lull, wait_until
from stress import FULL, on
from watching import Watch, load

ITEM = "Distress$Item"
MORE = """G1-8 G1-11 Parallel-8 Parallel-11 Parallel-21 Parallel-25 Serial-11 Serial-17 Serial-21
Serial-25"""
pytestmark = pytest.mark.alone


def distressed(pair, *arguments, heap="256m"):
    # The limit would end the program, and with it the state that is tested.
    jvm = Jvm(pair, "Distress", *arguments, heap=heap, flags=["-XX:-UseGCOverheadLimit"])
    jvm.items = int(jvm.read_line())
    return jvm


def whole(jvm, *options):
    """A capture that is complete. It may be an estimate, or approximate."""
    result = lull("capture", jvm.pid, "--format", "json", *options)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


@on("G1-21 Parallel-17 Serial-8", MORE)
def test_census_and_owner(pair):
    with distressed(pair) as jvm:
        census, trace = capture(jvm), capture(jvm, "--live")
    assert_near_count(census, jvm.items)
    assert counts(trace)[ITEM].instances == jvm.items
    assert trace["owners"][0]["fields"] == ["static Distress.LEAK"]
    assert trace["quality"]["collecting_percent"] > 50


@on("Serial-25 G1-21", "Parallel-17 G1-11")
def test_what_changes_between_markings_is_read_in_one(pair, tmp_path):
    """No marking is long enough for a copy. Boxes from two of them would lose some lists."""
    slowly = hindered(ns_per_byte=1)
    with distressed(pair, 0, "exchange") as jvm:
        trace = capture(jvm, "--live", wrapper=slowly)
        result = lull("dump", jvm.pid, "-o", tmp_path / "heap.hprof", wrapper=slowly)
    assert counts(trace)[ITEM].instances == jvm.items
    assert result.returncode == 0 and "approximate" not in result.stderr, result.stderr
    assert dumps.count_reached(tmp_path / "heap.hprof")[ITEM] == jvm.items


@on("Parallel-21")
def test_what_is_taken_out_and_put_back_between_markings_is_not_lost_in_silence(pair):
    with distressed(pair, 1000, "borrow") as jvm:
        for _ in range(40 if FULL else 6):
            trace = whole(jvm, "--live", "--max-memory", "320M")
            assert counts(trace)[ITEM].instances == jvm.items or trace["quality"]["approximate"]


@on("G1-21", "Serial-25")
def test_values_that_keep_changing_do_not_hold_up_a_trace(pair):
    """There is neither room nor time for a copy of the heap."""
    with distressed(pair, 0, "count") as jvm:
        trace = capture(jvm, "--live", "--max-memory", "320M", wrapper=hindered(ns_per_byte=1))
    assert counts(trace)[ITEM].instances == jvm.items


@on("Serial-25", "G1-11 Serial-8 Serial-17")
def test_a_heap_of_which_little_outlasts_a_collection(pair, tmp_path):
    with distressed(pair, 0, "replace") as jvm:
        trace = capture(jvm, "--live")
        result = lull("dump", jvm.pid, "-o", tmp_path / "heap.hprof")
    assert counts(trace)[ITEM].instances == jvm.items
    assert trace["owners"][0]["fields"] == ["static Distress.LEAK"]
    assert trace["quality"]["collecting_percent"] > 50
    assert result.returncode == 0 and "approximate" not in result.stderr, result.stderr
    assert dumps.count_reached(tmp_path / "heap.hprof")[ITEM] == jvm.items


@on("Serial-25")
def test_without_room_for_a_copy_of_such_a_heap_the_census_is_whole(pair):
    with distressed(pair, 0, "replace") as jvm:
        capped = lull("capture", jvm.pid, "--live", "--json", "--max-memory", "320M",
                      "--timeout", "8s", wrapper=hindered(ns_per_byte=2))
    assert capped.returncode == 3 and "--max-memory" in capped.stderr, capped.stderr
    assert "raise --timeout" not in capped.stderr
    assert_near_count(json.loads(capped.stdout), jvm.items)


@on("G1-17")
def test_what_hangs_on_a_young_object_is_not_called_garbage(pair):
    with distressed(pair, 0, "rebox") as jvm:
        result = lull("capture", jvm.pid, "--live")
    if "static Distress.newest" not in result.stdout:
        assert result.returncode == 3 and "its owner is unknown" in result.stdout, result.stdout
        assert "more not reached, perhaps in use" in result.stdout


@on("Parallel-17", "G1-8 G1-21 Serial-25")
def test_the_owner_of_arrays_whose_marking_takes_next_to_no_time(pair):
    with distressed(pair, 1000) as jvm:
        trace = capture(jvm, "--live")
    assert counts(trace)[ITEM].instances == jvm.items
    assert trace["owners"][0]["fields"] == ["static Distress.LEAK"]


@on("G1-17 G1-25")
def test_young_collections_that_leave_no_gap(pair, tmp_path):
    """These go on for ever without a full one. A long gap may come by chance."""
    with distressed(pair) as jvm:
        census, trace = whole(jvm), whole(jvm, "--live")
        result = lull("dump", jvm.pid, "-o", tmp_path / "heap.hprof")
    assert_near_count(census, jvm.items)
    assert trace["owners"][0]["fields"] == ["static Distress.LEAK"]
    found = counts(trace)[ITEM]
    missing_bytes = (jvm.items - found.instances) * found.bytes // found.instances
    assert trace["quality"]["approximate"] or not missing_bytes, trace["quality"]
    assert missing_bytes <= trace["heap"]["unreached_bytes"] < trace["heap"]["used"] / 4
    assert result.returncode == 0, result.stderr
    reached = dumps.count_reached(tmp_path / "heap.hprof")
    assert reached[ITEM] == jvm.items or "lull/ApproximateDump" in reached
    assert 0.75 * jvm.items < reached[ITEM] <= jvm.items


def assert_near_count(document, items):
    assert counts(document)[ITEM].instances == pytest.approx(items, 0.02)


@on("Serial-25")
def test_the_first_line_says_that_it_only_collects(pair):
    with distressed(pair) as jvm:
        result = lull("capture", jvm.pid)
    share = result.stdout.splitlines()[0].removeprefix("This JVM spends ")
    assert share.endswith("% of its time collecting.") and int(share.partition("%")[0]) > 50


@on("G1-11 G1-21 Serial-25", "Parallel-17 G1-8")
def test_a_census_that_fits_into_no_marking_is_an_estimate(pair):
    with distressed(pair, 1000) as jvm:
        result = lull("capture", jvm.pid, "--format", "json", wrapper=hindered(ns_per_byte=4))
    document = json.loads(result.stdout)
    assert (result.returncode, document["quality"]["scope"]) == (0, "sampled")
    assert_near(document, ITEM, jvm.items, "instances")
    assert_near(document, "[B", 1016 * jvm.items)


@on("G1-21", "G1-17 G1-25 Parallel-17 Serial-25")
def test_watch_stores_a_census_and_the_owner(pair, tmp_path):
    def stored(scope):
        return [document for document in map(load, watch.captures())
                if document["quality"]["scope"] == scope and document["quality"]["complete"]]

    with distressed(pair) as jvm, Watch(tmp_path, jvm.pid) as watch:
        [trace, *_] = wait_until(lambda: stored("reachable"), "a trace", 0.2)
        assert trace["owners"][0]["fields"] == ["static Distress.LEAK"]
        assert_near_count(stored("present")[0], jvm.items)
