"""The JVM survives whatever happens to lull, and lull whatever happens to the JVM."""

import collections
import itertools
import re
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from harness import dice, hindered, library, wait_until
from libjvm import code_is_patched
from moving import restless_flags
from stress import COMMANDS, FULL, Run, assert_mostly_exact, on, stormy

LULLS_AT_ONCE = 3
GONE = "exited|no process has pid|is not a JVM"
NO_LULL = "the time ran out"
READ_BYTES = {"events": 1e6, "sample": 3e6}  # about; the others read the whole heap
OTHERS = "Parallel-8 ZGC-17"

pytestmark = pytest.mark.alone


@pytest.fixture
def random():
    return dice()


@pytest.fixture
def tally(request):
    """How the runs ended. `make stress` shows it."""
    counter = collections.Counter()
    yield counter
    print(request.node.name, dict(sorted(counter.items())))


def is_loaded(program):
    result = subprocess.run(["/usr/sbin/bpftool", "prog", "show", "id", program],
                            capture_output=True, text=True)
    assert result.returncode == 0 or "No such file" in result.stderr, result.stderr
    return result.returncode == 0


def attach_and_go(jvm, number):
    """One round. Returns how it ended, and the BPF programs that were attached just before."""
    random = dice(number)
    single = ["env", "LULL_SINGLE_PROBES=1"] * (random.random() < 0.2)
    with Run(jvm, random.choice(list(COMMANDS)), wrapper=single) as run:
        programs = wait_until(lambda: run.programs() or run.has_ended(), "probes") \
            if number % 5 else set()
        programs = programs if isinstance(programs, set) else set()
        if number % 5 == 1:
            return run.verdicts(NO_LULL), programs
        time.sleep(random.uniform(0, 0.5) ** 3)  # picks a moment, more often an early one
        attached = run.programs()
        run.process.kill()
        assert run.process.wait() in (-signal.SIGKILL, 0, 3), run.process.stderr.read()
        return ["killed with probes" if attached else "killed without"], programs | attached


@on("G1-21 ZGC-25 Shenandoah-21")
def test_attach_detach_and_kill(pair, tally):
    rounds, programs = 500 if FULL else 15, set()
    with stormy(pair, restless_flags(pair)) as jvm, ThreadPoolExecutor(LULLS_AT_ONCE) as pool:
        jvm.ask("churn")
        for verdicts, attached in pool.map(attach_and_go, [jvm] * rounds, range(rounds)):
            tally.update(verdicts)
            programs |= attached
        wait_until(lambda: not code_is_patched(jvm), "the probes to go")
        wait_until(lambda: not any(map(is_loaded, programs)), "the programs to go")
        tally["collections"] = len(jvm.collections())
        assert jvm.ask("gc") == "done" and int(jvm.ask("known")) == jvm.known
        jvm.tell("exit")
        assert jvm.process.wait() == 0
    assert tally["killed with probes"] and tally["collections"]
    assert_mostly_exact(tally)


def interrupted(random, jvm, command, fault, causes, least_bytes=0):
    """Calls `fault` when lull has read a random amount. Returns the verdicts, and whether lull
    was still at work."""
    stop_at = 1 + least_bytes + int(READ_BYTES.get(command, 12e6) * random.random() ** 2)
    clock = random.choice(jvm.pair.clocks)
    with Run(jvm, command, clock, hindered(stop_at_bytes=stop_at)) as run:
        met = run.stands_still()
        fault()
        try:
            return run.verdicts(causes) + ["met"] * met
        except AssertionError as error:
            raise AssertionError(f"with --clock {clock}, after {stop_at} bytes") from error


def at_a_random_time(random, jvm, command, fault, causes):
    """As likely in any millisecond of the CPU time that a capture takes, however busy the host."""
    at_ns = random.uniform(0, 90e6)
    with Run(jvm, command, random.choice(jvm.pair.clocks)) as run:
        times = Path(f"/proc/{run.process.pid}/schedstat")
        wait_until(lambda: run.has_ended() or int(times.read_text().split()[0]) > at_ns, "its time")
        met = not run.has_ended()
        fault()
        return run.verdicts(causes) + ["met"] * met


@on("G1-21", "ZGC-25 Shenandoah-21", OTHERS)
def test_the_jvm_ends(pair, tally, random):
    def leave():
        jvm.tell("exit")
        jvm.process.wait()

    ways = itertools.cycle([(interrupted, True), (at_a_random_time, False),
                            (interrupted, False), (at_a_random_time, True)])
    for command, (when, killed) in zip(sorted([*COMMANDS] * (4 if FULL else 1)), ways):
        with stormy(pair, restless_flags(pair)) as jvm:
            jvm.ask("churn")
            tally.update(when(random, jvm, command, jvm.process.kill if killed else leave, GONE))
    assert tally["met"]
    assert_mostly_exact(tally)


