"""What `lull watch` captures and when, what it suspects, and what it knows of a JVM's end."""

import itertools
import json
import os
import re
import signal
from datetime import datetime
from pathlib import Path

import pairs
import pytest
from containers import Container, Host, innermost, pids_of
from harness import Jvm, hindered, lull, wait_until
from pairs import named
from watching import ONLY_TRIGGERS, Watch, children, fetch, growing, load, runs_in, status_of

LEAKED = "Growing$Leaked"
OWNER = "static Growing.leaked"


def scope_of(capture):
    return load(capture)["quality"]["scope"]


def assert_names_the_leak(capture, reason):
    document = load(capture)
    assert document["classes"][0]["name"] == LEAKED
    assert any(reason in note for note in document["quality"]["notes"])


def readings(run, name):
    """What the traces found for a series, as (seconds, bytes)."""
    track = run["reachable"]
    [series] = [each for each in track["series"] if each["name"] == name]
    return [(datetime.fromisoformat(point["time"]).timestamp(), size)
            for point, size in zip(track["points"], series["bytes"]) if size is not None]


def assert_rate_fits(bytes_per_second, sizes):
    """It is no faster or slower than the growth was over some four readings or more."""
    rates = [(later[1] - earlier[1]) / (later[0] - earlier[0])
             for at, earlier in enumerate(sizes) for later in sizes[at + 4:]]
    assert 0 < 0.99 * min(rates) <= bytes_per_second <= 1.01 * max(rates)


@pairs.on([named("G1-21"), named("Parallel-8")])
def test_a_slow_leak_is_the_first_suspect_and_churn_alone_is_none(pair, tmp_path):
    """The leak is a thousandth of what is allocated."""
    with growing(pair, flags=["-Xmn16m"]) as leaky, growing(pair, flags=["-Xmn16m"]) as sound:
        leaky.ask("churn 100")
        sound.ask("churn 100")
        leaky.ask("leak 100")
        with Watch(tmp_path, leaky.pid, sound.pid, "--interval", "100ms") as watch:
            for count, jvm in itertools.product(range(1, 11), [leaky, sound]):
                watch.reach(count, "captures_total", pid=jvm.pid, kind="trace")
            watch.reach(1, "suspects", pid=leaky.pid)
            [(_, rate)] = watch.samples("suspect_growth_bytes_per_second", name=OWNER)
            leaked_before = int(leaky.ask("leaked"))
            # The first of these may have begun before the question.
            watch.reach(watch.metric("captures_total", pid=leaky.pid, kind="trace") + 2,
                        "captures_total", pid=leaky.pid, kind="trace")
            assert [count for _, count in watch.samples("suspects", pid=sound.pid)] == [0]
            log = watch.finish()
        leaked_after = int(leaky.ask("leaked"))
        assert len(leaky.collections()) > 2 and len(sound.collections()) > 2
    assert set(re.findall(r"pid (\d+) \S+ leak suspect", log)) == {str(leaky.pid)}
    assert re.search(r"leak suspect: (.*?): .* an hour; the heap is full in ", log)[1] == OWNER
    runs = {run["jvm"]["pid"]: run for run in watch.runs()}
    assert (runs[sound.pid]["judged_by"], runs[sound.pid]["suspects"]) == ("reachable", [])
    [first] = runs[leaky.pid]["suspects"]
    assert (first["name"], first["detail"]["classes"][0]["name"]) == (OWNER, LEAKED)
    assert first["entries_per_hour"] * 256 == pytest.approx(first["bytes_per_hour"], rel=0.1)
    sizes = readings(runs[leaky.pid], OWNER)
    assert leaked_before <= sizes[-1][1] <= leaked_after
    assert_rate_fits(rate, sizes)
    assert_rate_fits(first["bytes_per_hour"] / 3600, sizes)
    room = first["heap_full_in_ns"] / 3600e9 * first["bytes_per_hour"]
    assert room == pytest.approx(116 << 20, rel=0.1)


