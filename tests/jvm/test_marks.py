"""Ages, lock states and identity hashes match a fixture that makes them on purpose."""

import pairs
from harness import Jvm, capture, lull, wait_until

MANY, FEW = 1000, 3

# Each locking mode that is not a JDK's default, on a pair of its own.
LOCKING = {
    "Parallel-8": "-XX:-UseBiasedLocking",
    "G1-11": "-XX:-UseBiasedLocking",
    "Serial-17": "-XX:+UseBiasedLocking",
    "Parallel-21": "-XX:LockingMode=2",
    "Epsilon-21": "-XX:LockingMode=0",
    "Serial-25": "-XX:LockingMode=1",
    "Parallel-25": "-XX:+UseCompactObjectHeaders",
    "Shenandoah-25": "-XX:+UseObjectMonitorTable",
}

# Nothing is promoted by age, and nothing is collected unless the test asks.
SLOW_TENURING = {
    "ZGC": ["-XX:+ZCollectionIntervalOnly", "-XX:ZTenuringThreshold=14"],
    "Shenandoah": ["-XX:ShenandoahLearningSteps=0", "-XX:-ShenandoahGenerationalAdaptiveTenuring",
                   "-XX:InitialTenuringThreshold=15", "-XX:ShenandoahImmediateThreshold=100",
                   "-XX:ShenandoahGarbageThreshold=0", "-XX:ShenandoahIgnoreGarbageThreshold=0"],
    None: ["-Xmn24m", "-XX:SurvivorRatio=2", "-XX:TargetSurvivorRatio=100",
           "-XX:InitialTenuringThreshold=15", "-XX:MaxTenuringThreshold=15",
           "-XX:-UseAdaptiveSizePolicy"],
}


def flags_for(pair):
    flags = ["-Xms96m", "-Xint", *LOCKING.get(str(pair), "").split()]
    if pair.jdk <= 17:
        flags.append("-XX:BiasedLockingStartupDelay=0")
    if pair.generational:
        flags += SLOW_TENURING.get(pair.collector, SLOW_TENURING[None])
    elif pair.collector == "ZGC":  # a page that is relocated starts again at age 0
        flags += ["-XX:ZFragmentationLimit=100", "-XX:-ZProactive", "-Xmx1g"]
    return flags


def own(shares):
    return {share["name"].removeprefix("Marks$"): share["instances"] for share in shares
            if share["name"].startswith("Marks$") and "Lambda" not in share["name"]}


def placed(groups):
    """For each of the fixture's classes, how many are in each group."""
    found = {}
    for group in groups:
        for name, instances in own(group["classes"]).items():
            found.setdefault(name, {})[group["name"]] = instances
    return found


def expected_locks(pair):
    mode = LOCKING.get(str(pair), "")
    default_bias = pair.jdk <= 11 and pair.collector != "ZGC"
    biased = "+UseBiased" in mode or (default_bias and "-UseBiased" not in mode)
    held = {"0": "inflated", "1": "stack-locked", "2": "lightweight"}.get(
        mode.partition("LockingMode=")[2], "lightweight" if pair.jdk >= 23 else "stack-locked")
    return {"Hashed": {"unlocked": MANY},
            "Released": {"biased" if biased else held if held == "inflated" else "unlocked": MANY},
            "Held": {"biased" if biased else held: FEW}, "HeldHashed": {held: FEW},
            "Awaited": {"inflated": FEW}, "AwaitedHashed": {"inflated": FEW}}


def age_once(jvm):
    if jvm.pair.collector == "Shenandoah" or not jvm.pair.generational:
        jvm.ask("gc")
        return
    before = len(jvm.collections())
    wait_until(lambda: jvm.ask("allocate 2") and len(jvm.collections()) > before, "a collection")
    assert [collection.kind for collection in jvm.collections()[before:]] == ["young"]


@pairs.on(pairs.PAIRS)
def test_ages_and_lock_states(pair):
    with Jvm(pair, "Marks", heap="96m", flags=flags_for(pair)) as jvm:
        jvm.ask("make First")
        jvm.ask("gc")
        jvm.ask("make Second")
        age_once(jvm)
        jvm.ask("make Third")
        jvm.ask("lock")
        locks = placed(capture(jvm, "--by", "lock-state")["lock_states"])
        age_once(jvm)
        age_once(jvm)
        jvm.ask("make Fourth")
        document = capture(jvm, "--by", "age")

    expected = expected_locks(pair)
    assert {name: locks[name] for name in expected} == expected
    hashed = {"Hashed": MANY, "HeldHashed": FEW, "AwaitedHashed": FEW}
    if "Object" in LOCKING.get(str(pair), ""):  # a table of monitors finds them by hash
        hashed["Awaited"] = FEW
    assert own(document["hashed"]) == hashed
    total = sum(row["bytes"] for row in document["classes"])
    assert sum(group["bytes"] for group in document["lock_states"]) == total

    if pair.collector == "Shenandoah" and not pair.generational:
        assert "ages" not in document
        assert "only in its generational mode" in document["quality"]["notes"][0]
        return
    promoted = pair.generational and pair.collector != "Shenandoah"
    ages = {"First": "old" if promoted else "4", "Second": "3", "Third": "2", "Fourth": "0",
            **dict.fromkeys(expected, "2")}
    if pair.collector == "Shenandoah":  # it does not age a header that is in a monitor
        ages.update(Awaited="0", AwaitedHashed="0")
    assert placed(document["ages"]) == {
        name: {"0" if pair.collector == "Epsilon" else age: instances}
        for name, age in ages.items() for instances in [own(document["classes"])[name]]}
    assert sum(group["bytes"] for group in document["ages"]) == total


def test_header_is_found_while_locks_come_and_go():
    with Jvm(pairs.ANY, "Marks") as jvm:
        jvm.ask("contend")
        states = set()

        def both_were_seen():
            document = capture(jvm, "--by", "lock-state", "--clock", "poll")
            assert own(document["hashed"]) == {"HeldHashed": FEW}
            assert placed(document["ages"]) == {"HeldHashed": {"0": FEW}}
            states.update(placed(document["lock_states"])["HeldHashed"])
            return states >= {"stack-locked", "inflated"}
        for _ in range(10):
            wait_until(both_were_seen, "a displaced header of each kind")

        text = lull("capture", jvm.pid, "--by", "lock-state").stdout
    assert "inflated" in text and "with an identity hash" in text
