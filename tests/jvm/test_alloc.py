"""`lull alloc` gives each site its share, and each sample its stack."""

import collections
import json
import re
import signal

import pairs
import pytest
from allocating import (GENEROUS, SMALL_TLABS, Alloc, assert_sound, by_site, methods, site_of,
                        summary)
from console import assert_refused, on_terminal
from harness import FIXTURES, Jvm, lull, wait_until
from libjvm import code_is_patched
from stress import FULL

EACH_COLLECTOR = "G1-21 Serial-25 Parallel-17 CMS-11 Shenandoah-17 ZGC-25 ZGC-17"
SITES = [f"Sites.size{number}" for number in range(5)]


def named(names):
    return pairs.on([pairs.named(name) for name in names.split()])


def allocate(jvm, megabytes, *commands):
    """Runs the commands until the JVM has allocated so much. Returns each site's bytes."""
    before = int(jvm.ask("allocated"))
    for command in commands:
        jvm.ask(command)
    wait_until(lambda: int(jvm.ask("allocated")) - before > megabytes << 20, "allocations", 0.05)
    return json.loads(jvm.ask("stop"))


def assert_shares(document, true_bytes, sites):
    found = by_site(document)
    assert_sound(document)
    assert abs(found.total() / sum(true_bytes) - 1) < 0.03, summary(document)
    for site, size in zip(sites, true_bytes):
        assert abs(found[site] / found.total() - size / sum(true_bytes)) < 0.03, (site, found)


@named(EACH_COLLECTOR)
def test_sizes_from_32_bytes_to_4_megabytes(pair):
    with Jvm(pair, "Sites", heap="128m") as jvm, Alloc(jvm, *GENEROUS) as alloc:
        made = allocate(jvm, 5000, "mixed 1 0")
        assert_shares(alloc.finish(), made, SITES)


def test_sizes_where_nothing_is_collected():
    """The heap must hold it all. With smaller buffers less of it gives as many samples."""
    with Jvm(pairs.named("Epsilon-21"), "Sites", heap="2g",
             flags=["-XX:EpsilonMaxTLABSize=128k"]) as jvm, Alloc(jvm, *GENEROUS) as alloc:
        made = allocate(jvm, 1000, "mixed 1 1000000")
        assert_shares(alloc.finish(), made, SITES)


def test_the_total_is_the_jvms_own_count():
    with Jvm(pairs.ANY, "Sites") as jvm, Alloc(jvm) as alloc:
        before = int(jvm.ask("allocated"))
        jvm.ask("allocate 2000")
        counted = int(jvm.ask("allocated")) - before
        assert abs(alloc.finish()["allocations"]["bytes"] / counted - 1) < 0.03


@named("G1-17 Parallel-25")
def test_two_hundred_threads_that_mostly_sleep(pair):
    with Jvm(pair, "Sites", heap="128m") as jvm, Alloc(jvm, *GENEROUS) as alloc:
        made = allocate(jvm, 3000, "idle 200 5000000", "mixed 1 300000")
        document = alloc.finish()
    assert made[-1] > 0.05 * sum(made)
    assert_shares(document, made, [*SITES, "Sites.idle"])
    threads = collections.Counter()
    for stack in document["allocations"]["stacks"]:
        threads[stack["thread"]] += stack["bytes"]
    assert threads["a worker with a long name *"] > 0.99 * threads.total()


def test_above_the_budget_it_samples_in_windows():
    flags = ["-XX:TLABSize=8k", "-XX:-ResizeTLAB"]
    with Jvm(pairs.named("Serial-17"), "Sites", flags=flags) as jvm:
        jvm.ask("shuffled 1 0")
        document = json.loads(lull("alloc", jvm.pid, "-d", "5s", "--json").stdout)
    result = document["allocations"]
    assert 0 < result["sampled_ns"] < result["duration_ns"] / 2, summary(document)
    assert by_site(document)["Sites.oneOfFour"] > 0.99 * result["bytes"]


def test_bursts_between_windows_are_marked():
    flags = ["-XX:TLABSize=8k", "-XX:-ResizeTLAB"]
    with Jvm(pairs.named("Serial-17"), "Sites", flags=flags) as jvm:
        jvm.ask("deep 1 150000000")
        jvm.ask("idle 1 1000000")
        document = json.loads(lull("alloc", jvm.pid, "-d", "3s", "--json").stdout)
    assert document["quality"]["approximate"]
    assert "in bursts" in " ".join(document["quality"]["notes"])


def test_code_that_passes_no_probe_is_told_of():
    with Jvm(pairs.named("Parallel-8"), "Sites", flags=["-XX:TieredStopAtLevel=1"]) as jvm, \
            Alloc(jvm, *GENEROUS) as alloc:
        allocate(jvm, 1000, "mixed 1 0")
        document = alloc.finish()
    assert document["quality"]["approximate"]
    assert "-XX:-FastTLABRefill" in " ".join(document["quality"]["notes"])
    assert by_site(document)[None] > document["allocations"]["bytes"] / 4 > 200 << 20


