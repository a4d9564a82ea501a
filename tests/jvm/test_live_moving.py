"""`--live` finishes, and is right, while collections and the application change the heap."""

import json

import pairs
import pytest
from harness import HalfCapture, Jvm, counts, hindered, lull, wait_until
from moving import OLD_CHUNKS, addresses, restless_flags
from paths import bytes_by_root, instances_by_root, trace
from stress import FULL

G1 = pairs.named("G1-21")
RUNS = 20 if FULL else 4


def rough_trace(jvm, *options, wrapper=()):
    """A complete capture that may be marked approximate, with the notes that say why."""
    result = lull("capture", jvm.pid, "--live", "--format", "json", *options, wrapper=wrapper)
    assert result.returncode == 0, result.stderr
    document = json.loads(result.stdout)
    notes = " ".join(document["quality"]["notes"])
    assert document["quality"]["approximate"] == bool(notes)
    return document, notes


def on_each_collector(test):
    """Generational ZGC runs twice: with its defaults, and with only the cycles asked for."""
    cases = [pytest.param(pair, [], id=str(pair)) for pair in pairs.COLLECTING]
    cases += [pytest.param(pair, ["-XX:+ZCollectionIntervalOnly"], id=f"{pair}-no-own-cycles")
              for pair in pairs.ZGC if pair.generational]
    return pytest.mark.parametrize("pair, quiet_flags", pairs.half(cases, test))(test)


