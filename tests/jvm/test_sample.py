"""A sample estimates what a census counts, and its intervals say how well.

A single sample is held to three times its margin. That is at least 5.9 standard deviations, which
chance passes less than once in a million.
"""

import json
from concurrent.futures import ThreadPoolExecutor

import pairs
import pytest
from estimates import assert_near, row_of
from harness import Jvm, capture, counts, hindered, lull, wait_until
from moving import OLD_CHUNKS, restless_flags

SAMPLES = 200
HUGE_ARRAY_BYTES = 5 << 20


def named(*names):
    return pairs.on([pairs.named(name) for name in names])


def share_held(samples, name, truth, key):
    intervals = [row_of(sample, name)[f"{key}_ci95"] for sample in samples]
    return sum(low <= getattr(truth[name], key) <= high for low, high in intervals) / len(samples)


@named("G1-21", "Parallel-17", "ZGC-25")
def test_intervals_hold_the_truth(pair):
    with Jvm(pair, "Uneven", heap="1g", flags=["-Xms1g", "-Xmn200m", "-XX:-ZProactive"]) as jvm:
        jvm.ask("add 350")
        jvm.ask("gc")
        jvm.ask("add 60")
        truth = counts(capture(jvm))
        with ThreadPoolExecutor(2) as pool:
            samples = list(pool.map(
                lambda _: capture(jvm, "--sample", 2, "--clock", "poll", "--threads", 1),
                range(SAMPLES)))
    assert sum(count.bytes for count in truth.values()) > 390e6
    largest = sorted(truth, key=lambda name: -truth[name].bytes)[:10]

    # At a true rate of 95%, chance fails either bound less than once in 100,000 runs.
    for key in ("bytes", "instances"):
        held = {name: share_held(samples, name, truth, key)
                for name in [*largest, "Uneven$Clustered", "Uneven$Rare", "java.lang.String"]}
        assert sum(held[name] for name in largest) / len(largest) >= 0.9, held
        assert min(held.values()) >= 0.85, held
    for sample in samples:
        assert sample["quality"]["sample_percent"] == 2
        assert sample["quality"]["bytes_read"] < 0.1 * sample["heap"]["used"]
        for name in largest[:3]:
            row, true_bytes = row_of(sample, name), truth[name].bytes
            assert row["bytes"] == pytest.approx(true_bytes, rel=0.1)
            assert row["bytes_ci95"] == pytest.approx([row["bytes"]] * 2, rel=0.1)
    for name in largest:
        estimates = [row_of(sample, name)["bytes"] for sample in samples]
        mean = sum(estimates) / SAMPLES
        error = (sum((each - mean) ** 2 for each in estimates) / SAMPLES ** 2) ** 0.5
        assert abs(mean - truth[name].bytes) <= 6 * error + truth[name].bytes / 1000, name
    assert len({row_of(sample, largest[0])["bytes"] for sample in samples}) > SAMPLES / 2


def assert_agrees_with_census(jvm):
    truth = counts(capture(jvm))
    sample = capture(jvm, "--sample", 4)
    for name in ("Uneven$Common", "Uneven$Wide", "Uneven$Narrow", "[C", "[J", "[LUneven$Link;"):
        assert_near(sample, name, truth[name].bytes)
        assert_near(sample, name, truth[name].instances, "instances")
    huge = row_of(sample, "[D")
    assert HUGE_ARRAY_BYTES < huge["bytes_ci95"][0] <= huge["bytes"] < HUGE_ARRAY_BYTES + 4096
    if not (jvm.pair.collector == "Shenandoah" and jvm.pair.generational):
        assert sample["quality"]["bytes_read"] < sample["heap"]["used"] / 2
    return truth, sample


