"""Memory outside the heap is named by its owner, and malloc's state is what glibc says it is."""

import json
import re
import statistics
from pathlib import Path

import pairs
import pytest
import trino
from console import assert_refused, first_screen
from harness import Jvm, capture, library, lull
from pairs import named

MIB = 1 << 20
NETTY_PARTS = "buffer", "common", "transport", "resolver"
NETTY = {
    "4.1.48": [Path(f"/usr/share/java/{name}.jar")
               for name in ("jctools-core", *(f"netty-{part}" for part in NETTY_PARTS))],
    "4.1.101": [trino.HOME / f"plugin/exchange-hdfs/netty-{part}-4.1.101.Final.jar"
                for part in NETTY_PARTS]}


def native(pair, *flags, **options):
    return Jvm(pair, "Native", flags=[
        f"-Dlibrary={library('bursts', 'libbursts.so')}", *flags,
        *["--enable-native-access=ALL-UNNAMED"] * (pair.jdk > 21)], **options)


def mallinfo(jvm):
    return dict(zip(("in_use", "free", "mapped"), map(int, jvm.ask("mallinfo").split())))


def taken_by(jvm, command):
    """From malloc."""
    before = mallinfo(jvm)
    jvm.ask(command)
    after = mallinfo(jvm)
    return after["in_use"] + after["mapped"] - before["in_use"] - before["mapped"]


def unowned(document):
    return {each["kind"]: each for each in document["unowned_native"]}


def by_root(jvm):
    lines = lull(jvm.pid, "--by", "direct", "--format", "collapsed", check=True).stdout
    roots = {}
    for stack, _, weight in (line.rpartition(" ") for line in lines.splitlines()):
        roots[stack.split(";")[0]] = roots.get(stack.split(";")[0], 0) + int(weight)
    return roots


@pairs.on([named("G1-8"), named("Serial-11"), named("G1-21"), named("ZGC-25")])
def test_deflaters_and_inflaters_go_to_their_holders(pair):
    with native(pair) as jvm:
        deflaters, inflaters = taken_by(jvm, "held 300"), taken_by(jvm, "inflaters 600")
        inflaters += taken_by(jvm, "unused 600")
        jvm.ask("ended 100")
        first, second, *others = capture(jvm, "--live")["owners"]
        screen = first_screen(jvm.pid, "--live")
    for owner, name, size in (first, "SESSIONS", deflaters), (second, "READERS", inflaters):
        assert (owner["name"], owner["native_kind"]) == (f"static Native.{name}", "zlib")
        assert owner["native_bytes"] == pytest.approx(size, rel=0.1)
    assert sum(owner["native_bytes"] for owner in others) < MIB
    assert re.search(r"7\d\.\d MiB native static Native.SESSIONS: 300 Native\$Session.* "
                     r"Deflaters or Inflaters outside the heap.* an estimate.* end\(\)", screen)


def test_deflaters_that_wait_for_their_cleaner():
    with native(named("G1-21"), "-Xms256m", "-Xmn128m") as jvm:
        size = taken_by(jvm, "dropped 600")
        found = unowned(capture(jvm, "--live"))["zlib"]
        assert (found["count"], found["bytes"]) == (600, pytest.approx(size, rel=0.1))
        screen = first_screen(jvm.pid, "--live")
        assert "MiB native not reached: 600 Deflaters or Inflaters, never ended" in screen
        assert "see --by direct" in screen
        assert max(by_root(jvm).values()) == found["bytes"]
        assert "Memory in use from malloc" in first_screen(jvm.pid)


def test_deflaters_that_wait_for_their_finalizer():
    with native(named("G1-8"), "-Xms256m", "-Xmn128m") as jvm:
        size = taken_by(jvm, "dropped 300")
        owner = capture(jvm, "--live")["owners"][0]
    assert (owner["name"], owner["native_kind"]) == ("(awaiting finalization)", "zlib")
    assert owner["native_bytes"] == pytest.approx(size, rel=0.1)


@pairs.on([named("G1-11"), named("G1-21")])
def test_the_jdks_buffer_for_each_thread(pair):
    with native(pair) as jvm:
        jvm.ask("writes 40")
        owner = capture(jvm, "--live")["owners"][0]
        screen = first_screen(jvm.pid, "--live")
    assert (owner["native_bytes"], owner["threads"]) == (200 * MIB, 40)
    assert re.search(r"200.0 MiB native \S*(thread-local )?Util.*-Djdk.nio.maxCachedBufferSize",
                     screen)


