"""What is particular to Shenandoah: cycles that fail, its events, and a bitmap that is wiped."""

import json
import re

import pairs
import pytest
from containers import assert_idle, libjvm_of, with_library
from harness import Events, HalfCapture, Jvm, capture, counts, lull, wait_until
from moving import addresses, assert_known
from recordings import PHASES, assert_ordered_and_paired

SHENANDOAH = [pair for pair in pairs.PAIRS if pair.collector == "Shenandoah"]
ONLY_ON_REQUEST = ["-Xms256m", "-XX:ShenandoahLearningSteps=0"]


@pairs.on(SHENANDOAH)
def test_exact_through_degenerated_and_full_collections(pair):
    flags = ["-XX:+ShenandoahAllocFailureALot", "-XX:-ExplicitGCInvokesConcurrent",
             "-XX:ShenandoahImmediateThreshold=100",
             f"-XX:ShenandoahGuaranteed{'Young' * pair.generational}GCInterval=10"]
    with Jvm(pair, "Moving", heap="128m", flags=flags) as jvm:
        jvm.ask("add 200")
        jvm.ask("churn")
        for clock in pair.clocks:
            unseen = {"Pause Degenerated GC", "Pause Full"}

            def each_kind_fell_in_a_capture():
                known = int(jvm.ask("add 4"))
                jvm.ask("thin 4")
                with HalfCapture(jvm, "--clock", clock, megabytes=4) as half:
                    before = len(jvm.log())
                    if unseen == {"Pause Full"}:
                        jvm.ask("gc")
                    assert_known(jvm, half.document(), known)
                    unseen.difference_update([k for k in unseen if k in jvm.log()[before:]])
                return not unseen
            wait_until(each_kind_fell_in_a_capture, "a degenerated collection during a capture")


@pytest.mark.parametrize("then", ["nothing", "a cycle"])
@pairs.on([SHENANDOAH[0], SHENANDOAH[-1]])
def test_full_collection_behind_the_reader(pair, then):
    """It slides objects into regions that were read, and leaves no sign on them."""
    flags = [*ONLY_ON_REQUEST, "-XX:-ExplicitGCInvokesConcurrent"]
    with Jvm(pair, "Moving", flags=flags) as jvm:
        known = int(jvm.ask("add 400"))
        for clock in pair.clocks:
            jvm.ask("gc")
            jvm.ask("thin 200")
            before = addresses(jvm)
            with HalfCapture(jvm, "--clock", clock, "--threads", 1, megabytes=12) as half:
                jvm.ask("gc")
                if then == "a cycle":
                    cycles = jvm.log().count("Pause Final Mark")
                    wait_until(lambda: jvm.ask("allocate 20")
                               and jvm.log().count("Pause Final Mark") > cycles, "a cycle")
                assert addresses(jvm) != before
                assert_known(jvm, half.document(), known)


@pairs.on(SHENANDOAH)
def test_same_cycles_and_regions_as_the_jvm(pair):
    flags = [*ONLY_ON_REQUEST, "-XX:ShenandoahImmediateThreshold=100"]
    with Jvm(pair, "Moving", flags=flags) as jvm:
        with Events(jvm) as trace:
            for command in ["add 200", "gc", "thin 200", "allocate 5"]:
                jvm.ask(command)
            before, _, after = addresses(jvm), jvm.ask("gc"), addresses(jvm)
            log, events = jvm.log(), trace.finish()

    assert_ordered_and_paired(events)
    ends = [(event["name"], event["cause"]) for event in events if event["event"] == "gc_end"]
    assert [end for end in ends if "Cycles" in end[0]] == [("Shenandoah Cycles", "System.gc()")] * 2
    assert len(ends) - 2 == len(re.findall(r"\) Pause .*ms$", log, re.MULTILINE))
    assert [event["event"] for event in events if event["event"] in PHASES] == PHASES * 2

    chosen, freed = ({int(event["start"], 16) for event in events if event["event"] == name}
                     for name in ("page_relocate", "page_free"))
    [size] = {event["size"] for event in events if "size" in event}
    # So small a heap lies below 4 GB, where a reference is its address.
    left = {old % (1 << 32) // size * size for old, new in zip(before, after) if old != new}
    assert len(left) > 10 and left <= chosen <= freed


def test_regions_age_and_are_promoted_where_they_lie():
    flags = [*ONLY_ON_REQUEST, "-XX:-ShenandoahGenerationalAdaptiveTenuring",
             "-XX:InitialTenuringThreshold=4", "-XX:ShenandoahGuaranteedYoungGCInterval=0"]
    with Jvm(pairs.named("Shenandoah-25-gen"), "Moving", flags=flags) as jvm:
        known = int(jvm.ask("add 200"))
        before = addresses(jvm)
        history = []
        for _ in range(6):
            jvm.ask("gc")
            document = capture(jvm, "--by", "age")
            assert_known(jvm, document, known)
            history.append(max(document["ages"], key=lambda age: age["bytes"])["name"])
        assert addresses(jvm)[100] == before[100]
    assert history == ["1", "2", "3", "4", "old", "old"]


@pairs.on([SHENANDOAH[0], SHENANDOAH[2]])
def test_dead_objects_whose_class_has_a_successor_of_the_same_size(pair):
    """Such a heap parses from end to end, so only the bitmap or a warning can save the count."""
    with Jvm(pair, "Unloading", flags=ONLY_ON_REQUEST) as jvm:
        known = int(jvm.ask("load 8"))
        jvm.ask("drop")
        wait_until(lambda: jvm.ask("gc") and int(jvm.ask("unloaded")) >= 8, "unloading")
        jvm.ask("gc")
        jvm.ask("twins 64")
        document = json.loads(lull("capture", jvm.pid, "--format", "json").stdout)
    counted = counts(document)
    assert document["quality"]["approximate"] == (pair.jdk >= 24)
    if pair.jdk < 24:
        assert (counted["Unloading$Twin"].instances, counted["Unloading$Known"].instances) == (
            64, known)


def test_jvm_stopped_while_evacuating_is_refused():
    flags = [*ONLY_ON_REQUEST, "-XX:ShenandoahImmediateThreshold=100"]
    with Jvm(SHENANDOAH[0], "Moving", flags=flags) as jvm:
        known = int(jvm.ask("add 1000"))

        def refused():
            jvm.ask("thin 100")
            with Events(jvm) as trace:
                jvm.tell("gc")
                trace.wait_for("relocate_start")
                jvm.stop()
            result = lull("capture", jvm.pid, "--format", "json")
            jvm.resume()
            assert jvm.read_line() == "done"
            if result.returncode == 0:  # the signal came too late
                assert_known(jvm, json.loads(result.stdout), known)
            return "stopped in the middle of a collection" in result.stderr
        assert any(refused() for _ in range(10))
        assert_known(jvm, capture(jvm), known)


@pairs.on([pairs.named("Shenandoah-25"), pairs.named("Shenandoah-25-gen")])
def test_the_global_generation_need_not_be_exported(pair, tmp_path):
    """From JDK 26 on, vmStructs has _free_set in its place."""
    library, name = libjvm_of(25).read_bytes(), b"_global_generation\0"
    assert name in library
    patched = library.replace(name, b"_free_set".ljust(len(name), b"\0"))
    (tmp_path / "libjvm.so").write_bytes(patched)
    with with_library(pair, tmp_path / "libjvm.so", "Idle") as jvm:
        assert_idle(capture(jvm))