def test_loaders_and_direct_buffers_go_with_their_owner(tmp_path):
    with growing(pairs.ANY) as jvm, Watch(tmp_path, jvm.pid, "--interval", "100ms") as watch:
        jvm.ask("leak-outside 200")
        watch.wait_for("leak suspect: static Growing.OUTSIDE: .* outside the heap, .* an hour")
        watch.reach(1, "suspect_bytes", kind="native")
        assert watch.samples("suspect_heap_full_seconds", kind="native") == []
        [suspect] = wait_until(lambda: [each for each in watch.runs()[0]["suspects"]
                                        if each["metaspace_bytes_per_hour"]], "metaspace", 0.1)
        assert suspect["detail"]["loader"] == "Names$Loader"
        assert [labels["kind"] for labels, _ in watch.samples("suspect_bytes")] == ["native"]


@pairs.on([named("G1-21"), named("Serial-8"), named("ZGC-25")])
def test_a_jvm_that_exits_on_out_of_memory_leaves_what_filled_it(pair, tmp_path):
    with growing(pair, "256m", ["-XX:+ExitOnOutOfMemoryError"]) as jvm, \
            Watch(tmp_path, jvm.pid) as watch:
        watch.reach(1, "captures_total")
        jvm.ask("keep 160")
        jvm.ask("leak 16000")
        log = watch.finish(stop=False)
        assert jvm.process.wait() == 3
    assert "the heap is nearly full after a collection" in log
    assert "ended after an OutOfMemoryError" in log
    [run] = watch.runs()
    assert run["ending"]["cause"] == "out_of_memory" and run["out_of_memory_errors"] >= 1
    assert_names_the_leak(Path(run["last_capture"]), "Taken because")
    assert re.search(f"Its last owners, .*:\n +[\\d.]+ MiB  {OWNER}: ",
                     lull("report", tmp_path).stdout.replace("\n  256", " 256"), re.S)


class Cgroup:
    """Stands in for the kernel's files, in both versions, for the command behind `wrapper`."""

    def __init__(self, folder, pid, limit):
        self.folder, self.pid = folder, pid
        self.wrapper = ["unshare", "--mount", "sh", "-c",
                        'mount --bind "$0" /sys/fs/cgroup && exec "$@"', folder]
        (folder / "memory").mkdir(parents=True)
        self._write(f"{pid}\n", "cgroup.procs", "memory/cgroup.procs")
        self._write(f"{limit}\n", "memory.max", "memory/memory.limit_in_bytes")
        self.count_kills(0)
        self.charge()

    def _write(self, text, *names):
        """In place, since lull keeps the files open."""
        for name in names:
            with open(os.open(self.folder / name, os.O_WRONLY | os.O_CREAT), "w") as file:
                file.write(text)

    def charge(self, idle_cache=0):
        usage = resident(self.pid)
        idle = f"inactive_file {idle_cache:012}\n"
        self._write(f"cache 0\n{idle}total_{idle}", "memory.stat", "memory/memory.stat")
        self._write(f"{usage + idle_cache:012}\n", "memory.current", "memory/memory.usage_in_bytes")
        return usage

    def count_kills(self, count):
        self._write(f"oom 0\noom_kill {count}\n", "memory.events", "memory/memory.oom_control")


def resident(pid):
    return int(status_of(pid)["VmRSS"].split()[0]) << 10


def test_a_jvm_that_the_kernel_kills_leaves_what_filled_it(tmp_path, group):
    with growing(pairs.ANY, "1g", ["-Xmn8m"], wrapper=group.enter) as jvm:
        jvm.ask("keep 250")
        group.leave_room(80 << 20)
        with Watch(tmp_path, jvm.pid) as watch:
            watch.reach(1, "captures_total")
            jvm.ask("leak 8000")
            assert "was killed by the kernel for lack of memory" in watch.finish(stop=False)
        assert group.kills() and jvm.process.wait() == -signal.SIGKILL
    [run] = watch.runs()
    assert_names_the_leak(Path(run["last_capture"]), "the cgroup is near its memory limit")