@pairs.on(pairs.PAIRS)
def test_new_objects_and_then_dead_runs(pair):
    """The collections leave the dead where they are, under fillers, free chunks or no mark."""
    flags = ["-Xms256m", "-Xmn128m", "-XX:MaxTenuringThreshold=0", "-XX:MarkSweepDeadRatio=20",
             "-XX:+ExplicitGCInvokesConcurrent", "-XX:-UseMaximumCompactionOnSystemGC",
             "-XX:HeapFirstMaximumCompactionCount=100", "-XX:+IgnoreUnrecognizedVMOptions"]
    with Jvm(pair, "Uneven", flags=flags) as jvm:
        jvm.ask("add 30")
        assert_agrees_with_census(jvm)
        if pair.collector == "Epsilon":
            return
        for command in ("gc", "doom", "gc"):
            jvm.ask(command)
        truth, sample = assert_agrees_with_census(jvm)
    # Shenandoah may count them until a later cycle.
    if pair.collector != "Shenandoah" or "Uneven$Doomed" not in truth:
        assert "Uneven$Doomed" not in counts(sample)


@pytest.mark.parametrize("name, flag", [
    ("G1-25", "-XX:+UseCompactObjectHeaders"), ("Parallel-25", "-XX:GCCardSizeInBytes=1024"),
    ("Parallel-21", "-XX:GCCardSizeInBytes=128"), ("CMS-8", "-XX:-UseCompressedOops"),
    ("Serial-17", "-XX:ObjectAlignmentInBytes=32")])
def test_other_layouts(name, flag):
    with Jvm(pairs.named(name), "Uneven", flags=["-Xms256m", "-Xmn64m", flag]) as jvm:
        for command in ("add 20", "gc", "add 20"):
            jvm.ask(command)
        truth = counts(capture(jvm))
        sample = capture(jvm, "--sample", 4)
    for name in ("Uneven$Common", "Uneven$Wide", "[J"):
        assert_near(sample, name, truth[name].bytes)
    assert sample["quality"]["bytes_read"] < sample["heap"]["used"] / 4


@named("Serial-8", "Parallel-11", "G1-21", "G1-25", "ZGC-25", "Shenandoah-21")
def test_leftovers_in_abandoned_tlabs_are_not_counted(pair):
    flags = ["-Xms256m", "-Xmn128m", "-XX:TLABSize=64k", "-XX:-ResizeTLAB"]
    with Jvm(pair, "Uneven", flags=flags) as jvm:
        jvm.ask("abandon 1000")
        truth = counts(capture(jvm))["Uneven$Clustered"]
        for _ in range(5):
            sample = capture(jvm, "--sample", 5, "--clock", "poll")
            assert row_of(sample, "Uneven$Clustered")["bytes"] == pytest.approx(truth.bytes, 0.05)


@named("CMS-11", "G1-17", "G1-25", "Shenandoah-21")
def test_dead_objects_of_unloaded_classes(pair):
    flags = ["-XX:+ExplicitGCInvokesConcurrent", "-XX:MaxTenuringThreshold=0"]
    with Jvm(pair, "Unloading", flags=flags) as jvm:
        known = int(jvm.ask("load 300"))
        jvm.ask("gc")
        jvm.ask("drop")
        wait_until(lambda: jvm.ask("gc") and int(jvm.ask("unloaded")) >= 300, "unloading")
        jvm.ask("gc")
        jvm.ask("reload 600")
        sample = capture(jvm, "--sample", 10)
    assert_near(sample, "Unloading$Known", known, "instances")
    # The 19,200 dead would pass for the class that took their place.
    assert counts(sample).get("Unloading$Successor", (0,))[0] < 3000
    assert "Unloading$Victim" not in counts(sample)


def collections_during_slow_sample(jvm, clock, known):
    ns_per_byte = 6 if jvm.pair.collector == "Shenandoah" else 50  # there it reads far more
    result = lull("capture", jvm.pid, "--sample", 5, "--format", "json", "--clock", clock,
                  "--threads", 1, wrapper=hindered(ns_per_byte=ns_per_byte))
    assert result.returncode == 0, result.stderr
    sample = json.loads(result.stdout)
    assert not sample["quality"]["approximate"] or jvm.pair.collector == "CMS"
    assert_near(sample, "Moving$Known", known, "instances")
    return sample["quality"]["collections_during"]


