"""Verdicts at the default budget, which take minutes. `make test-verdicts` runs these."""

import time

import pairs
import pytest
from harness import Jvm
from tomcat import Tomcat
from watching import Watch

SESSIONS_A_SECOND = 10


def suspects_in(log):
    return [line.partition("leak suspect: ")[2] for line in log.splitlines()
            if "leak suspect: " in line]


def each_second(minutes, step):
    began = time.monotonic()
    for second in range(minutes * 60):
        time.sleep(max(began + second - time.monotonic(), 0))
        step()


def test_a_clean_tomcat_has_no_suspect(tmp_path):
    with Tomcat(pairs.ANY, store=True) as tomcat, Watch(tmp_path, tomcat.pid) as watch:
        def serve():
            tomcat.shop(SESSIONS_A_SECOND)
            tomcat.ask("expire /store")

        each_second(20, serve)
        assert suspects_in(watch.finish()) == []
    assert watch.runs()[0]["verdict"] == "healthy"


def test_a_bounded_churning_cache_has_no_suspect(tmp_path):
    with Jvm(pairs.ANY, "Growing") as jvm, Watch(tmp_path, jvm.pid) as watch:
        jvm.ask("cache 5000")
        time.sleep(20 * 60)
        assert suspects_in(watch.finish()) == []
    assert watch.runs()[0]["verdict"] == "healthy"


def test_tomcats_sessions_are_its_one_suspect(tmp_path):
    with Tomcat(pairs.ANY, store=True) as tomcat, Watch(tmp_path, tomcat.pid) as watch:
        each_second(8, lambda: tomcat.shop(SESSIONS_A_SECOND))
        [line] = suspects_in(watch.finish())
    [suspect] = watch.runs()[0]["suspects"]
    assert line.startswith("ManagerBase.sessions: ") and suspect["name"] == "ManagerBase.sessions"
    assert suspect["entries_per_hour"] == pytest.approx(3600 * SESSIONS_A_SECOND, rel=0.02)


@pytest.mark.parametrize("command, name", [("leak-deflaters", "static Growing.DEFLATERS"),
                                           ("leak-threads", "thread pool-*-thread-*")])
def test_a_native_leak_is_named_within_a_minute(command, name, tmp_path):
    with Jvm(pairs.ANY, "Growing") as jvm, Watch(tmp_path, jvm.pid) as watch:
        jvm.ask(f"{command} 20")
        time.sleep(60)
        [line] = suspects_in(watch.finish())
    assert line.startswith(f"{name}: ")