@pairs.on([named("G1-21"), named("G1-25")])
def test_segments_count_until_their_arena_is_closed(pair):
    with Jvm(pair, "Segments", flags=["-Xms256m", "-Xmn128m"]) as jvm:
        document = capture(jvm, "--live")
    first, *others = document["owners"]
    assert (first["name"], first["native_kind"]) == ("static Segments.INDEXES", "segments")
    assert first["native_bytes"] == pytest.approx(40 * MIB, rel=0.001)
    assert sum(owner["native_bytes"] for owner in others) < MIB
    assert unowned(document)["segments"]["bytes"] == pytest.approx(7 * MIB, rel=0.001)


def test_many_threads_are_named_with_their_stacks():
    with native(pairs.ANY) as jvm:
        before = capture(jvm)["memory"]
        jvm.ask("pools 1000")
        document = capture(jvm, "--live")
        screen = first_screen(jvm.pid, "--live")
        roots = by_root(jvm)
    stacks, memory = unowned(document)["stacks"], document["memory"]
    assert (stacks["threads"], stacks["count"]) == ("pool-*-thread-1", 1000)
    assert stacks["bytes"] == pytest.approx(
        memory["resident"]["thread_stacks"] - before["resident"]["thread_stacks"], rel=0.05)
    assert memory["threads"] - before["threads"] == pytest.approx(1000, abs=4)
    assert "native thread pool-*-thread-1: the stacks of 1,000 threads" in screen
    assert roots["(stacks of threads)"] == stacks["bytes"]


def netty(pair, version):
    if not all(jar.exists() for jar in NETTY[version]):
        pytest.skip(f"Netty {version} is not installed")
    return Jvm(pair, "Buffers", jars=NETTY[version])


# On JDK 8 Netty uses no Cleaners.
NETTY_CASES = [(named(pair), version) for pair in ("G1-8", "G1-21") for version in NETTY]
each_netty = pytest.mark.parametrize("pair, version", NETTY_CASES, ids=str)


@each_netty
def test_bytebufs_that_were_never_released(pair, version):
    with netty(pair, version) as jvm:
        jvm.ask("lose 1600")
        jvm.ask("gc")
        document = capture(jvm, "--live")
        screen = first_screen(jvm.pid, "--live")
        assert sum(by_root(jvm).values()) == pytest.approx(int(jvm.ask("used")), rel=0.01)
    assert unowned(document)["netty_buffers"]["bytes"] == 100 * MIB
    assert "Owner 100.0 MiB native not reached: Netty's ByteBufs, never released" in screen


# Debian's Netty cannot read from a socket on JDK 8.
@pytest.mark.parametrize("pair, version", NETTY_CASES[1:], ids=str)
def test_bytebufs_go_to_whoever_holds_them(pair, version):
    with netty(pair, version) as jvm:
        held = int(jvm.ask("receive 1600"))
        jvm.ask("unpooled 400")
        document = capture(jvm, "--live")
        screen = first_screen(jvm.pid, "--live")
    owners = {owner["name"]: owner for owner in document["owners"]}
    assert document["owners"][0] is owners["Buffers$Audit.pending"]
    assert owners["Buffers$Audit.pending"]["native_bytes"] == pytest.approx(held, rel=0.02)
    assert owners["static Buffers.UNPOOLED"]["native_bytes"] == 25 * MIB
    assert list(unowned(document)) == ["netty_pool"]
    assert re.search(r"MiB native Buffers\$Audit.pending: .* Netty's ByteBufs outside", screen)


@each_netty
def test_what_nettys_threads_have_cached_is_no_leak(pair, version):
    with netty(pair, version) as jvm:
        jvm.ask("cache 16")
        assert int(jvm.ask("used")) > 40 * MIB
        assert list(unowned(capture(jvm, "--live"))) == ["netty_pool"]


def test_a_small_leak_beside_many_held_buffers_is_shown_apart():
    with netty(named("G1-21"), "4.1.101") as jvm:
        held = int(jvm.ask("receive 1600"))
        jvm.ask("lose 160")
        document = capture(jvm, "--live")
        screen = first_screen(jvm.pid, "--live")
    assert document["owners"][0]["native_bytes"] == pytest.approx(held, rel=0.02)
    assert unowned(document)["netty_buffers"]["bytes"] == pytest.approx(10 * MIB, rel=0.02)
    assert "never released or just passing through" in screen


@pytest.mark.parametrize("setting", ["", "MALLOC_ARENA_MAX=1"])
@pairs.on([named("G1-8"), named("G1-21")])
def test_mallocs_figures_are_those_of_mallinfo(pair, setting):
    """No compiler thread is at work, but every five seconds the JVM frees its spare chunks."""
    with native(pair, "-Xint", wrapper=["env", *setting.split()]) as jvm:
        for burst in "200000 100 2", "5000 8000 3", "4000 40000 50", "40 1000000 2":
            jvm.ask(f"burst {burst}")
            readings = mallinfo(jvm), capture(jvm)["memory"]["malloc"], mallinfo(jvm)
            found = readings[1]
            assert (found.pop("arenas") == 1) == bool(setting)
            assert found == pytest.approx(
                {key: statistics.median(each[key] for each in readings) for key in found}, 0.02)


