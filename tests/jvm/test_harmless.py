"""The JVM never notices lull."""

import os
import re
import signal
from pathlib import Path

import pairs
from harness import Events, HalfCapture, Jvm, capture, counts, library, lull, wait_until
from libjvm import code_is_patched


def only_requested_safepoints(pair):
    """Flags that leave an idle JVM no reason of its own for a safepoint, and log any there is."""
    flags = ["-Xint", "-Xms256m", "-Xmn128m", "-XX:GuaranteedSafepointInterval=0"]
    if pair.jdk <= 11:
        flags.append("-XX:-UseBiasedLocking")
    if pair.collector == "Shenandoah":
        flags.append("-XX:ShenandoahLearningSteps=0")
    if pair.jdk == 8:
        flags.append("-XX:+PrintGCApplicationStoppedTime")
    return flags


def safepoints(jvm):
    """A figure that grows with each safepoint. JDK 8 writes its log out only as it collects."""
    if jvm.pair.jdk > 8:
        return len(jvm.log())
    jvm.ask("gc")
    return jvm.log().count("threads were stopped") - jvm.log().count("Full GC")


@pairs.on(pairs.PAIRS)
def test_no_safepoint_and_no_attach(pair):
    with Jvm(pair, "Idle", heap="2g", flags=only_requested_safepoints(pair),
             log="safepoint,handshake") as jvm:
        before, threads = safepoints(jvm), sorted(jvm.threads("comm"))
        for clock in pair.clocks:
            capture(jvm, "--clock", clock, "--by", "region")
        capture(jvm, "--values")
        assert lull("threads", jvm.pid).returncode == 0
        assert lull("capture", jvm.pid, "--sample", 10).returncode == 0
        assert lull("dump", jvm.pid, "-o", os.devnull).returncode == 0
        if pair in pairs.COLLECTING:
            with Events(jvm) as events:
                assert events.finish() == []
        assert jvm.ask("ping") == "pong"
        assert safepoints(jvm) == before
        assert sorted(jvm.threads("comm")) == threads
        assert "Attach Listener" not in threads

        # jcmd shows that those checks can fail.
        jvm.histogram("-all")
        wait_until(lambda: safepoints(jvm) > before, "jcmd's safepoint in the log")
        assert sorted(jvm.threads("comm")) != threads


@pairs.on([pair for pair in pairs.COLLECTING if "uprobe" in pair.clocks])
def test_jvm_runs_on_after_lull_is_killed(pair):
    with Jvm(pair, "Moving") as jvm:
        jvm.ask("add 800")
        jvm.ask("churn")
        assert not code_is_patched(jvm)
        with HalfCapture(jvm, "--clock", "uprobe", megabytes=20) as half:
            assert code_is_patched(jvm)
            jvm.ask("gc")  # does not wait for a reader that stands still
            half.kill()
        wait_until(lambda: not code_is_patched(jvm), "the probes to go")
        before = len(jvm.collections())
        jvm.ask("gc")
        wait_until(lambda: len(jvm.collections()) > before, "another collection")
        assert jvm.ask("ping") == "pong"


def private_bytes(jvm):
    rollup = Path(f"/proc/{jvm.pid}/smaps_rollup").read_text()
    return int(re.search(r"Private_Dirty: +(\d+)", rollup)[1]) << 10


def test_memory_that_is_shared_after_a_fork_stays_shared():
    with Jvm(pairs.ANY, "Moving", wrapper=["env", f"LD_PRELOAD={library('forks', 'forks.so')}"],
             flags=["-Xint"]) as jvm:
        jvm.ask("add 2000")
        jvm.ask("gc")
        known = counts(capture(jvm))["Moving$Known"]
        assert private_bytes(jvm) > known.bytes > 30 << 20
        jvm.process.send_signal(signal.SIGUSR1)
        wait_until(lambda: private_bytes(jvm) < 4 << 20, "the fork")
        before = private_bytes(jvm)
        assert counts(capture(jvm))["Moving$Known"] == known
        assert counts(capture(jvm, "--live"))["Moving$Known"] == known
        assert lull("dump", jvm.pid, "-o", os.devnull).returncode == 0
        assert private_bytes(jvm) < before + (1 << 20)