def test_a_trigger_does_not_wait_for_the_trace_of_an_earlier_one(tmp_path):
    with growing(pairs.ANY) as jvm, \
            Watch(tmp_path, jvm.pid, *ONLY_TRIGGERS, "--heap-threshold", "40",
                  wrapper=hindered(stop_at_bytes=40 << 20)) as watch:
        watch.reach(1, "captures_total")
        jvm.ask("keep 60")
        jvm.ask("gc")
        wait_until(lambda: any(status_of(pid).get("State", "").startswith("T")
                               for pid in children(watch.pid)), "a capture to stand still")
        jvm.ask("overreach")
        wait_until(lambda: any("OutOfMemoryError" in str(load(capture)["quality"]["notes"])
                               for capture in watch.captures()), "the second sample", 0.05)


def test_idle_cache_is_not_counted_against_the_limit(tmp_path):
    limit = 300 << 20
    with growing(pairs.ANY, "1g", ["-Xmn16m"]) as jvm:
        group = Cgroup(tmp_path / "cgroup", jvm.pid, limit)
        usage = group.charge(idle_cache=limit)
        with Watch(tmp_path / "store", jvm.pid, *ONLY_TRIGGERS, wrapper=group.wrapper) as watch:
            watch.reach(1, "captures_total")
            assert watch.metric("cgroup_working_set_bytes") == usage
            assert watch.metric("cgroup_limit_bytes") == limit
            assert watch.metric("triggers_total") == 0
            while group.charge() < 0.91 * limit:
                jvm.ask("keep 4")
            watch.wait_for(r"the cgroup is near its memory limit: \d+%")
            watch.wait_for("saved a sample")
            watch.stop()  # the kernel counts and kills in one step
            group.count_kills(1)
            os.kill(jvm.pid, signal.SIGKILL)
            os.waitid(os.P_PID, jvm.pid, os.WEXITED | os.WNOWAIT)
            watch.resume()
            assert "was killed by the kernel for lack of memory" in watch.finish(stop=False)
    [run] = watch.runs()
    assert (run["ending"]["cause"], run["ending"]["signal"]) == ("oom_kill", 9)
    assert_names_the_leak(Path(run["last_capture"]), "the cgroup is near its memory limit")


def test_errors_that_are_caught_give_one_full_set_of_captures(tmp_path):
    with growing(pairs.ANY) as jvm, \
            Watch(tmp_path, jvm.ask("keep 30") and jvm.pid, *ONLY_TRIGGERS) as watch:
        watch.reach(1, "captures_total")
        assert jvm.ask("overreach") == "caught"
        trace = Path(watch.wait_for("saved a trace as (.*)")[1])
        for _ in range(3):
            jvm.ask("overreach")
        watch.reach(4, "out_of_memory_errors_total")
        assert watch.metric("triggers_total") == 1
        jvm.tell("exit 0")
        watch.finish(stop=False)
    assert list(map(scope_of, watch.captures())) == ["present", "sampled", "present", "reachable"]
    assert_names_the_leak(trace, "the JVM threw an OutOfMemoryError")
    assert watch.runs()[0]["ending"]["cause"] == "exit"


@pytest.mark.parametrize("clock", ["uprobe", "poll"])
def test_a_full_heap_counts_only_after_a_collection(clock, tmp_path):
    with growing(named("Serial-17"), "256m", ["-Xms256m", "-Xmn128m"]) as jvm:
        jvm.ask("allocate 70")
        with Watch(tmp_path, jvm.pid, *ONLY_TRIGGERS, "--heap-threshold", 20, "--clock",
                   clock) as watch:
            watch.reach(1, "captures_total")
            assert watch.metric("heap_used_bytes") > 0.25 * (256 << 20)
            wait_until(lambda: jvm.ask("gc") and watch.samples("heap_after_gc_bytes"), "a look",
                       0.1)
            assert watch.metric("triggers_total") == 0
            jvm.ask("keep 60")
            wait_until(lambda: jvm.ask("gc") and watch.metric("triggers_total"), "a trigger", 0.1)
            assert_names_the_leak(Path(watch.wait_for("saved a trace as (.*)")[1]), "nearly full")


