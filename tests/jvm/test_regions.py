"""With --by region, live ranges do not overlap, and add up to the census."""

import pairs
from harness import Events, Jvm, capture, counts


def ranges_of(region):
    return [(int(start, 16), int(end, 16)) for start, end in region["ranges"]]


def max_padding(pair, region):
    """How much of a region's live bytes alignment may take."""
    if region["kind"] == "medium":  # objects of 256 KB or more, aligned to 4 KB at most
        return region["live_bytes"] // 64
    return 2 << 20 if region["kind"] == "large" else 0


def assert_ranges_add_up(pair, document):
    regions = document["regions"]
    previous_end = 0
    for region in regions:
        assert previous_end <= int(region["start"], 16)
        previous_end = int(region["start"], 16)
        for start, end in ranges_of(region):
            assert previous_end <= start < end <= int(region["top"], 16), region["start"]
            previous_end = end
        assert previous_end <= int(region["end"], 16)
        previous_end = int(region["end"], 16)
        assert sum(end - start for start, end in ranges_of(region)) == region["live_bytes"]

    census = sum(row["bytes"] for row in document["classes"])
    census += document["heap"].get("filler_bytes") or 0
    padding = sum(region["live_bytes"] for region in regions) - census
    assert census > 0 and 0 <= padding <= sum(max_padding(pair, region) for region in regions)


@pairs.on(pairs.PAIRS)
def test_ranges_add_up(pair):
    with Jvm(pair, "Idle", heap="2g", flags=["-XX:G1HeapRegionSize=1m"]) as jvm:
        jvm.ask("gc")
        jvm.ask("grow")
        document = capture(jvm, "--by", "region")
    assert_ranges_add_up(pair, document)
    expected = {"G1": {"eden", "old", "humongous"}, "ZGC": {"small", "medium", "large"}}
    assert {region["kind"] for region in document["regions"]} >= expected.get(pair.collector, set())


@pairs.on_half(pairs.COLLECTING)
def test_ranges_add_up_under_allocation(pair):
    with Jvm(pair, "Moving", heap="128m") as jvm:
        for command in ("add 400", "gc", "thin 400", "churn", "gc-in 30"):
            jvm.ask(command)
        for _ in range(4):
            assert_ranges_add_up(pair, capture(jvm, "--by", "region"))


def is_split(region, object_bytes):
    """Whether exactly one object is missing between two ranges. Dead runs are far longer."""
    ranges = ranges_of(region)
    return any(after[0] - before[1] == object_bytes for before, after in zip(ranges, ranges[1:]))


def capture_while_relocating(pair):
    """Stops a JVM on a page event, while a thread forwards the middle object of each run."""
    with Jvm(pair, "Moving", heap="2g", flags=["-XX:ConcGCThreads=1"]) as jvm:
        known = int(jvm.ask("add 3000"))
        jvm.ask("gc")
        jvm.ask("thin 3000")
        jvm.ask("touch")
        with Events(jvm) as trace:
            jvm.ask("gc-in 0")
            for _ in range(8):
                trace.wait_for("page_relocate")
            jvm.stop()
        document = capture(jvm, "--by", "region")
        jvm.resume()
        assert jvm.ask("ping") == "pong"
    assert counts(document)["Moving$Known"].instances == known
    assert_ranges_add_up(pair, document)
    return document


@pairs.on(pairs.ZGC)
def test_pages_are_split_around_forwarded_objects(pair):
    # The signal can come too late on a busy machine. Every capture must be exact all the same.
    for _ in range(5):
        document = capture_while_relocating(pair)
        relocating = [region for region in document["regions"]
                      if region["state"] == "relocating" and region["ranges"]]
        if relocating:
            break
    known = counts(document)["Moving$Known"]
    assert any(is_split(region, known.bytes // known.instances) for region in relocating)
    assert all(region["refcount"] > 0 for region in relocating)