@on("ZGC-25", "G1-21 Shenandoah-21", OTHERS)
def test_the_jvm_is_stopped(pair, tally, random):
    with stormy(pair, restless_flags(pair)) as jvm:
        jvm.ask("churn")
        # About one stop in ten falls where no exact result is possible, so a share needs many.
        for command in [*COMMANDS] * 6:
            for when in [interrupted, at_a_random_time][:1 + FULL]:
                # All of watch's captures are of the same stop, so they are one trial.
                tally.update(set(when(random, jvm, command, jvm.stop, f"is stopped|{NO_LULL}")))
                jvm.resume()
        assert int(jvm.ask("known")) == jvm.known
    assert tally["met"]
    assert_mostly_exact(tally)


@on("G1-21", "ZGC-25 Shenandoah-21 Parallel-8 CMS-8")
def test_full_collections_back_to_back(pair, tally):
    with stormy(pair, ["-XX:-ExplicitGCInvokesConcurrent"]) as jvm:
        jvm.ask("full-gcs")
        for commands in zip(*[iter(COMMANDS)] * (2 if FULL else 6)):
            with ThreadPoolExecutor(len(commands)) as pool:
                tally.update(sum(pool.map(lambda command: undisturbed(jvm, command), commands), []))
        tally["collections"] = int(jvm.ask("turns"))
    assert tally["collections"] > 1
    assert_mostly_exact(tally)


def undisturbed(jvm, command, turn=0):
    with Run(jvm, command, dice(command, turn).choice(jvm.pair.clocks)) as run:
        return run.verdicts(NO_LULL)


@on("G1-21", "ZGC-25 Shenandoah-21 Parallel-8 G1-8")
def test_thousands_of_threads_start_and_end(pair, tally):
    with stormy(pair) as jvm:
        jvm.ask("threads")
        wait_until(lambda: int(jvm.ask("turns")) > 1000, "threads to end", 0.05)
        for turn, command in enumerate([*COMMANDS] * (2 if FULL else 1)):
            tally.update(undisturbed(jvm, command, turn))
        tally["threads"] = int(jvm.ask("turns"))
    assert_mostly_exact(tally)


def resident_bytes(jvm):
    return int(re.search(r"VmRSS:\s*(\d+)", Path(f"/proc/{jvm.pid}/status").read_text())[1]) << 10


@on("G1-21", "ZGC-25 ZGC-17 Shenandoah-21 Serial-17 G1-8")
def test_the_heap_is_uncommitted_during_a_read(pair, tally, random):
    def shrink():
        before = resident_bytes(jvm)
        wait_until(lambda: jvm.ask("shrink") and resident_bytes(jvm) < before - (48 << 20),
                   "memory to go back to the kernel", 0.1)

    flags = ["-Xms8m", "-XX:MinHeapFreeRatio=1", "-XX:MaxHeapFreeRatio=2", *{
        "ZGC": ["-XX:ZUncommitDelay=1"], "Serial": ["-XX:-ShrinkHeapInSteps", "-Xmn8m"],
        "Shenandoah": ["-XX:ShenandoahUncommitDelay=10"]}.get(pair.collector, [])]
    with stormy(pair, flags, heap="512m") as jvm:
        for command in COMMANDS if FULL else ["capture", "live", "dump"]:
            jvm.ask("swell 96")
            tally.update(interrupted(random, jvm, command, shrink, NO_LULL, 2**21))
    assert tally["met"]
    assert_mostly_exact(tally)


@on("Serial-17", "G1-21 ZGC-25 Shenandoah-21")
def test_a_ring_buffer_that_is_too_small(pair, tally):
    """Collections overflow it while lull stands still. Only events are lost, and are counted."""
    collections = 40
    for command in "capture", "live", "dump", "events":
        stop, *settings = hindered(stop_at_bytes=2**22)[1:]
        wrapper = ["env", f"{stop}:{library('small_ring', 'small_ring.so')}", *settings]
        with stormy(pair, ["-Xms256m"]) as jvm, \
                Run(jvm, command, wrapper=wrapper, time="1m") as run:
            if command == "events":
                wait_until(lambda: (run.folder / "out.jsonl").exists(), "the header")
                run.process.send_signal(signal.SIGSTOP)
            assert run.stands_still()
            for _ in range(collections):
                jvm.ask("gc")
            if command == "events":
                run.process.send_signal(signal.SIGINT)
            [verdict] = run.verdicts()
        tally.update([verdict])
        assert verdict == ("incomplete" if command == "events" else "right")
        assert command not in ("capture", "live") or run.quality["events_lost"]
    if pair.collector == "Serial":
        assert len(run.events) + run.summary["events_lost"] == 2 * collections