def test_the_last_collection_counts_though_the_budget_had_no_look_for_it(tmp_path):
    with growing(pairs.ANY) as jvm, Watch(tmp_path, jvm.pid, *ONLY_TRIGGERS, "--budget", 0.01,
                                          "--heap-threshold", 40) as watch:
        watch.reach(1, "captures_total")
        jvm.ask("keep 60")
        jvm.ask("gc")
        watch.wait_for("nearly full after a collection")


def test_the_budget_decides_what_is_taken(tmp_path):
    with growing(pairs.ANY) as jvm:
        jvm.ask("churn 100")
        with Watch(tmp_path / "poor", jvm.pid, "--budget", "0.01") as poor, \
                Watch(tmp_path / "rich", jvm.pid, "--budget", "50") as rich:
            rich.reach(1, "captures_total", kind="trace")
            poor.reach(1, "captures_total")
            assert list(map(scope_of, poor.captures())) == ["sampled"]
            assert list(map(scope_of, rich.captures()))[:2] == ["sampled", "present"]


def test_a_trace_keeps_to_its_memory_cap(tmp_path):
    with growing(pairs.ANY) as jvm, \
            Watch(tmp_path, jvm.pid, "--interval", "100ms", "--max-memory", "1m") as watch:
        watch.wait_for("a trace failed: .*--max-memory")
        watch.reach(1, "captures_failed_total")
        watch.finish()
    assert "reachable" not in map(scope_of, watch.captures())


def test_pauses_are_counted_as_the_jvm_counts_them(tmp_path):
    with growing(named("Parallel-17")) as jvm, Watch(tmp_path, jvm.pid, *ONLY_TRIGGERS) as watch:
        before = len(jvm.collections())
        jvm.ask("allocate 300")
        jvm.ask("gc")
        count = len(jvm.collections()) - before
        watch.reach(count, "gc_pause_seconds_count")
        assert watch.metric("gc_pause_seconds_count") == count > 3
        assert watch.metric("gc_pause_seconds_bucket", le="+Inf", gc="PS MarkSweep") == 1


@pytest.mark.parametrize("name, manager, pauses, concurrent", [
    ("CMS-11", "ConcurrentMarkSweep", 2, 1), ("ZGC-11", "ZGC", 3, 0)])
def test_pauses_of_a_cycle_are_pauses(tmp_path, name, manager, pauses, concurrent):
    flags = ["-Xms256m", "-XX:+ExplicitGCInvokesConcurrent", "-XX:-ZProactive"]
    with Jvm(named(name), "Idle", heap="2g", flags=flags) as jvm, \
            Watch(tmp_path, jvm.pid, *ONLY_TRIGGERS) as watch:
        assert not jvm.collections()
        jvm.ask("gc")
        watch.reach(pauses, "gc_pause_seconds_count")
        watch.reach(concurrent, "gc_cycle_seconds_count")
        assert watch.metric("gc_pause_seconds_count", gc=manager) == pauses
        assert watch.metric("gc_cycle_seconds_count") == concurrent


def test_a_cms_sweep_is_no_pause_on_a_clock_that_cannot_tell_the_two_apart(tmp_path):
    flags = ["-Xms256m", "-Xmn16m", "-XX:+ExplicitGCInvokesConcurrent"]
    with Jvm(named("CMS-8"), "Moving", flags=flags) as jvm, \
            Watch(tmp_path, jvm.pid, "--clock", "usdt", *ONLY_TRIGGERS) as watch:
        before = len(jvm.collections())
        jvm.ask("gc")
        jvm.ask("allocate 40")
        young = [each.kind for each in jvm.collections()[before:]].count("young")
        wait_until(lambda: watch.metric("gc_pause_seconds_count", gc="ParNew") == young, "pauses")
        assert watch.metric("gc_pause_seconds_count") == young > 0