def assert_known(document, known):
    counted = counts(document)
    assert counted["Moving$Known"].instances == known
    assert counted["[LMoving$Cell;"].instances == known // 1024
    assert bytes_by_root(document).most_common(1)[0][0] == "static Moving.CHUNKS"
    owner = document["owners"][0]
    assert (owner["name"], owner["entries"]) == ("static Moving.CHUNKS", known // 1024)


@pytest.mark.alone
@on_each_collector
def test_exact_across_collections(pair, quiet_flags):
    """Young collections where there are such; else whole cycles, which move old objects."""
    flags = ["-Xms256m", "-Xmn6m"] if pair.collector == "G1" else restless_flags(pair)
    if pair.collector == "Shenandoah" and pair.generational:  # no view can be had for half a cycle
        flags.append("-XX:ShenandoahGuaranteedYoungGCInterval=60")
    with Jvm(pair, "Moving", flags=flags + quiet_flags) as jvm:
        for command in ("add 600", "gc", "churn" if pair.generational else "churn 64"):
            jvm.ask(command)
        for clock in pair.clocks:
            def trace_spans_collections():
                known = int(jvm.ask("add 8"))
                before, first = addresses(jvm), len(jvm.collections())
                if not pair.generational:
                    jvm.ask("thin 30")
                    jvm.ask("gc-in 100")
                document = trace(jvm, "--clock", clock, wrapper=hindered(ns_per_byte=3))
                assert_known(document, known)
                during = min(document["quality"]["collections_during"],
                             len(jvm.collections()) - first)
                return during > pair.generational and addresses(jvm) != before
            for _ in range(1 + FULL):
                wait_until(trace_spans_collections, "a trace during which objects moved")


@on_each_collector
def test_exact_when_old_objects_move_behind_the_trace(pair, quiet_flags):
    flags = ["-XX:MarkSweepAlwaysCompactCount=1", *quiet_flags]
    with Jvm(pair, "Moving", flags=flags) as jvm:
        known = int(jvm.ask("add 600"))
        jvm.ask("gc")
        jvm.ask("thin 300")
        before = addresses(jvm)
        with HalfCapture(jvm, "--live", "--clock", pair.clocks[-1], megabytes=24) as half:
            jvm.ask("gc")
            jvm.ask("allocate 100")  # overwrites what the collection freed
            assert addresses(jvm) != before
            document = half.document()
        assert_known(document, known)


@pytest.mark.alone
def test_mixed_collections_do_not_keep_a_slow_trace_from_ending():
    # No garbage is promoted, so the mixed collections end when the thinning does.
    flags = [*restless_flags(G1), "-XX:G1HeapWastePercent=1", "-XX:MaxTenuringThreshold=15"]
    with Jvm(G1, "Moving", flags=flags) as jvm:
        known = int(jvm.ask(f"add {OLD_CHUNKS}"))
        jvm.ask("gc")
        jvm.ask("churn")
        jvm.ask("thin-slowly 10")
        before, first = addresses(jvm), len(jvm.collections())
        document = trace(jvm, wrapper=hindered(ns_per_byte=12))
        kinds = [collection.kind for collection in jvm.collections()[first:]]
        assert kinds.count("mixed") >= 3 and "full" not in kinds and addresses(jvm) != before
    assert_known(document, known)


def test_million_slots_that_point_to_young_objects():
    cells = 1_000_000
    with Jvm(G1, "Restless", heap="512m", flags=["-Xms512m", "-Xmn16m"]) as jvm:
        jvm.ask(f"cells {cells}")
        wait_until(lambda: len(jvm.collections()) > 4, "every cell to have a young object")
        document, notes = rough_trace(jvm, "--timeout", "20s", wrapper=hindered(ns_per_byte=4))
    assert "Collections came too fast" in notes
    assert instances_by_root(document, "Restless$Cell") == {"static Restless.cells": cells}
    assert counts(document)["Restless$Fresh"].instances == pytest.approx(cells / 16, rel=0.05)


@pytest.mark.alone
@pairs.on([G1, pairs.named("Parallel-8"), pairs.named("ZGC-25")])
def test_backlog_of_a_busy_queue(pair):
    backlog = 300_000
    with Jvm(pair, "Restless", flags=["-Xmn32m"]) as jvm:
        for command in ("chain 500000", f"backlog {backlog}", "churn"):
            jvm.ask(command)

        def trace_spans_traffic():
            before = int(jvm.ask("moved"))
            found = instances_by_root(trace(jvm), "Restless$Message").get("static Restless.QUEUE")
            assert found == pytest.approx(backlog, rel=0.05)
            return int(jvm.ask("moved")) - before >= 500
        for _ in range(RUNS):
            wait_until(trace_spans_traffic, "a trace during which 500 messages came and went")


def test_map_that_is_resized_meanwhile():
    """Each trace stands still at another point of its way while the table is replaced."""
    entries = 3 << 16  # one more makes it grow
    with Jvm(G1, "Restless", heap="1g", flags=["-Xmn64m"]) as jvm:
        def refill():
            for command in ("new-map", f"grow {entries}", "gc"):
                jvm.ask(command)

        refill()
        whole = trace(jvm)["quality"]["bytes_read"] / (1 << 20)
        for run in range(RUNS):
            refill()
            with HalfCapture(jvm, "--live", megabytes=whole * (run + 1) / RUNS) as half:
                # In every other run the entries are still being moved when the trace goes on.
                jvm.ask("grow-in 0" if run % 2 else "grow 1")
                document = half.document()
            wait_until(lambda: int(jvm.ask("size")) > entries, "the map to grow")
            found = instances_by_root(document, "Restless$Value")
            assert found["static Restless.map"] == pytest.approx(entries, rel=0.05), run
            # The thread that rehashes holds the other table.
            assert bytes_by_root(document)["static Restless.map"] < 64 * entries + 2.2 * (1 << 20)


@pytest.mark.alone
def test_humongous_array_that_keeps_being_replaced():
    with Jvm(G1, "Restless", flags=["-Xmn16m", "-XX:G1HeapRegionSize=1m"]) as jvm:
        for command in ("chain 1000000", "gc", "replace"):  # the chain's making leaves a dead list
            jvm.ask(command)
        for _ in range(5):
            document = trace(jvm, wrapper=hindered(ns_per_byte=8))
            assert document["quality"]["collections_during"] > 1
            assert instances_by_root(document, "double[]")["static Restless.buffer"] == 1


@pairs.on([G1, pairs.named("ZGC-25"), pairs.named("Shenandoah-21")])
def test_regions_that_were_free_when_the_trace_began(pair):
    with Jvm(pair, "Restless", heap="2g", flags=["-Xms1g", "-XX:G1HeapRegionSize=1m"]) as jvm:
        jvm.ask("chain 2000000")
        before = jvm.collections()
        with HalfCapture(jvm, "--live", megabytes=24) as half:
            jvm.ask("append 500000")
            document = half.document()
        assert jvm.collections() == before
    assert instances_by_root(document, "Restless$Late") == {"static Restless.first": 500_000}


def test_shuffled_list():
    links = 1_000_000
    with Jvm(G1, "Restless", flags=["-Xmn128m"]) as jvm:
        jvm.ask(f"shuffled {links}")
        document = trace(jvm)
    assert instances_by_root(document, "Restless$Link") == {"static Restless.first": links}
    assert document["quality"]["bytes_read"] < 2048 * links
