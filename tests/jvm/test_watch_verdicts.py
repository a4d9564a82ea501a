"""One leak is one suspect, in the heap or outside it, and a verdict outlasts failures."""

import gzip
import os
import re
import signal
import subprocess

import pairs
import pytest
from harness import PATIENCE_S, hindered, lull, wait_until
from servers import QUICK_START
from tomcat import Tomcat
from watching import Watch, growing

OFTEN = ["--interval", "100ms"]


def only_suspect(watch):
    """After the first one is named, and after two more traces."""
    watch.wait_for("leak suspect")
    watch.reach(watch.metric("captures_total", kind="trace") + 2, "captures_total", kind="trace")
    assert watch.metric("verdict", verdict="leaking") == 1
    watch.finish()
    [suspect] = watch.runs()[0]["suspects"]
    return suspect


def test_tomcats_sessions_are_its_one_suspect(tmp_path):
    with Tomcat(pairs.ANY, store=True, flags=QUICK_START) as tomcat:
        tomcat.shop(1000)
        with Watch(tmp_path, tomcat.pid, *OFTEN) as watch:
            wait_until(lambda: tomcat.shop(10) or watch.metric("suspects"), "a suspect", 0.05)
            [(labels, _)] = watch.samples("suspect_growth_entries_per_second")
            assert (labels["kind"], labels["name"]) == ("owner", "ManagerBase.sessions")
            assert watch.metric("owner_entries", name="ManagerBase.sessions") > 1000
            assert len(watch.samples("owner_bytes")) <= 10
            printed = " ".join(watch.finish().split())
    assert re.search(r"It has 1 leak suspect. ManagerBase.sessions: [\d,]+ StandardSession .* "
                     r"entries an hour; the heap is full in .* in the heap mostly .* held by ",
                     printed)


@pytest.mark.parametrize("command, kind, name", [
    ("leak-deflaters 20", "native", "static Growing.DEFLATERS"),
    ("leak-threads 100", "threads", "thread pool-*-thread-*"),
    ("leak-malloc 400", "malloc", "memory from malloc")])
def test_a_leak_outside_the_heap_has_a_name_and_a_limit(command, kind, name, tmp_path, group):
    with growing(pairs.ANY, wrapper=group.enter) as jvm:
        group.leave_room(2 << 30)
        jvm.ask(command)
        with Watch(tmp_path, jvm.pid, *OFTEN) as watch:
            suspect = only_suspect(watch)
    assert (suspect["kind"], suspect["name"], suspect["heap_full_in_ns"]) == (kind, name, None)
    room = suspect["cgroup_full_in_ns"] / 3600e9 * suspect["bytes_per_hour"]
    assert 1 << 30 < room < 2 << 30


def test_a_churning_cache_is_healthy_and_has_its_entries(tmp_path):
    with growing(pairs.ANY) as jvm:
        jvm.ask("fill-cache")
        jvm.ask("cache 5000")
        with Watch(tmp_path, jvm.pid, *OFTEN) as watch:
            watch.reach(1, "verdict", verdict="healthy")
            assert watch.metric("owner_entries", name="static Growing.CACHE") == \
                pytest.approx(50_000, rel=0.05)
            assert "leak suspect:" not in watch.finish()


def test_a_verdict_stays_while_captures_fail(tmp_path):
    sign = tmp_path / "sign"
    with growing(pairs.ANY) as jvm, \
            Watch(tmp_path, jvm.pid, *OFTEN, wrapper=hindered(refuse_if=sign)) as watch:
        jvm.ask("leak 300")
        watch.reach(1, "suspects")
        sign.touch()
        watch.reach(2, "captures_failing", scope="reachable")
        judged = watch.metric("verdict_timestamp_seconds")
        watch.reach(watch.metric("captures_failed_total") + 10, "captures_failed_total")
        assert watch.metric("verdict_timestamp_seconds") == judged
        assert watch.metric("suspect_heap_full_seconds", name="static Growing.leaked") > 0
        assert b"captures have failed since" in watch.get("/")
        text = " ".join(lull("report", tmp_path).stdout.split())
        assert "no rights to read pid" in text
        assert "1 leak suspect" in text and "The verdict is as of" in text
        sign.unlink()
        wait_until(lambda: not watch.samples("captures_failing", scope="present"), "a census", 0.05)


def test_alloc_tells_where_a_suspect_is_made(tmp_path):
    with growing(pairs.ANY, flags=["-Xmn16m"]) as jvm, \
            Watch(tmp_path / "store", jvm.pid, *OFTEN, "--alloc", "--budget", 5) as watch:
        jvm.ask("churn 20")
        jvm.ask("leak 2000")
        wait_until(lambda: "made at Growing.leak(Growing.java:" in
                   lull("report", watch.store).stdout, "the allocating stack", 0.2)
        top = subprocess.run(
            ["go", "tool", "pprof", "-symbolize=none", "-top", watch.url + "/debug/pprof/allocs"],
            env={**os.environ, "PPROF_TMPDIR": str(tmp_path)}, check=True, capture_output=True,
            text=True, timeout=PATIENCE_S).stdout
        assert "Type: alloc_space" in top and "Growing.churn" in top
        assert b"Thread-" not in gzip.decompress(watch.get("/debug/pprof/allocs"))
        os.kill(jvm.pid, signal.SIGKILL)
        watch.finish(stop=False)
    assert [suspect["heap_full_in_ns"] for suspect in watch.runs()[0]["suspects"]] == [None]
