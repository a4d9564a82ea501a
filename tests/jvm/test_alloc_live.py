"""`lull alloc --live` follows sampled objects through every kind of collection."""

import collections
import json
import re

import pairs
import pytest
from allocating import (GENEROUS, SMALL_TLABS, Alloc, assert_leak, assert_sound, by_site, site_of,
                        summary, warmed_up)
from harness import Jvm, lull, wait_until
from moving import restless_flags

# Megabytes to keep, garbage for each, the least size of an array, and the rest for each megabyte.
ROUND = "leak 2 3 64 6000000"
ROUNDS = 24


def named(names):
    return pairs.on([pairs.named(name) for name in names.split()])


def leak(jvm, rounds, after_each=lambda number: None):
    kept = 0
    for number in range(rounds):
        kept += int(jvm.ask(ROUND))
        after_each(number)
    return kept


def kinds(jvm):
    return collections.Counter(collection.kind for collection in jvm.collections())


@pairs.on_half(pairs.COLLECTING)
def test_the_site_that_leaks_has_what_survives(pair):
    is_concurrent = pair.collector in ("ZGC", "Shenandoah")
    with warmed_up(pair, restless_flags(pair)) as jvm, Alloc(jvm, "--live", *GENEROUS) as alloc:
        leak(jvm, 6)
        jvm.ask("gc")
        jvm.ask("clear")
        first = len(jvm.collections())  # the log also has those from before lull came
        kept = leak(jvm, ROUNDS, lambda turn: (is_concurrent or turn % 8 == 3) and jvm.ask("gc"))
        while len(jvm.collections()) < first + 50:
            jvm.ask("gc")
        jvm.ask("gc")
        document = alloc.finish()
        assert kinds(jvm)["full"] or kinds(jvm)["cycle"]
    assert_leak(document, kept)
    live = document["allocations"]["live"]
    assert live["collections"] >= 50
    assert (live["longest_pause_added_ns"] == 0) == (pair.collector == "ZGC")
    made = by_site(document)
    assert made["Sites.garbage"] + made["Sites.moreGarbage"] > 2 * made["Sites.leaking"]


@pairs.on([pair for pair in pairs.PAIRS if pair.collector == "Epsilon"])
def test_without_collections_a_trace_tells_what_is_alive(pair):
    flags = SMALL_TLABS + ["-XX:EpsilonMaxTLABSize=32k"]
    with Jvm(pair, "Sites", heap="400m", flags=flags) as jvm, \
            Alloc(jvm, "--live", *GENEROUS) as alloc:
        kept = leak(jvm, ROUNDS)
        assert_leak(alloc.finish(), kept)


@named("G1-8 G1-17 G1-25 CMS-11")
def test_a_concurrent_marking_finds_old_objects_dead(pair):
    flags = ["-Xmn6m", "-XX:MaxTenuringThreshold=1", "-XX:+ExplicitGCInvokesConcurrent"]
    with Jvm(pair, "Sites", flags=flags + SMALL_TLABS) as jvm, \
            Alloc(jvm, "--live", *GENEROUS) as alloc:
        leak(jvm, 10)
        jvm.ask("clear")
        kept = leak(jvm, ROUNDS)
        jvm.ask("gc")
        wait_until(lambda: kinds(jvm)["remark"], "a marking")
        assert_leak(alloc.finish(), kept)
        assert not kinds(jvm)["full"]


@named("Shenandoah-17 Shenandoah-25")
@pytest.mark.parametrize("flag, kind", [("-XX:-ExplicitGCInvokesConcurrent", "Pause Full"),
                                        ("-XX:ShenandoahGCMode=passive", "Pause Degenerated")],
                         ids=["full", "degenerated"])
def test_shenandoah_in_a_pause(pair, flag, kind):
    with Jvm(pair, "Sites", heap="100m", flags=[flag] + SMALL_TLABS) as jvm, \
            Alloc(jvm, "--live", *GENEROUS) as alloc:
        kept = leak(jvm, ROUNDS, lambda number: number % 16 == 3 and jvm.ask("gc"))
        jvm.ask("gc")
        assert_leak(alloc.finish(), kept)
        assert kind in jvm.log()


@named("G1-8 G1-25 ZGC-25 Shenandoah-21")
def test_objects_with_regions_of_their_own(pair):
    """On G1 only young collections come, and they free the dead ones."""
    flags = ["-Xms1g", "-Xmn8m", "-XX:G1HeapRegionSize=1m"]
    with Jvm(pair, "Sites", heap="1g", flags=flags) as jvm, \
            Alloc(jvm, "--live", *GENEROUS) as alloc:
        jvm.ask("allocate 64")
        kept = int(jvm.ask(f"leak 50 3 {5 << 20} 2000000"))
        jvm.ask("allocate 20" if pair.collector == "G1" else "gc")
        assert_leak(alloc.finish(), kept)