def test_how_each_jvm_ended_is_recorded(tmp_path):
    with growing(pairs.ANY) as exits, growing(pairs.ANY) as killed, \
            Watch(tmp_path, exits.pid, killed.pid, *ONLY_TRIGGERS) as watch:
        watch.reach(2, "captures_total")
        os.kill(killed.pid, signal.SIGKILL)
        watch.wait_for(rf"pid {killed.pid} \(Growing\): was killed by SIGKILL")
        watch.reach(1, "jvm_end_timestamp_seconds", pid=killed.pid, cause="signal")
        assert watch.samples("heap_used_bytes", pid=killed.pid) == []
        assert [group["labels"]["pid"] for group in json.loads(watch.get("/targets"))] == \
            [str(exits.pid)]
        assert watch.get("/debug/pprof/heap")
        assert fetch(watch.address, f"/debug/pprof/heap?pid={killed.pid}").status == 404
        exits.tell("exit 7")
        assert "exited with status 7" in watch.finish(stop=False)
    endings = {run["jvm"]["pid"]: [run["ending"][key] for key in ("cause", "status", "signal")]
               for run in watch.runs()}
    assert endings == {exits.pid: ["exit", 7, None], killed.pid: ["signal", None, 9]}


def test_jvms_are_found_as_they_come_and_a_reused_pid_is_a_new_one(tmp_path):
    as_500 = ["sh", "-c", 'echo 499 >/proc/sys/kernel/ns_last_pid; "$@"; :', "sh"]
    options = [*ONLY_TRIGGERS, "--budget", 100]  # which is also how often it searches
    with Host() as host, Container(wrapper=host.enter) as contained, \
            Watch(tmp_path / "all", *options, wrapper=host.enter) as watch, \
            Watch(tmp_path / "named", "Grow", *options, wrapper=host.enter) as by_name:
        watch.reach(1, "captures_total", main="Idle", container=contained.namespace)
        for main in "Names", "Growing":
            with Jvm(pairs.ANY, main, wrapper=[*host.enter, *as_500]) as jvm:
                assert pids_of(innermost(jvm.pid))[1] == 500
                watch.reach(1, "captures_total", pid=500, main=main)
                assert {labels["main"] for labels, _ in watch.samples("captures_total", pid=500)} \
                    == {main}
                if main == "Growing":
                    by_name.reach(1, "captures_total")
                    assert by_name.metric("watch_jvms") == 1
                os.kill(innermost(jvm.pid), signal.SIGKILL)
                watch.wait_for(rf"pid 500 \({main}\): (was killed|ended)")
                assert jvm.read_line() is None
    assert [(run["jvm"]["main"], run["jvm"]["pid"] == 500, bool(run["ending"]))
            for run in runs_in(tmp_path / "all")] == \
        [("Growing", True, True), ("Names", True, True), ("Idle", False, False)]
    assert {path.name for path in (tmp_path / "named").iterdir()} == {"Growing", "token"}


@pytest.mark.parametrize("arguments, status, words", [
    ("--budget 0", 2, "--budget cannot be"),
    ("--heap-threshold 101", 2, "--heap-threshold cannot be"),
    ("--listen example:80", 2, "--listen cannot be"),
    ("--listen 127.0.0.1:70000", 2, "--listen cannot be"),
    ("--dir /dev/null/store", 1, "cannot keep a store in /dev/null/store"),
    ("1", 1, "JVM"),
])
def test_what_cannot_be_done(arguments, status, words, tmp_path):
    with Host() as host:
        result = lull("watch", "--dir", tmp_path, "--listen", "off", *arguments.split(),
                      wrapper=host.enter)
    [line] = result.stderr.splitlines()
    assert result.returncode == status and words in line
