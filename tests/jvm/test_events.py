"""`lull events` tells the same story as the JVM's own log."""

import json
import os
import re

import gclog
import pairs
import pytest
from containers import libjvm_of, stripped, with_library
from harness import Events, Jvm, lull, wait_until
from recordings import PHASES, assert_ordered_and_paired

# The memory manager that the JVM credits with each kind of collection in its log.
MANAGERS = {
    "Serial": {"young": "Copy", "full": "MarkSweepCompact"},
    "Parallel": {"young": "PS Scavenge", "full": "PS MarkSweep"},
    "G1": {"young": "G1 Young Generation", "mixed": "G1 Young Generation",
           "remark": "G1 Concurrent GC", "cleanup": "G1 Concurrent GC",
           "full": "G1 Old Generation"},
}
GRANULE = 2 << 20


@pairs.on([pair for pair in pairs.PAIRS if pair.collector in MANAGERS])
def test_same_pauses_as_the_log(pair):
    flags = ["-Xms256m", "-Xmn16m", "-XX:InitiatingHeapOccupancyPercent=1",
             "-XX:G1HeapWastePercent=0"]
    with Jvm(pair, "Moving", flags=flags) as jvm, Events(jvm) as trace:
        assert trace.header["jvm"]["pid"] == jvm.pid
        assert not jvm.collections()
        jvm.ask("add 600")
        jvm.ask("gc")
        jvm.ask("thin 600")

        def every_kind_was_logged():
            jvm.ask("allocate 16")
            return {c.kind for c in jvm.collections()} == set(MANAGERS[pair.collector])
        wait_until(every_kind_was_logged, "every kind of collection")
        jvm.ask("gc")  # ends any concurrent cycle, so that nothing follows
        logged, events = jvm.collections(), trace.finish()

    assert_ordered_and_paired(events)
    ends = [event for event in events if event["event"] == "gc_end"]
    assert [end["name"] for end in ends] == [MANAGERS[pair.collector][c.kind] for c in logged]
    for end, collection in zip(ends, logged):
        if collection.kind in ("young", "mixed", "full"):
            assert f"({end['cause']})" in collection.line
    if pair.jdk > 8:  # the log has the same clock: each pause began between two of its lines
        begins = [event["time_ns"] / 1e9 for event in events if event["event"] == "gc_begin"]
        limits = [0] + [collection.end_s for collection in logged]
        assert all(a < begin < b for a, begin, b in zip(limits, begins, limits[1:]))


def zgc_cycle_name(pair, line):
    if pair.generational:
        return "ZGC Minor Cycles" if "Minor Collection" in line else "ZGC Major Cycles"
    return "ZGC Cycles" if pair.jdk > 11 else "ZGC"


def logged_relocations(log):
    """The pages selected in each relocation, by generation."""
    pages = {}
    pattern = r"GC\(\d+\) (?:(\w): )?(?:Relocation Set \(\w+ Pages\): (\d+)->|Concurrent Relocate )"
    for letter, selected in re.findall(pattern, log):
        own = pages.setdefault({"": "heap", "y": "young", "o": "old"}[letter.lower()], [0])
        if selected:
            own[-1] += int(selected)
        else:
            own.append(0)
    return {generation: own[:-1] for generation, own in pages.items()}


def traced_relocations(events, in_place):
    """The same, from a trace in which relocations do not overlap. Checks each page on the way."""
    pages, phase = {}, None
    for event in events:
        if event["event"] in PHASES:
            phase, starts = event, set()
            if event["event"] == "relocate_start":
                pages.setdefault(event["generation"], []).append(0)
        elif event["event"] == "page_relocate":
            assert phase["event"] == "relocate_start"
            if event["seqnum"] == phase["seqnum"]:  # compacted in place, and so made new
                assert in_place and event.get("live_bytes") is None
            else:
                assert 0 < event["seqnum"] < phase["seqnum"]
                assert 0 < event["live_bytes"] <= event["size"]
            assert isinstance(event["refcount"], int)
            assert event["start"] not in starts
            starts.add(event["start"])
            pages[phase["generation"]][-1] += 1
    return pages


def ended_cycles(pair, events):
    """The gc_end of each. On JDK 11 only pauses have one, so take that before relocate_end."""
    ends = [event for event in events if event["event"] in ("gc_end", "relocate_end")]
    if pair.jdk == 11:
        return [end for end, after in zip(ends, ends[1:]) if after["event"] == "relocate_end"]
    return [end for end in ends if end.get("name", "").endswith("Cycles")]


def run_zgc_cycles(jvm, trace):
    """The trace and the log, cut at the same cycle: the JVM may start more of its own."""
    commands = ["add 600", "gc", "thin 600", "allocate 300", "gc"] * 2
    events = []
    for command in commands:
        jvm.ask(command)
    while [end["cause"] for end in ended_cycles(jvm.pair, events)].count("System.gc()") < 4:
        events.append(trace.read())
    trace.finish()

    def requested():
        return [c for c in jvm.collections() if "(System.gc())" in c.line]
    wait_until(lambda: len(requested()) == commands.count("gc"), "the last cycle in the log")
    before, last, _ = jvm.log().partition(requested()[-1].line + "\n")
    return events, before + last