@named("G1-25 Serial-25")
def test_compact_headers(pair):
    flags = ["-XX:+UseCompactObjectHeaders", "-Xmn6m"] + SMALL_TLABS
    with Jvm(pair, "Sites", flags=flags) as jvm, Alloc(jvm, "--live", *GENEROUS) as alloc:
        kept = leak(jvm, ROUNDS, lambda number: number % 8 == 7 and jvm.ask("gc"))
        assert_leak(alloc.finish(), kept)


@named("G1-17 Parallel-8 ZGC-25 Shenandoah-21")
def test_each_owner_has_the_stacks_that_made_it(pair, tmp_path):
    with warmed_up(pair, restless_flags(pair)) as jvm:
        older = int(jvm.ask("leak 20 0 64 0"))
        with Alloc(jvm, "--by", "owner", *GENEROUS) as alloc:
            leak(jvm, 4)
            jvm.ask("hand over")
            kept = leak(jvm, ROUNDS)
            document = alloc.finish()
    owners = {owner["name"]: owner for owner in document["owners"]}
    stacks = document["allocations"]["stacks"]

    def made_by_leak(owner):
        return sum(origin["bytes"] for origin in owner["origins"]
                   if site_of(document, stacks[origin["stack"]]) == "Sites.leaking")
    assert_sound(document)
    assert abs(made_by_leak(owners["static Sites.KEPT"]) / kept - 1) < 0.15, summary(document)
    assert owners["static Sites.EARLIER"]["retained_bytes"] > older
    assert 0 < made_by_leak(owners["static Sites.EARLIER"]) < older * 0.75
    (saved := tmp_path / "owners.json").write_text(json.dumps(document))
    for focus in [], ["--focus", "leaking"]:
        assert re.search(r"Owner .*? static Sites.KEPT: .*? made at Sites.leaking\(Sites.java:",
                         " ".join(lull("report", saved, *focus).stdout.split()))
    assert "Sites.leaking" in lull("diff", saved, saved, "--by", "site", "--json").stdout


def test_what_is_newer_than_the_last_collection_is_told_apart(tmp_path):
    with Jvm(pairs.ANY, "Sites", flags=["-Xmn128m"] + SMALL_TLABS) as jvm, \
            Alloc(jvm, "--live", *GENEROUS) as alloc:
        jvm.ask("allocate 16")
        jvm.ask("gc")
        leak(jvm, 6)
        document = alloc.finish()
    assert document["allocations"]["live"]["untried_bytes"] == pytest.approx(48 << 20, rel=0.15)
    (saved := tmp_path / "live.json").write_text(json.dumps(document))
    assert "Collections have looked at only" in " ".join(lull("report", saved).stdout.split())


def test_what_is_new_and_could_not_be_followed_was_not_looked_at_either():
    """While lull stands still, the table of followed objects runs full."""
    with Jvm(pairs.ANY, "Sites", flags=["-Xmn200m"] + SMALL_TLABS) as jvm, \
            Alloc(jvm, "--live", *GENEROUS) as alloc:
        jvm.ask("gc")
        alloc.stop()
        leak(jvm, 16)
        alloc.resume()
        allocations = alloc.finish()["allocations"]
    assert allocations["live"]["lost_bytes"] > allocations["bytes"] / 10
    assert allocations["live"]["untried_bytes"] == pytest.approx(allocations["bytes"], rel=0.03)


@named("G1-21 Parallel-17 ZGC-25")
def test_the_kernel_takes_the_programs(pair):
    """Its verifier sees other code for each layout. `make old-kernel` runs this."""
    with Jvm(pair, "Sites") as jvm, Alloc(jvm, "--live", *GENEROUS) as alloc:
        # lull turns its probes on a moment after they are attached, so this must last a while.
        jvm.ask(f"leak 48 0 {1 << 20} 6000000")
        jvm.ask("gc")
        assert by_site(alloc.finish(), live=True)["Sites.leaking"]


def test_no_survivor_is_not_taken_for_no_leak():
    with Jvm(pairs.ANY, "Sites") as jvm, Alloc(jvm, "--live") as alloc:
        for command in ("allocate 500", "leak 0 0 64 0", "gc"):
            jvm.ask(command)
        document = alloc.finish()
    assert re.search("A leak of up to|rest on . sample", " ".join(document["quality"]["notes"]))


def test_says_so_if_no_collection_came():
    with Jvm(pairs.ANY, "Sites", flags=["-Xmn100m"] + SMALL_TLABS) as jvm, \
            Alloc(jvm, "--live", *GENEROUS) as alloc:
        leak(jvm, 4)
        document = alloc.finish(status=3)
    assert not by_site(document, live=True)
    assert any("did not collect" in note for note in document["quality"]["notes"])


def test_a_jvm_that_ends_leaves_what_was_known_to_survive():
    with Jvm(pairs.ANY, "Sites", flags=["-Xmn6m"] + SMALL_TLABS) as jvm, \
            Alloc(jvm, "--live", *GENEROUS) as alloc:
        leak(jvm, ROUNDS)
        jvm.kill()
        document = alloc.result()
    assert by_site(document, live=True).most_common(1)[0][0] == "Sites.leaking"
    assert any("The JVM ended" in note for note in document["quality"]["notes"])
