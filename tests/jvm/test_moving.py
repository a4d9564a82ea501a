"""Objects that never die are counted exactly, however the collector moves them meanwhile."""

import re
import time
from dataclasses import dataclass

import pairs
import pytest
from harness import HalfCapture, Jvm, capture, counts, hindered
from moving import OLD_CHUNKS, SLOW_NS_PER_BYTE, addresses, assert_known, restless_flags
from stress import FULL

NEW_CHUNKS = 8
CAPTURES = 20
FEWEST_CAPTURES = CAPTURES if FULL else 5


def has_lost_copies(jvm, document, known, first_collection):
    """Generational ZGC leaves the copy that lost a race to promote its object in an old page.

    Unlike a miscount, that is there for the next capture too, until a major cycle.
    """
    def excess(of):
        return (counts(of)["Moving$Known"].instances - known,
                counts(of)["[LMoving$Cell;"].instances - known // 1024)

    if jvm.pair not in pairs.ZGC or not jvm.pair.generational or not any(excess(document)):
        return False
    if all(now >= then for now, then in zip(excess(capture(jvm)), excess(document))):
        return True
    jvm.ask("gc")  # follows a major cycle that is under way, which is not in the log yet
    return sum(each.kind == "cycle" for each in jvm.collections()[first_collection:]) > 1


@dataclass
class Round:
    """What the JVM did during one capture."""
    collections: list
    reported: int  # how many of them lull noticed
    read_s: float  # the least time in which this reader could have copied the heap once
    old_moved: bool
    new_moved: bool

    def count(self, *kinds):
        return sum(collection.kind in kinds for collection in self.collections)

    def rules_out_starting_over(self):
        ends = [collection.end_s for collection in self.collections]
        return (self.count("young", "mixed") >= 5 and self.reported >= 5
                and max(b - a for a, b in zip(ends, ends[1:])) < self.read_s)


def resumed_markings(jvm):
    """Shenandoah counts each stretch of an old marking as a cycle, though it has no pause."""
    return jvm.log().count("Trigger (Old): Resume")


def play_round(jvm, clock, number):
    """Loosens some old objects, and captures while they move."""
    jvm.ask(f"thin {OLD_CHUNKS // CAPTURES // len(jvm.pair.clocks)}")
    if number % 7 == 3:
        jvm.ask(f"gc-in {number * 2}")
    return capture_round(jvm, clock, SLOW_NS_PER_BYTE * (number % 4 == 1))


def capture_round(jvm, clock, ns_per_byte):
    """Adds young known objects, and checks one capture."""
    known = int(jvm.ask(f"add {NEW_CHUNKS}"))

    resumed = resumed_markings(jvm)
    before, first, began = addresses(jvm), len(jvm.collections()), time.monotonic()
    document = capture(jvm, "--clock", clock, "--threads", 1 if ns_per_byte else 2,
                       wrapper=hindered(ns_per_byte=ns_per_byte) if ns_per_byte else ())
    took_s, collections, after = time.monotonic() - began, jvm.collections(), addresses(jvm)

    assert document["quality"]["clock"] == clock
    assert_known(jvm, document, known, has_lost_copies(jvm, document, known, first))
    read_s = counts(document)["Moving$Known"].bytes * ns_per_byte / 1e9
    assert took_s >= read_s, "the reader was not slowed down"
    reported = document["quality"]["collections_during"]
    # A young and an old collection may be under way, and so not in the log yet.
    assert reported <= len(collections[first:]) + resumed_markings(jvm) - resumed + 2
    return Round(collections[first:], reported, read_s,
                 old_moved=before[:OLD_CHUNKS] != after[:OLD_CHUNKS],
                 new_moved=before[-NEW_CHUNKS:] != after[-NEW_CHUNKS:])


def not_met(pair, rounds):
    """What no capture has had to withstand yet."""
    trials = {"a compaction": lambda r: r.count("full", "cycle") and r.old_moved}
    if pair.generational:
        trials |= {"young moves": lambda r: r.new_moved,
                   "many collections": Round.rules_out_starting_over}
    if pair.collector == "G1":
        trials["a mixed one"] = lambda r: r.count("mixed") and not r.count("full") and r.old_moved
    return [name for name, is_met in trials.items() if not any(map(is_met, rounds))]


@pairs.on_half(pairs.COLLECTING)
def test_exact_while_moving(pair):
    with Jvm(pair, "Moving", flags=restless_flags(pair)) as jvm:
        jvm.ask(f"add {OLD_CHUNKS}")
        jvm.ask("gc")
        jvm.ask("churn" if pair.generational else "churn 64")  # there its cycles run by the clock
        for clock in pair.clocks:
            rounds = []
            while len(rounds) < FEWEST_CAPTURES or len(rounds) < CAPTURES and not_met(pair, rounds):
                rounds.append(play_round(jvm, clock, len(rounds)))
            # On a busy machine collections are further apart, so the reader must be slower.
            for factor in (2, 4, 8):
                if "many collections" in not_met(pair, rounds):
                    rounds.append(capture_round(jvm, clock, factor * SLOW_NS_PER_BYTE))
            assert not not_met(pair, rounds)


@pairs.on_half(pairs.COLLECTING)
def test_exact_when_old_objects_move_behind_the_reader(pair):
    with Jvm(pair, "Moving", flags=["-XX:MarkSweepAlwaysCompactCount=1"]) as jvm:
        known = int(jvm.ask(f"add {OLD_CHUNKS}"))
        jvm.ask("gc")
        for clock in pair.clocks:
            jvm.ask(f"thin {OLD_CHUNKS // len(pair.clocks)}")
            before = addresses(jvm)
            with HalfCapture(jvm, "--clock", clock, megabytes=20) as half:
                jvm.ask("gc")
                jvm.ask("allocate 100")  # overwrites what the collection freed
                assert addresses(jvm) != before
                document = half.document()
            assert_known(jvm, document, known)
            assert document["quality"]["collections_during"] >= 1


@pairs.on([pair for pair in pairs.ZGC if not pair.generational and pair.jdk > 11])
def test_exact_when_markings_follow_one_another(pair):
    """Each marking overwrites the live maps, and the reader needs several to cover the heap."""
    flags = ["-XX:ZCollectionInterval=0.001", "-XX:ZFragmentationLimit=90"]
    with Jvm(pair, "Moving", flags=flags) as jvm:
        known = int(jvm.ask(f"add {OLD_CHUNKS}"))
        for command in ("gc", f"thin {OLD_CHUNKS}", "gc"):
            jvm.ask(command)
        document = capture(jvm, "--threads", 1, wrapper=hindered(ns_per_byte=10))
    assert_known(jvm, document, known)
    assert "Moving$Ballast" not in counts(document)
    assert document["quality"]["collections_during"] >= 2


@pytest.mark.parametrize("name, clock", [("G1-8", "uprobe"), ("G1-17", "poll"), ("G1-25", "poll")])
def test_exact_after_a_failed_evacuation(name, clock):
    """Part of eden is copied. The rest turns old where it lies, among what the copies left."""
    pair = pairs.named(name)
    flags = ["-Xms64m", "-Xmn32m", "-XX:G1ReservePercent=0",
             "-XX:InitiatingHeapOccupancyPercent=100",
             *{8: ["-XX:+PrintGCDetails"], 17: ["-XX:-G1UsePreventiveGC"]}.get(pair.jdk, [])]
    with Jvm(pair, "Moving", heap="64m", flags=flags) as jvm:
        for command in ("add 480", "gc", "allocate 16"):
            jvm.ask(command)
        known = int(jvm.ask("add 240"))
        with HalfCapture(jvm, "--clock", clock, megabytes=5) as half:
            jvm.ask("allocate 6")
            document = half.document()
        assert re.search("[Tt]o-space exhausted|Evacuation Failure", jvm.log())
        assert [collection.kind for collection in jvm.collections()] == ["full", "young"]
    assert_known(jvm, document, known)
    assert counts(document)["Moving$Ballast"].instances == known
    assert document["quality"]["collections_during"] == 1