def test_code_that_passes_no_probe_is_told_of_without_a_single_hit():
    with Jvm(pairs.named("Parallel-8"), "Sites", heap="1g",
             flags=["-XX:TieredStopAtLevel=1", "-Xcomp", "-Xms1g", "-Xmn900m"]) as jvm:
        jvm.ask("allocate 1")
        with Alloc(jvm, *GENEROUS) as alloc:
            jvm.ask("allocate 300")
            document = alloc.finish()
    assert document["allocations"]["samples"] == 0
    assert "-XX:-FastTLABRefill" in " ".join(document["quality"]["notes"])


def largest_error_of_four(order, tlab_bytes):
    """Each of four classes has a quarter of the bytes. Returns the notes too, if it is marked."""
    flags = [f"-XX:TLABSize={tlab_bytes}", "-XX:-ResizeTLAB", "-Xmn128m"]
    with Jvm(pairs.ANY, "Sites", flags=flags) as jvm, Alloc(jvm, *GENEROUS) as alloc:
        allocate(jvm, 200, f"{order} 1 2000000")
        document = alloc.finish()
    sizes = {row["name"]: row["bytes"] / document["allocations"]["bytes"]
             for row in document["classes"]}
    return (max(abs(sizes.get(f"Sites${name}", 0) - 0.25)
                for name in ("First", "Second", "Third", "Fourth")),
            document["quality"]["approximate"] and " ".join(document["quality"]["notes"]))


def test_a_loop_in_a_fixed_order_is_marked():
    """Of two buffers that differ by one object, one keeps in step with the loop."""
    error, notes = max(largest_error_of_four("periodic", 2**16 + more) for more in (0, 32))
    assert error > 0.2 and "same order" in notes


def test_the_same_objects_in_random_order_are_not_marked():
    error, notes = largest_error_of_four("shuffled", 2**16)
    assert error < 0.05 and not notes


def test_threads_that_never_fill_a_buffer_are_not_blamed_on_others():
    flags = ["-XX:TLABSize=256k", "-XX:-ResizeTLAB"]
    with Jvm(pairs.named("G1-21"), "Sites", flags=flags) as jvm, Alloc(jvm, *GENEROUS) as alloc:
        jvm.ask("brief 1 0")
        wait_until(lambda: len(jvm.collections()) > 4, "collections")
        jvm.ask("stop")
        document = alloc.finish()
    assert document["classes"][0]["name"] == "(not sampled)"
    assert document["quality"]["approximate"]


def without_addresses(name):
    """The JVM and JFR each have their own way to number a hidden class."""
    return re.sub(r"(\$\$Lambda|LambdaForm\$[A-Za-z]+)[^:]*?(;|\.[^.]*:|$)", r"\1\2", name)


@named("G1-8 G1-11 Parallel-17 G1-21 G1-25" if FULL else "G1-8 G1-11 G1-25")
def test_stacks_equal_jfrs_on_javac(pair, tmp_path):
    flags = ["-XX:FlightRecorderOptions:stackdepth=2048", *SMALL_TLABS]
    sources = " ".join(map(str, (FIXTURES / "java8").glob("[FS]*.java")))
    with Jvm(pair, "Compiling", flags=flags) as jvm:
        with Alloc(jvm, *GENEROUS) as alloc:
            for _ in range(10 if FULL else 2):
                assert jvm.ask(f"compile -sourcepath {FIXTURES / 'java8'} {sources}") == "status 0"
            document = alloc.finish()
        jvm.ask(f"events {tmp_path / 'events'}")
    recorded = {tuple(map(without_addresses, line.split()))
                for line in (tmp_path / "events").read_text().splitlines()}
    frames = [without_addresses(f"{frame['method']}:{frame['line'] or -1}")
              for frame in document["allocations"]["frames"]]
    stacks = [stack for stack in document["allocations"]["stacks"]
              if stack["thread"] == "javac" and stack["frames"]]
    whole = [(without_addresses(stack["class"]), *(frames[index] for index in stack["frames"]))
             for stack in stacks if not stack["ending"]]
    assert len(whole) > 500 and len(whole) > 0.99 * len(stacks)
    assert [stack for stack in whole if stack not in recorded] == []


@named("G1-21 Serial-25 ZGC-25 Shenandoah-21")
def test_a_virtual_threads_frames_are_read_from_the_heap(pair):
    with Jvm(pair, "Yielding") as jvm, Alloc(jvm, *GENEROUS) as alloc:
        jvm.ask("run 2000")
        document = alloc.finish()
    own = [stack for stack in document["allocations"]["stacks"]
           if site_of(document, stack) == "Fixture.allocate"]
    whole = [stack for stack in own if not stack["ending"]]
    assert sum(stack["samples"] for stack in whole) > sum(stack["samples"] for stack in own) / 2
    for stack in whole:
        assert stack["thread"] == "(virtual threads)"
        assert methods(document, stack).count("Yielding.descend") == 40
        assert methods(document, stack)[-1] == "jdk.internal.vm.Continuation.enter"


