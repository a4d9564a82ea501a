"""Leaks whose shortest path from a root misleads: see fixtures/java8/Incidents.java."""

import pairs
import pytest
from harness import Jvm, wait_until
from owners import Findings, about, added_by, freed_by


def on_g1(*releases):
    return pairs.on([pairs.named(f"G1-{release}") for release in releases])


@on_g1(17, 21, 25)
def test_a_timers_task_is_held_by_its_thread(pair):
    with Jvm(pair, "Incidents", "timer") as jvm:
        jvm.histogram()
        findings = Findings(jvm)
        row_bytes = freed_by(jvm, lambda: jvm.ask("drop-rows"))

    assert findings.leaders(1) == [["Incidents$Job.rows"]]
    rows = findings.owners[0]
    assert rows["retained_bytes"] == about(row_bytes)
    assert (rows["entries"], rows["entry_class"]) == (40_000, "byte[]")
    assert rows["path"][0] == "thread jobs"
    findings.assert_no_plumbing()
    findings.assert_screen_has("Job.rows", "thread jobs")
    assert "UNRELATED" not in findings.screen


@on_g1(8, 17)
def test_locks_for_missing_classes(pair):
    with Jvm(pair, "Incidents") as jvm:
        lock_bytes = added_by(jvm, lambda: jvm.ask("missing-classes"))
        findings = Findings(jvm)

    assert findings.leaders(1) == [["java.lang.ClassLoader.parallelLockMap"]]
    assert findings.owners[0]["retained_bytes"] == about(lock_bytes)
    findings.assert_no_plumbing()
    findings.assert_screen_has("ClassLoader.parallelLockMap")


@pytest.mark.parametrize("keeper, kept_by, shown", [
    ("context", "java.lang.Thread.contextClassLoader", "Thread.contextClassLoader"),
    ("access-control", "java.lang.Thread.inheritedAccessControlContext",
     "Thread.inheritedAccessControlContext"),
    ("soft", "thread-local Incidents.RECYCLED", "Incidents.RECYCLED"),
], ids=["context", "access-control", "soft"])
def test_a_shared_pool_keeps_undeployed_applications(keeper, kept_by, shown):
    with Jvm(pairs.named("G1-17"), "Incidents") as jvm:
        leaked_bytes = added_by(jvm, lambda: jvm.ask(f"redeploy {keeper}"))
        findings = Findings(jvm)

    [dead] = findings.dead_loaders
    assert (dead["name"], dead["count"], dead["copies"]) == ("Incidents$ApplicationLoader", 5, 5)
    assert dead["retained_bytes"] == about(leaked_bytes)
    assert dead["kept_by"] == kept_by and kept_by in dead["path"]
    first = findings.owners[0]
    assert first["retained_bytes"] == about(leaked_bytes)
    # A class always holds its reflection data softly.
    assert first["soft_bytes"] / leaked_bytes == pytest.approx(int(keeper == "soft"), abs=0.01)
    findings.assert_no_plumbing()
    findings.assert_screen_has("ApplicationLoader", shown)


@on_g1(11, 21)
def test_each_thread_keeps_a_direct_buffer(pair):
    with Jvm(pair, "Incidents") as jvm:
        direct_bytes = int(jvm.ask("heap-buffers"))
        jvm.histogram()
        findings = Findings(jvm)

    buffers = findings.owners[0]
    # The cache is the value of that thread-local, so either names it.
    assert buffers["fields"] in (["sun.nio.ch.Util$BufferCache.buffers"],
                                 ["thread-local sun.nio.ch.Util.bufferCache"])
    assert buffers["native_bytes"] == about(direct_bytes) == 40 * (5 << 20)
    assert buffers["largest_instance_bytes"] == about(5 << 20)
    assert (buffers["threads"], buffers["largest_thread"]) == (40, None)
    findings.assert_screen_has("ufferCache", "40 threads")


@on_g1(21)
def test_a_pool_for_each_request(pair):
    with Jvm(pair, "Incidents") as jvm:
        jvm.ask("pools")
        before = jvm.histogram()
        findings = Findings(jvm)
        jvm.ask("end-pools")
        # The JVM lets go of a Thread some time after join() has returned.
        wait_until(lambda: jvm.histogram()["java.lang.Thread"].instances < 15,
                   "the threads to be freed")
        after = jvm.histogram()

    # A static set of the JDK has these for each pool, and removes them when the pool ends.
    registered = {"java.lang.ref.WeakReference", "java.util.concurrent.ConcurrentHashMap$Node"}
    pool_bytes = sum(count.bytes - (after[name].bytes if name in after else 0)
                     for name, count in before.items()
                     if name not in registered and "Filler" not in name)
    assert findings.leaders(1) == [["thread pool-*-thread-1"]]
    threads = findings.owners[0]
    assert (threads["kind"], threads["instances"]) == ("thread", 1500)
    assert threads["retained_bytes"] == about(pool_bytes)
    findings.assert_screen_has("pool-*-thread-1", "1,500")
