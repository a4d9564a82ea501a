"""Structures that the application keeps changing are counted right, while collections go on."""

import random

import pairs
import pytest
from changing import WAYS, changing, is_right, read_dump, read_live
from harness import SEED, wait_until
from stress import FULL

COLLECTORS = ["G1-17", "Parallel-21", "ZGC-25"]
RUNS = 20 if FULL else 2


def cases():
    """Without `make stress`, three ways for each collector."""
    ways = random.Random(SEED).sample(WAYS, len(WAYS))
    return [pytest.param(pairs.named(name), way, id=f"{name}-{way}")
            for i, name in enumerate(COLLECTORS)
            for way in (WAYS if FULL else ways[3 * i:3 * i + 3])]


def assert_mostly_right(readings):
    """A short run has too few results for a share, and can only hold lull to what it says."""
    print(*(f"{100 * each.share:.1f}" + "~" * each.is_marked for each in readings))
    if FULL:
        assert sum(not is_right(each) for each in readings) <= RUNS // 20, readings
        assert sum(each.is_marked for each in readings) <= RUNS // 10, readings
    else:
        assert all(is_right(each) or each.is_marked for each in readings), readings


@pytest.mark.alone
@pytest.mark.parametrize("pair, way", cases())
def test_what_keeps_changing_is_counted(pair, way, tmp_path):
    with changing(pair, way) as jvm:
        before = len(jvm.collections())
        traces = [read_live(jvm) for _ in range(RUNS)]
        dumps = [read_dump(jvm, tmp_path / "heap.hprof") for _ in range(RUNS)]
        wait_until(lambda: len(jvm.collections()) > before, "a collection")
    if way == "evicting-cache":
        assert all("may look larger" in each.text for each in dumps)
        dumps = [each._replace(share=min(each.share, 1)) for each in dumps]
    assert_mostly_right(traces)
    assert_mostly_right(dumps)


@pytest.mark.alone
@pytest.mark.parametrize("name, way", [("Parallel-21", "blocking-queue"),
                                       ("G1-17", "copy-on-write"),
                                       ("G1-17", "tree"),
                                       ("ZGC-25", "persistent-tree")])
def test_what_only_new_objects_hold_is_counted(name, way):
    """So many items that new nodes come too fast to fetch, and the list's array is humongous."""
    with changing(pairs.named(name), way, items=500_000) as jvm:
        assert_mostly_right([read_live(jvm) for _ in range(RUNS)])


@pytest.mark.alone
@pytest.mark.parametrize("name, way, counted", [
    ("Parallel-21", "evicting-cache", "Changing$Item"),
    ("ZGC-25", "tree", "java.util.TreeMap$Entry"),
    ("G1-17", "blocking-queue", "java.util.concurrent.LinkedBlockingQueue$Node")])
def test_what_is_replaced_all_the_time_is_counted(name, way, counted):
    """In the time that a sweep takes, more than 2% of these are replaced."""
    with changing(pairs.named(name), way, items=500_000) as jvm:
        assert_mostly_right([read_live(jvm, counted) for _ in range(RUNS)])


@pytest.mark.alone
def test_a_dump_keeps_a_list_whose_old_versions_fill_the_heap(tmp_path):
    """G1 keeps this heap small, and so collects over ten times a second."""
    with changing(pairs.named("G1-17"), "copy-on-write", ["-Xms8m"], items=500_000) as jvm:
        assert_mostly_right([read_dump(jvm, tmp_path / "heap.hprof") for _ in range(RUNS)])