def test_a_stack_that_is_too_deep_keeps_its_inner_end():
    with Jvm(pairs.ANY, "Sites") as jvm, Alloc(jvm) as alloc:
        allocate(jvm, 300, "deep 1 0")
        document = alloc.finish()
    stack = max(document["allocations"]["stacks"], key=lambda each: each["bytes"])
    assert stack["ending"] == "cut"
    assert methods(document, stack)[:500] == ["Fixture.allocate"] + ["Sites.descend"] * 499


def test_the_first_screen_and_its_saved_file(tmp_path):
    with Jvm(pairs.ANY, "Sites") as jvm:
        jvm.ask("mixed 1 1000000")
        shown = "\n".join(on_terminal(80, "alloc", jvm.pid, "-d", "1s"))
        assert lull("alloc", jvm.pid, "-d", "1s", "-o", tmp_path / "a.lull").returncode == 0
        assert not code_is_patched(jvm)
    progress, _, screen = shown.rpartition("\x1b[K")
    assert "Ctrl-C ends it" in progress
    for text in screen, lull("report", tmp_path / "a.lull").stdout:
        lines = text.splitlines()
        assert len(lines) < 24 and max(map(len, lines)) <= 80
        assert re.match(r"Allocates [\d.]+ [MG]iB/s", lines[0])
        assert re.search(r"% +Sites\.size0\(Sites\.java:\d+\): byte\[\]", text)
        assert re.search(r"probes took .*% of the JVM's CPU", " ".join(text.split()))


def test_a_full_ring_is_counted():
    with Jvm(pairs.ANY, "Sites", flags=SMALL_TLABS) as jvm, Alloc(jvm, *GENEROUS) as alloc:
        alloc.stop()
        jvm.ask("allocate 500")
        alloc.resume()
        document = alloc.finish()
    assert document["allocations"]["samples_lost"] > 0
    assert "were lost" in " ".join(document["quality"]["notes"])
    assert list(by_site(document).most_common(1)[0])[0] == "Fixture.allocate"


def read_after_a_collection(pair, unloads):
    """The result if lull gets to its samples only after a whole cycle, as on a busy host."""
    with Jvm(pair, "Unloading") as jvm:
        jvm.ask("load 10")
        jvm.ask("allocate 1")
        jvm.ask("gc")
        with Alloc(jvm, *GENEROUS) as alloc:
            alloc.stop()
            before = jvm.ask("unloaded")
            jvm.ask("allocate 200")
            if unloads:
                jvm.ask("drop")
            jvm.ask("gc")
            assert (jvm.ask("unloaded") != before) == unloads
            alloc.resume()
            return alloc.finish()


@named("ZGC-17 ZGC-25 Shenandoah-17 CMS-11 G1-8")
def test_a_cycle_that_unloads_no_class_costs_no_sample_its_class(pair):
    """A stack can still be lost, with compiled code that the cycle has freed."""
    stacks = read_after_a_collection(pair, unloads=False)["allocations"]["stacks"]
    arrays = sum(stack["bytes"] for stack in stacks if stack["class"] == "[B")
    assert arrays > 0.95 * sum(stack["bytes"] for stack in stacks), stacks


@named("ZGC-17 G1-11")
def test_stacks_that_were_lost_to_the_unloading_of_classes_are_told_of(pair):
    quality = read_after_a_collection(pair, unloads=True)["quality"]
    assert quality["approximate"] and "have no stack" in " ".join(quality["notes"])


def test_a_second_signal_of_a_pair_does_not_cost_the_result():
    with Jvm(pairs.ANY, "Sites") as jvm, Alloc(jvm) as alloc:
        jvm.ask("allocate 100")
        alloc.process.send_signal(signal.SIGTERM)
        assert alloc.finish()["allocations"]["samples"]


def test_refusals():
    with Jvm(pairs.ANY, "Sites", flags=["-XX:-UseTLAB"]) as jvm:
        assert_refused(lull("alloc", jvm.pid), "-XX:-UseTLAB", "without that flag")
    with Jvm(pairs.ANY, "Sites") as jvm:
        without_bpf = ["setpriv", "--bounding-set", "-bpf,-perfmon,-sys_admin"]
        assert_refused(lull("alloc", jvm.pid, wrapper=without_bpf), "no rights", "run as root")


@pytest.mark.parametrize("arguments, words", [
    (["alloc", "1", "--budget", "0"], "--budget cannot be"),
    (["alloc", "1", "--by", "age"], "alloc cannot show --by age"),
    (["capture", "1", "--by", "site"], "lull alloc --live --by site")])
def test_wrong_usage(arguments, words):
    result = lull(*arguments)
    assert result.returncode == 2 and words in result.stderr
