"""On an idle JVM a capture equals jcmd's histogram."""

import pairs
from harness import Jvm, capture, counts
from layouts import OWN, roomy_flags


def assert_equal_to_jcmd(jvm):
    ours = counts(capture(jvm))
    theirs = jvm.histogram("-all")
    assert {name: ours.get(name) for name in OWN} == {name: theirs[name] for name in OWN}


@pairs.on(pairs.PAIRS)
def test_counts_and_bytes_equal_jcmd(pair):
    with Jvm(pair, "Idle", heap="2g", flags=roomy_flags(pair)) as jvm:
        assert_equal_to_jcmd(jvm)
        assert not jvm.collections(), "that was to be a JVM that has never collected"

        jvm.ask("gc")
        jvm.ask("grow")
        assert_equal_to_jcmd(jvm)


@pairs.on(pairs.PAIRS)
def test_capture_describes_the_jvm(pair):
    with Jvm(pair, "Idle", heap="512m") as jvm:
        document = capture(jvm)
    described, heap = document["jvm"], document["heap"]
    assert (described["pid"], described["collector"]) == (jvm.pid, pair.collector)
    assert described["version"].startswith("1.8." if pair.jdk == 8 else f"{pair.jdk}.")
    assert described["flags"]["MaxHeapSize"] == 512 << 20
    assert document["quality"]["scope"] == "present"
    total = sum(row["bytes"] for row in document["classes"])
    assert total <= heap["used"] <= heap["capacity"] <= heap["max_capacity"] <= 512 << 20
    names = [generation["name"] for generation in document["generations"]]
    assert names == (["young", "old"] if pair.generational else ["heap"])
