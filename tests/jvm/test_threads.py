"""`lull threads` shows what jcmd Thread.print does, with no safepoint."""

import contextlib
import http.client
import re
from pathlib import Path

import pairs
import pytest
from harness import Jvm, capture, hindered, lull, wait_until
from pairs import named, on
from stacks import COMPILERS, methods, parse, printed, threads_of

JDKS = [pair for pair in pairs.PAIRS if pair.collector == "G1"]
TOMCAT_9 = [Path(f"/usr/share/java/tomcat9-{part}.jar") for part in (
    "annotations-api", "api", "catalina", "coyote", "jaspic-api", "jni", "juli", "servlet-api",
    "util", "util-scan")]
BLOCKED_REQUESTS = 3


def assert_equals_jcmd(jvm, pattern, count):
    """jcmd goes first, since on JDK 8 it gives lambdas their names."""
    theirs, ours = parse(jvm.jcmd("Thread.print")), parse(printed(jvm))
    names = [name for name in theirs if re.fullmatch(pattern, name)]
    assert len(names) >= count
    assert {name: ours[name] for name in names} == {name: theirs[name] for name in names}
    return ours


@pytest.mark.parametrize("compiler", ["interpreted", "c2"])
@pairs.on_half(JDKS)
def test_blocked_threads_of_tomcat_equal_jcmds(pair, compiler):
    def connect():
        return http.client.HTTPConnection("127.0.0.1", port)

    def blocked():
        return sum(thread["state"] == "BLOCKED" for thread in threads_of(jvm).values())

    with Jvm(pair, "EmbeddedTomcat", jars=TOMCAT_9, flags=COMPILERS[compiler]) as jvm, \
            contextlib.ExitStack() as connections:
        port = int(jvm.ask("port"))
        with contextlib.closing(connect()) as connection:
            for _ in range(600 if compiler == "c2" else 1):
                connection.request("GET", "/")
                assert connection.getresponse().read() == b"done"
        jvm.ask("hold")
        for _ in range(1 + BLOCKED_REQUESTS):
            connections.enter_context(contextlib.closing(connect())).request("GET", "/")
        wait_until(lambda: blocked() == BLOCKED_REQUESTS, "the requests to block", 0.05)
        # The poller and the timers wake by themselves.
        ours = assert_equals_jcmd(jvm, r"http-.*-(exec-\d+|Acceptor)|Finalizer|main", 13)
    assert sum("Slow.doGet" in " ".join(lines) for lines in ours.values()) == 1 + BLOCKED_REQUESTS


@pytest.mark.parametrize("pair, compiler", [
    *((pair, compiler) for pair in JDKS for compiler in ("c1", "c2")),
    *((named(name), "c2") for name in ("ZGC-17", "ZGC-25", "Shenandoah-21", "Serial-11"))], ids=str)
def test_locks_inlined_and_deoptimized_frames_equal_jcmds(pair, compiler):
    with Jvm(pair, "Stacks", flags=COMPILERS[compiler]) as jvm:
        for command in ("export 10", "wait", "deadlock"):
            jvm.ask(command)
        for command in ("ping", "deoptimize"):
            jvm.ask(command)
            assert_equals_jcmd(jvm, "exporter|waiter|takes-.*", 4)
        threads, text = threads_of(jvm), printed(jvm)
    first, second = threads["takes-first"], threads["takes-second"]
    assert (first["blocked_by"], second["blocked_by"]) == (second["id"], first["id"])
    assert [name for name in threads if threads[name]["deadlocked"]] == [
        "takes-second", "takes-first"]
    assert re.search(r'to lock <\w+> \(a Stacks\$Account\)\n\t  held by "takes-first"', text)
    assert text.endswith("Found 1 deadlock.\n")


