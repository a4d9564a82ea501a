"""The states that only Serial, Parallel and CMS get into."""

import contextlib
import json
import os

import pairs
import pytest
from console import assert_refused
from harness import Events, HalfCapture, Jvm, capture, counts, hindered, library, lull, wait_until
from libjvm import address_of
from moving import SLOW_NS_PER_BYTE, addresses

JUMP_TO_ITSELF = b"\xeb\xfe"
SWEEPING = ["-Xms256m", "-Xmn6m", "-XX:MaxTenuringThreshold=0", "-XX:+ExplicitGCInvokesConcurrent"]


def known_in(document):
    return counts(document)["Moving$Known"].instances


@contextlib.contextmanager
def with_a_full_old_space(pair, *flags):
    flags = ["-Xms64m", "-Xmn32m", "-XX:-UseAdaptiveSizePolicy", *flags]
    with Jvm(pair, "Moving", heap="64m", flags=flags, log="gc,gc+promotion") as jvm:
        for _ in range(26):  # so little at a time that the collector expects no more
            jvm.ask("add 20")
            jvm.ask("allocate 25")
        jvm.ask("gc")
        yield jvm


@pairs.on(map(pairs.named, ["Serial-11", "Serial-25", "Parallel-11", "Parallel-25", "CMS-11"]))
def test_exact_after_a_failed_promotion(pair):
    with with_a_full_old_space(pair) as jvm:
        with HalfCapture(jvm, "--clock", "poll", megabytes=10) as half:
            assert "Promotion failed" not in jvm.log()
            known = int(jvm.ask("add 480"))
            jvm.ask("allocate 6")
            assert "Promotion failed" in jvm.log()
            document = half.document()
    assert known_in(document) == known
    assert counts(document)["Moving$Ballast"].instances == known


@pytest.mark.parametrize("name, perf_data", [("Serial-25", "-"), ("Parallel-25", "-"),
                                             ("Serial-25", "+")])
def test_refused_between_a_failed_promotion_and_its_full_collection(name, perf_data):
    """The test holds the JVM there with an endless loop at the start of the second."""
    full = {"Serial-25": "_ZN10SerialHeap18do_full_collectionEb",
            "Parallel-25": "_ZN17PSParallelCompact6invokeEb"}[name]
    with with_a_full_old_space(pairs.named(name), f"-XX:{perf_data}UsePerfData") as jvm, \
            open(f"/proc/{jvm.pid}/mem", "r+b", buffering=0) as memory:
        known = int(jvm.ask("add 480"))
        code = os.pread(memory.fileno(), 2, entry := address_of(jvm, full))
        os.pwrite(memory.fileno(), JUMP_TO_ITSELF, entry)
        jvm.tell("allocate 6")
        wait_until(lambda: "Pause Young" in jvm.log().partition("Promotion failed")[2], "its end")

        def has_arrived():
            jvm.stop()
            return any(text.endswith(hex(entry)) for text in jvm.threads("syscall")) or jvm.resume()
        wait_until(has_arrived, "the loop")
        assert_refused(lull("capture", jvm.pid, "--clock", "poll"), "stopped", "CONT")

        os.pwrite(memory.fileno(), code, entry)
        jvm.resume()
        assert jvm.read_line() == "done"
        assert known_in(capture(jvm)) == known


@pytest.mark.parametrize("pair, oops", [(pairs.named("CMS-8"), "+"), (pairs.named("CMS-11"), "-")],
                         ids=str)
