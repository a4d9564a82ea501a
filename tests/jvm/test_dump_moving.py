"""A dump has each object once, and right references, although objects move while it is taken."""

import re

import pairs
import pytest
from dumps import HalfDump, read, summary
from harness import Jvm, hindered, lull, wait_until
from moving import addresses, restless_flags

NODES = 500_000
SPOOLED_BYTES = 8 << 20  # about half of the list
PROMOTING = "Serial-8 Serial-25 Parallel-17 CMS-11 G1-8 G1-21 G1-25 Shenandoah-25-gen ZGC-21-gen"
COMPACTING = "Parallel-25 CMS-8 G1-17 Shenandoah-17 Shenandoah-25 ZGC-11 ZGC-21 ZGC-25"


def assert_whole_list(path):
    assert read("open", path)["Dumped$Node"] == NODES
    assert read("chain", "Dumped/list") == [NODES, 0]


def dump_across(jvm, path, disturb, link="link"):
    """Disturbs the heap while half of the list is in the spool. Returns the summary's figures."""
    jvm.ask(f"{link} {NODES}")
    before = addresses(jvm)
    with HalfDump(jvm, path, "--clock", jvm.pair.clocks[jvm.pair.jdk % 2],
                  stop_at_spool=SPOOLED_BYTES, ns_per_byte=6) as half:
        disturb()
        figures = summary(half.finish())
    moved = sum(a != b for a, b in zip(before, addresses(jvm)))
    assert moved >= len(before) // 32
    return figures


@pytest.mark.alone
@pairs.on_half(list(map(pairs.named, PROMOTING.split())))
def test_list_that_is_being_promoted(pair, tmp_path):
    """The young nodes are copied three times while lull stands, and grow old as it goes on."""
    def churn():
        first = len(jvm.collections())
        jvm.ask("churn 128" if pair.collector in ("Shenandoah", "ZGC") else "churn")
        wait_until(lambda: len(jvm.collections()) >= first + 3, "young collections")

    flags = {"ZGC": ["-XX:SoftMaxHeapSize=96m", "-XX:ZTenuringThreshold=3"],
             "Shenandoah": ["-XX:SoftMaxHeapSize=128m"]}.get(
        pair.collector, [*restless_flags(pair), "-Xmn12m", "-XX:SurvivorRatio=2"])
    # These two move objects only out of regions that have garbage.
    link = "link" if pair.collector in ("Shenandoah", "ZGC") else "link-and-keep"
    with Jvm(pair, "Dumped", flags=flags) as jvm:
        figures = dump_across(jvm, tmp_path / "heap.hprof", churn, link)
    assert figures["collections"] >= 3
    assert_whole_list(tmp_path / "heap.hprof")


@pytest.mark.alone
def test_what_is_unreached_is_in_doubt_if_there_was_no_time_to_mend(tmp_path):
    """lull reads more slowly than the fixture allocates. Two dead arrays hold 8.6 MiB."""
    pair = pairs.named("Serial-8")
    with Jvm(pair, "Dumped", flags=[*restless_flags(pair), "-Xmn12m"]) as jvm:
        jvm.ask(f"link {NODES}")
        jvm.ask("churn")
        result = lull("dump", jvm.pid, "-o", tmp_path / "heap.hprof",
                      wrapper=hindered(ns_per_byte=6))
    assert result.returncode == 0 and "the dump is approximate" in result.stderr, result.stderr
    [amount] = re.findall(r"so (\S+) MiB that was not reached", result.stderr)
    assert float(amount) == pytest.approx(8.6, abs=0.3)
    assert_whole_list(tmp_path / "heap.hprof")


@pairs.on([pairs.named("G1-11"), pairs.named("G1-17")])
def test_a_humongous_array_that_ends_within_its_region_is_spooled_once(pair, tmp_path):
    """lull reads so slowly that it lists the heap again. The shell sums up what it has written."""
    with Jvm(pair, "Dumped", heap="512m") as jvm:
        jvm.ask(f"keep-array {(64 << 20) + 1000}")
        result = lull("dump", jvm.pid, "-o", tmp_path / "heap.hprof",
                      wrapper=["sh", "-c", '"$@" && cat /proc/$$/io', "sh",
                               *hindered(ns_per_byte=2)])
    assert result.returncode == 0, result.stderr
    written = int(re.search(r"wchar: (\d+)", result.stdout)[1])
    assert 64 << 20 < written - (tmp_path / "heap.hprof").stat().st_size < 128 << 20


@pairs.on(list(map(pairs.named, COMPACTING.split())))
def test_old_objects_move_behind_the_dump(pair, tmp_path):
    def compact():
        jvm.ask("gc")
        jvm.ask("allocate 100")  # overwrites what the collection freed

    with Jvm(pair, "Dumped", flags=["-XX:MarkSweepAlwaysCompactCount=1"]) as jvm:
        dump_across(jvm, tmp_path / "heap.hprof", compact)
    assert_whole_list(tmp_path / "heap.hprof")