def test_what_malloc_keeps_is_no_leak_and_is_what_a_trim_gives_back():
    with native(named("G1-21")) as jvm:
        jvm.ask("burst 10000 40000 200")
        before = capture(jvm)["memory"]
        screen = first_screen(jvm.pid)
        jvm.jcmd("System.trim_native_heap")
        after = capture(jvm)["memory"]
        assert "malloc" not in first_screen(jvm.pid)
    assert sum(before["unexplained"].values()) == before["resident"]["unexplained"]
    assert before["unexplained"]["malloc_free"] == pytest.approx(before["rss"] - after["rss"], 0.05)
    assert before["malloc"]["free"] == pytest.approx(after["malloc"]["free"], rel=0.05)
    assert re.search(rf"malloc free 28\d,.* malloc keeps 28\d\.\d MiB .* no leak: 'jcmd {jvm.pid} "
                     "System.trim_native_heap' .* MALLOC_ARENA_MAX", screen)


def test_malloc_is_read_while_it_is_busy():
    with native(pairs.ANY) as jvm:
        jvm.ask("burst 4000 40000 50")
        free = mallinfo(jvm)["free"]
        jvm.ask("churn")
        for _ in range(10):
            assert capture(jvm)["memory"]["malloc"]["free"] == pytest.approx(free, rel=0.1)


def test_another_allocator_is_unknown():
    [jemalloc] = Path("/usr/lib").glob("*/libjemalloc.so.2")
    with native(pairs.ANY, wrapper=["env", f"LD_PRELOAD={jemalloc}"]) as jvm:
        jvm.ask("held 600")
        memory = capture(jvm)["memory"]
        screen = first_screen(jvm.pid)
    assert set(memory["malloc"].values()) == {None}
    assert "malloc in use ?, malloc free ?" in screen
    assert sum(filter(None, memory["unexplained"].values())) == memory["resident"]["unexplained"]


@pairs.on([named(name) for name in
           "G1-17 G1-25 Parallel-11 Parallel-25 Serial-21 CMS-11 Shenandoah-21".split()])
def test_the_collectors_tables_are_what_the_jvm_has_mapped_for_it(pair):
    """NMT gives their ranges. It adds the stack for marking, which is kept small here."""
    flags = ["-Xms2g", "-XX:NativeMemoryTracking=detail", "-XX:+AlwaysPreTouch",
             "-XX:MarkStackSize=64k"]
    with Jvm(pair, "Idle", heap="2g", flags=flags) as jvm:
        jvm.ask("gc")
        found = capture(jvm)["memory"]["unexplained"]["gc_tables"]
        ranges = re.findall(r"^\[(\S+) - (\S+)\] reserved .*for GC",
                            jvm.jcmd("VM.native_memory", "detail"), re.MULTILINE)
        resident = sum(resident_between(jvm.pid, int(start, 16), int(end, 16))
                       for start, end in ranges)
    assert found == pytest.approx(resident, rel=0.1, abs=2 * MIB)


def resident_between(pid, start, end):
    with open(f"/proc/{pid}/pagemap", "rb") as pagemap:
        pagemap.seek(start // 4096 * 8)
        return 4096 * sum(top & 0x81 == 0x81 for top in pagemap.read((end - start) // 512)[7::8])


def test_diff_can_gate_on_rss(tmp_path):
    before, after = tmp_path / "before.lull", tmp_path / "after.lull"
    with native(pairs.ANY) as jvm:
        lull(jvm.pid, "--live", "-o", before, check=True)
        jvm.ask("burst 2000 40000 1")
        lull(jvm.pid, "--live", "-o", after, check=True)
        histogram = tmp_path / "histogram.txt"
        histogram.write_text(jvm.jcmd("GC.class_histogram"))

    def status(*limits):
        return lull("diff", before, after, *(f"--fail-above={each}" for each in limits)).returncode

    assert [status("10m"), status("rss=100m"), status("10m", "RSS=40m")] == [0, 0, 4]
    assert status("rss=") == 2
    assert_refused(lull("diff", histogram, after, "--fail-above", "rss=1m"),
                   "does not have the JVM's RSS", "lull capture")
    sides = json.loads(lull("diff", before, after, "--json").stdout)
    assert sides["after"]["memory"]["malloc"]["in_use"] > 57_000_000