def test_exact_while_promoting_into_free_chunks(pair, oops):
    flags = [*SWEEPING, f"-XX:{oops}UseCompressedOops", "-XX:FLSCoalescePolicy=4"]

    def add_among_the_old():
        highest = max(addresses(jvm))
        known = int(jvm.ask("add 40"))
        jvm.ask("allocate 8")
        assert min(addresses(jvm)[-40:]) < highest
        return known

    with Jvm(pair, "Moving", flags=flags) as jvm:
        jvm.ask("add 800")
        jvm.ask("allocate 8")

        # A sweep frees what the reader has passed, and new objects take its place.
        with HalfCapture(jvm, "--clock", "poll", megabytes=30) as half:
            jvm.ask("thin 800")
            jvm.ask("gc")
            known = add_among_the_old()
            document = half.document()
        assert known_in(document) == known
        assert counts(document)["Moving$Ballast"].instances == 40 * 1024

        # Chunks that the reader found free are filled.
        with HalfCapture(jvm, "--clock", "poll", "--by", "age", megabytes=30) as half:
            known = add_among_the_old()
            document = half.document()
        assert known_in(document) == known
        assert sum(age["instances"] for age in document["ages"]) == \
            sum(row["instances"] for row in document["classes"])

        jvm.ask("churn")
        document = capture(jvm, wrapper=hindered(ns_per_byte=SLOW_NS_PER_BYTE))
        assert known_in(document) == known
        assert document["quality"]["collections_during"] >= 3
        assert not any(collection.kind == "full" for collection in jvm.collections())


def test_approximate_if_the_free_chunks_outlast_every_lull():
    """The sweep leaves over a million small chunks here."""
    with Jvm(pairs.named("CMS-8"), "Moving", flags=SWEEPING) as jvm:
        known = int(jvm.ask("add 1600"))
        for command in ("allocate 8", "thin 1600", "gc", "churn"):
            jvm.ask(command)
        result = lull("capture", jvm.pid, "--format", "json", "--timeout", 4, "--threads", 1,
                      wrapper=hindered(ns_per_byte=SLOW_NS_PER_BYTE))
    document = json.loads(result.stdout)
    assert document["quality"]["complete"] and document["quality"]["approximate"]
    assert known_in(document) == known


@pairs.on(map(pairs.named, ["Parallel-11", "Parallel-17", "Parallel-21", "Parallel-25"]))
def test_exact_in_a_numa_eden(pair):
    numa = library("two_nodes", "libnuma.so.1")
    with Jvm(pair, "Moving", flags=["-XX:+UseNUMA", "-Xms256m", "-Xmn64m"],
             wrapper=["env", f"LD_PRELOAD={numa}", f"LD_LIBRARY_PATH={numa.parent}"]) as jvm:
        jvm.ask("add 600")
        jvm.ask("gc")  # leaves the old copies of those in eden
        known = int(jvm.ask("add 200"))
        document = capture(jvm)
    assert known_in(document) == known
    assert [region["kind"] for region in document["regions"]].count("eden") == 2


def test_jdk_8_on_a_small_machine_is_serial():
    flags = ["-XX:-UseSerialGC", "-XX:+NeverActAsServerClassMachine"]
    with Jvm(pairs.named("Serial-8"), "Moving", flags=flags) as jvm:
        known = int(jvm.ask("add 10"))
        assert jvm.ask("collections").startswith("Copy=")
        document = capture(jvm)
    assert (document["jvm"]["collector"], known_in(document)) == ("Serial", known)


@pairs.on([pair for pair in pairs.PAIRS if pair.collector == "CMS"])
def test_events_of_a_cms_cycle(pair):
    """Its manager brackets each of the two pauses, and the sweep."""
    flags = ["-Xms256m", "-Xmn16m", "-XX:+ExplicitGCInvokesConcurrent"]
    with Jvm(pair, "Moving", flags=flags) as jvm, Events(jvm) as trace:
        jvm.ask("allocate 40")
        jvm.ask("gc")
        logged = [collection.kind for collection in jvm.collections()]
        young = logged.count("young")
        assert young >= 3 and logged[young:] == ["initial-mark", "remark"]
        events = [trace.read() for _ in range(2 * (young + 3))]
        assert trace.finish() == []
    names = ["ParNew"] * young + ["ConcurrentMarkSweep"] * 2 + ["CMS Concurrent Sweep"]
    assert [(event["event"], event["name"]) for event in events] == \
        [(edge, name) for name in names for edge in ("gc_begin", "gc_end")]
    assert events[1]["cause"] == "Allocation Failure"
