"""A JVM whose heap is full, and that goes from one full collection to the next."""

import json

import pytest
from estimates import assert_near
from harness import Jvm, capture, counts, hindered, lull, wait_until
from stress import on
from watching import Watch, load

ITEM = "Distress$Item"
MORE = """G1-8 G1-11 G1-17 G1-25 Parallel-8 Parallel-11 Parallel-21 Parallel-25 Serial-11 Serial-17
Serial-21 Serial-25"""


def distressed(pair, *arguments, heap="64m"):
    # The limit would end the program, and with it the state that is tested.
    jvm = Jvm(pair, "Distress", *arguments, heap=heap, flags=["-XX:-UseGCOverheadLimit"])
    jvm.items = int(jvm.read_line())
    return jvm


@on("G1-21 Parallel-17 Serial-8", MORE)
def test_census_and_owner(pair):
    with distressed(pair) as jvm:
        census, trace = capture(jvm), capture(jvm, "--live")
    assert_near_count(census, jvm.items)
    assert counts(trace)[ITEM].instances == jvm.items
    assert trace["owners"][0]["fields"] == ["static Distress.LEAK"]
    assert trace["quality"]["collecting_percent"] > 50


def assert_near_count(document, items):
    assert counts(document)[ITEM].instances == pytest.approx(items, 0.02)


@on("Serial-25")
def test_the_first_line_says_that_it_only_collects(pair):
    with distressed(pair) as jvm:
        result = lull("capture", jvm.pid)
    share = result.stdout.splitlines()[0].removeprefix("This JVM spends ")
    assert share.endswith("% of its time collecting.") and int(share.partition("%")[0]) > 50


@on("G1-21 Serial-25", "Parallel-17 G1-8")
def test_a_census_that_fits_into_no_marking_is_an_estimate(pair):
    with distressed(pair, 1000, heap="256m") as jvm:
        result = lull("capture", jvm.pid, "--format", "json", wrapper=hindered(ns_per_byte=4))
    document = json.loads(result.stdout)
    assert (result.returncode, document["quality"]["scope"]) == (0, "sampled")
    assert_near(document, ITEM, jvm.items, "instances")
    assert_near(document, "[B", 1016 * jvm.items)


@on("G1-21", "Parallel-17 Serial-25")
def test_watch_stores_a_census_and_the_owner(pair, tmp_path):
    def stored(scope):
        return [document for document in map(load, watch.captures())
                if document["quality"]["scope"] == scope and document["quality"]["complete"]]

    with distressed(pair) as jvm, Watch(tmp_path, jvm.pid) as watch:
        [trace, *_] = wait_until(lambda: stored("reachable"), "a trace", 0.2)
        assert trace["owners"][0]["fields"] == ["static Distress.LEAK"]
        assert_near_count(stored("present")[0], jvm.items)
