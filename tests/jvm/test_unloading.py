"""Dead objects whose classes were unloaded neither end a walk nor count as another class."""

import json

import pairs
import pytest
from harness import Jvm, capture, counts, lull, wait_until

LOADERS = 300

# A concurrent cycle leaves dead objects in place, and so may a full collection.
CYCLES = {"concurrent": "-XX:+ExplicitGCInvokesConcurrent",
          "full": "-XX:-ExplicitGCInvokesConcurrent"}


def assert_admits_what_is_missing(result, known):
    """For a collector that wipes its bitmap after each cycle."""
    document = json.loads(result.stdout)
    quality, counted = document["quality"], counts(document)["Unloading$Known"]
    assert quality["approximate"] and any("unloaded" in note for note in quality["notes"])
    assert quality["complete"] == (quality["bytes_skipped"] == 0) == (result.returncode == 0)
    missing_bytes = (known - counted.instances) * (counted.bytes // counted.instances)
    assert 0 <= missing_bytes <= quality["bytes_skipped"]


@pytest.mark.parametrize("pair, cycle", [
    pytest.param(pair, cycle, id=f"{pair}-{cycle}") for pair in pairs.COLLECTING for cycle in CYCLES
    if cycle == "full" or pair.collector in ("G1", "CMS", "Shenandoah")
    if (pair.collector, pair.jdk) != ("ZGC", 11)])  # which never unloads a class
def test_exact_among_dead_objects_of_unloaded_classes(pair, cycle):
    with Jvm(pair, "Unloading", flags=[CYCLES[cycle], "-XX:MaxTenuringThreshold=0"]) as jvm:
        known = int(jvm.ask(f"load {LOADERS}"))
        jvm.ask("gc")
        assert counts(capture(jvm))["Unloading$Victim"].instances == LOADERS * 64

        jvm.ask("drop")
        wait_until(lambda: jvm.ask("gc") and int(jvm.ask("unloaded")) >= LOADERS, "unloading")
        jvm.ask("gc")  # some collectors free the metadata a cycle later
        jvm.ask(f"reload {2 * LOADERS}")
        if pair.collector == "Shenandoah" and pair.jdk >= 24 and cycle == "concurrent":
            assert_admits_what_is_missing(lull("capture", jvm.pid, "--format", "json"), known)
            return
        counted = counts(capture(jvm))
    assert counted["Unloading$Known"].instances == known
    assert counted["Unloading$Successor"].instances == 2 * LOADERS
    assert counted["Unloading$Loader"].instances == 2 * LOADERS
    assert "Unloading$Victim" not in counted