@pytest.mark.alone
@named("Serial-11", "Parallel-25", "CMS-8", "G1-21", "Shenandoah-25-gen", "ZGC-25")
def test_finishes_while_collections_keep_coming(pair):
    with Jvm(pair, "Moving", flags=restless_flags(pair)) as jvm:
        jvm.ask(f"add {OLD_CHUNKS}")
        jvm.ask("gc")
        jvm.ask("churn")
        for clock in pair.clocks:
            jvm.ask(f"thin {OLD_CHUNKS // 4}")
            known = int(jvm.ask("add 8"))
            jvm.ask("gc-in 50")
            wait_until(lambda: collections_during_slow_sample(jvm, clock, known) >= 3,
                       "a sample that spans three collections")


@pytest.fixture(scope="module")
def uneven():
    with Jvm(pairs.ANY, "Uneven") as jvm:
        jvm.ask("add 40")
        jvm.ask("gc")
        yield jvm


def test_a_share_above_half_is_a_census(uneven):
    census, sample = capture(uneven), capture(uneven, "--sample", "60%")
    assert counts(sample) == counts(census)
    assert (sample["quality"]["scope"], sample["quality"]["sample_percent"]) == ("sampled", 100)
    for row in sample["classes"]:
        assert row["bytes_ci95"] == [row["bytes"]] * 2
        assert row["instances_ci95"] == [row["instances"]] * 2


def test_a_tiny_share_still_reads_enough(uneven):
    sample = capture(uneven, "--sample", "0.000000000001")
    assert 0.5 < sample["quality"]["sample_percent"] < 2
    assert all(region["live_bytes"] is None for region in sample["regions"])
    assert sum(row["bytes"] for generation in sample["generations"]
               for row in generation["classes"]) == sum(row["bytes"] for row in sample["classes"])


def test_saved_shown_and_compared(uneven, tmp_path):
    before, after = tmp_path / "before.lull", tmp_path / "after.json"
    assert lull("capture", uneven.pid, "--sample", 5, "-o", before).returncode == 0
    truth = counts(capture(uneven))["Uneven$Common"].bytes
    uneven.ask("add 20")
    growth = counts(capture(uneven))["Uneven$Common"].bytes - truth
    assert lull("capture", uneven.pid, "--sample", 5, "-o", after).returncode == 0

    assert lull("report", after, "--format", "json").stdout == after.read_text()
    text = lull("report", before).stdout
    assert "95% within" in text and "Estimated from 5% of the heap" in text
    assert "Complete sample" in text and len(text.splitlines()) < 24
    assert "95% within" in lull("diff", before, after).stdout
    diff = json.loads(lull("diff", before, after, "--format", "json").stdout)
    rows = {"quality": diff["after"]["quality"],
            "classes": [{"name": row["name"], **row["growth"]} for row in diff["classes"]]}
    assert_near(rows, "Uneven$Common", growth)
    assert row_of(rows, "Uneven$Common")["bytes_ci95"][0] > 0

    document = json.loads(after.read_text())
    document["classes"][0]["bytes_ci95"].reverse()
    after.write_text(json.dumps(document))
    result = lull("report", after)
    assert result.returncode == 1 and "bytes_ci95" in result.stderr


@pytest.mark.parametrize("options, cause", [
    *((["--sample", value], "--sample cannot be")
      for value in ("0", "101", "-1", "nan", "1e1", "0x1", "", "%", "1,5", "1.2.3")),
    *((["--sample", "1", "--by", view], "a sample cannot show")
      for view in ("region", "age", "lock-state"))])
def test_wrong_usage(uneven, options, cause):
    result = lull("capture", uneven.pid, *options)
    assert (result.returncode, result.stdout) == (2, "") and cause in result.stderr