@pytest.mark.parametrize("compiler", ["interpreted", "c2"])
@on(JDKS)
def test_a_thread_in_a_hot_loop_is_shown_in_that_method(pair, compiler):
    with Jvm(pair, "Stacks", flags=COMPILERS[compiler]) as jvm:
        jvm.ask("spin")
        wait_until(lambda: "Stacks.spin" in lull("threads", jvm.pid).stdout, "the loop to begin")
        for _ in range(3):
            spinner = threads_of(jvm)["spinner"]
            assert (spinner["state"], spinner["ending"]) == ("RUNNABLE", None)
            assert [methods(spinner)[i] for i in (0, -1)] == ["Stacks.spin", "java.lang.Thread.run"]


def test_a_running_thread_that_cannot_be_sampled_says_so():
    with Jvm(pairs.ANY, "Stacks") as jvm:
        jvm.ask("spin")
        wait_until(lambda: "Stacks.spin" in lull("threads", jvm.pid).stdout, "the loop to begin")
        result = lull("threads", jvm.pid, wrapper=hindered(refuse_perf=1))
    assert "\t(running: " in result.stdout and "CAP_PERFMON" in result.stderr


@on([named(name) for name in ("G1-21", "G1-25", "ZGC-25", "Serial-21")])
def test_a_virtual_thread_has_the_frames_that_are_still_in_the_heap(pair):
    with Jvm(pair, "Stacks") as jvm:
        jvm.ask("virtual 200")
        for command in ("ping", "gc"):
            jvm.ask(command)
            [carrier] = [thread for thread in threads_of(jvm).values() if thread["virtual_frames"]]
            own = methods(carrier)[:carrier["virtual_frames"]]
            assert own[:202] == ["Stacks.spin"] + ["Stacks.descend"] * 201
            assert methods(carrier)[len(own)] == "jdk.internal.vm.Continuation.run"
            assert methods(carrier)[-1] == "java.util.concurrent.ForkJoinWorkerThread.run"


@on([named(name) for name in ("Parallel-8", "G1-21", "ZGC-25")])
def test_stacks_are_whole_while_collections_run(pair):
    with Jvm(pair, "Stacks", flags=["-Xmn8m"]) as jvm:
        for command in ("idle 200", "deadlock", "churn"):
            jvm.ask(command)
        before = len(jvm.collections())
        for _ in range(5):
            threads = threads_of(jvm)
            assert {methods(threads[f"idle-{i}"])[2] for i in range(1, 201)} == {"Stacks.stay"}
            assert threads["takes-first"]["deadlocked"]
        assert len(jvm.collections()) > before


def test_groups_collapsed_stacks_deep_stacks_and_odd_names():
    with Jvm(pairs.ANY, "Stacks") as jvm:
        for command in ("idle 50", "dive 20000", 'name a"b;c\\n\x1b[2J'):
            jvm.ask(command)
        text, groups, collapsed = (printed(jvm, *options)
                                   for options in ([], ["--group"], ["--format", "collapsed"]))
        assert lull("threads", jvm.pid, "--group", "--json").returncode == 2
    assert re.search(r'\n\n50 threads: "idle-50", "idle-49", "idle-48" and 47 more\n', groups)
    assert re.search(r"^idle-\*;java.lang.Thread.run;.*;Stacks.stay;.*park 50$", collapsed, re.M)
    assert len(parse(text)["diver"]) > 16000 and "(the stack is too deep" in text
    assert r'"a\u0022b;c\u000a\u001b[2J" #' in text and "\x1b" not in groups + collapsed


@on([named("ZGC-25")])
def test_a_new_object_is_not_taken_for_the_one_that_zgc_moved_from_its_address(pair):
    with Jvm(pair, "Recycled", 200) as jvm:
        assert_equals_jcmd(jvm, "holder .*", 200)
        threads = capture(jvm, "--values")["threads"]
    for thread in [each for each in threads if "holder" in each["name"]][:5]:
        assert {value["value"] for frame in thread["frames"]
                for value in frame.get("values", [])} == {thread["name"]}