@pytest.mark.parametrize("pair, in_place", [
    pytest.param(pair, in_place, id=f"{pair}{'-in-place' * in_place}")
    for pair in pairs.ZGC for in_place in (False, True) if pair.jdk > 11 or not in_place])
def test_same_cycles_and_pages_as_the_log(pair, in_place):
    flags = ["-XX:+ZStressRelocateInPlace"] if in_place else []
    if pair.generational:  # minor cycles only when memory runs out, so never during a major one
        flags.append("-XX:+ZCollectionIntervalOnly")
    with Jvm(pair, "Moving", flags=flags, log="gc,gc+phases,gc+reloc=trace") as jvm, \
            Events(jvm) as trace:
        assert not jvm.collections()
        events, log = run_zgc_cycles(jvm, trace)

    assert_ordered_and_paired(events)
    cycles = ended_cycles(pair, events)
    logged = gclog.parse(log)
    assert [cycle["name"] for cycle in cycles] == [zgc_cycle_name(pair, c.line) for c in logged]
    assert all(f"({cycle['cause']})" in c.line for cycle, c in zip(cycles, logged))

    relocations = logged_relocations(log)
    assert traced_relocations(events, in_place) == relocations
    for generation, pages in relocations.items():
        assert sum(pages) > 0
        phases = [(e["event"], e["seqnum"]) for e in events
                  if e["event"] in PHASES and e["generation"] == generation]
        first = phases[0][1]
        assert phases == [(phase, first + i) for i in range(len(pages)) for phase in PHASES]
    if in_place:
        assert re.search(r"In-Place: [1-9]|Small Pages: +\d+ +\d+ +[1-9]", log)

    page_events = [event for event in events if event["event"].startswith("page_")]
    assert {event["event"] for event in page_events} == {"page_relocate", "page_free"}
    for event in page_events:
        assert int(event["start"], 16) % GRANULE == 0
        assert event["size"] > 0 and event["size"] % GRANULE == 0
        assert event["seqnum"] > 0 and "refcount" in event


def test_trace_ends_with_the_jvm():
    with Jvm(pairs.ANY, "Idle") as jvm, Events(jvm) as trace:
        jvm.ask("gc")
        jvm.kill()
        assert trace.wait_for("gc_end")
        assert trace.wait_for("summary")["events_lost"] == 0
        assert trace.read_line() is None


def allocated_by_trace(jvm, command):
    """The bytes that the fixture counted, and those of the trace."""
    with Events(jvm) as trace:
        known = int(jvm.ask(command))
        jvm.ask("gc")
        return known, trace.wait_for("gc_end")["allocated_bytes"]


@pairs.on([pairs.named(name) for name in ("Serial-8", "G1-17", "Parallel-25")])
def test_allocated_bytes(pair):
    with Jvm(pair, "Allocating", heap="512m", flags=["-Xmn400m", "-Xms512m"]) as jvm:
        known, told = allocated_by_trace(jvm, "burst 100")
        assert told == pytest.approx(known, rel=0.01)
        known, told = allocated_by_trace(jvm, "burst-in-thread 100")
        assert told == pytest.approx(known, rel=0.01)


def test_allocated_bytes_are_unknown_if_a_thread_took_its_count_along():
    """Without symbols the JVM's sum for the threads that have ended cannot be found."""
    with with_library(pairs.named("Serial-8"), stripped(libjvm_of(8), usdt=True), "Allocating",
                      heap="512m", flags=["-Xmn400m", "-Xms512m"]) as jvm:
        known, told = allocated_by_trace(jvm, "burst 100")
        assert told == pytest.approx(known, rel=0.01)
        threads = set(os.listdir(f"/proc/{jvm.pid}/task"))
        with Events(jvm) as trace:
            jvm.ask("burst-in-thread 100")
            # join() returns while the thread is still in the JVM's list, with its count.
            wait_until(lambda: set(os.listdir(f"/proc/{jvm.pid}/task")) <= threads,
                       "the thread to end")
            jvm.ask("gc")
            assert trace.wait_for("gc_end")["allocated_bytes"] is None


def test_text_has_collections_and_pages_only_on_request():
    with Jvm(pairs.ANY, "Allocating") as jvm, Events(jvm) as trace:
        jvm.ask("burst 300")
        events = [trace.header, *trace.finish()]
    saved = "".join(json.dumps(event) + "\n" for event in events)
    ends = [event for event in events if event["event"] == "gc_end"]
    text, with_pages = (lull("report", *options, input=saved).stdout
                        for options in ([], ["--pages"]))
    rows = re.findall(r"^ +\d+\.\d+ .*", text, re.M)
    assert len(rows) == len(ends) > 1 and all("G1 Young Generation (G1 Evac" in row for row in rows)
    assert re.search(r"collections in .*, allocating [\d.]+ [MG]iB/s", text)
    assert len(re.findall(r"^ +\d+\.\d+ .*", with_pages, re.M)) == len(events) - 1
    assert "page_free" in with_pages
