"""What the mending must find, and what it must not bring back. See also test_stress_changing.py."""

import json
import re
import zipfile

import dumps
import gclog
import pairs
import pytest
from changing import ITEMS, changing, read_dump, read_live
from harness import Jvm, capture, counts, hindered, library, lull, wait_until
from pairs import on
from paths import instances_by_root

THREE = [pairs.named(name) for name in ("G1-21", "Parallel-8", "ZGC-21-gen")]


@on(THREE)
def test_what_is_dead_stays_unreached_and_is_named(pair, tmp_path):
    def capture_while_it_is_in_the_heap():
        """ZGC starts major cycles of its own, and one of those would collect the list."""
        jvm.ask(f"doom {2 * ITEMS}")
        jvm.ask("drop")
        lull("capture", jvm.pid, "--live", "-o", tmp_path / "heap.json")
        assert "Changing$Dead" not in counts(json.loads((tmp_path / "heap.json").read_text()))
        majors = [cycle for cycle in gclog.zgc_cycles(jvm.log()) if "Major" in cycle]
        return not majors or "System.gc" in majors[-1]

    with changing(pair, "statics") as jvm:
        wait_until(capture_while_it_is_in_the_heap, "a capture with no major cycle before it")
        assert read_dump(jvm, tmp_path / "heap.hprof", "Changing$Dead").share == 0
    document = json.loads((tmp_path / "heap.json").read_text())
    assert document["unreached"][0]["main_instances"] == 2 * ITEMS
    for view in "owner", "class", "path":
        screen = lull("report", tmp_path / "heap.json", "--by", view).stdout
        assert re.search(r"dead, or missed:? +400,000 Changing\$Dead", screen), screen


@on(THREE)
def test_a_call_that_has_returned_keeps_nothing_in_a_thread_that_runs_now_and_then(pair, tmp_path):
    with changing(pair, "statics") as jvm:
        jvm.ask("doom 1000")
        jvm.ask(f"leave-on-stack {library('jni_global', 'libjni_global.so')}")
        jvm.ask("drop")
        for _ in range(4):
            assert "Changing$Dead" not in counts(capture(jvm, "--live"))
            assert read_dump(jvm, tmp_path / "heap.hprof", "Changing$Dead").share == 0


@pytest.mark.parametrize("way", ["still", "evicting-cache"])
def test_a_dump_tells_of_replaced_objects_only_if_there_are_many(way, tmp_path):
    with changing(pairs.named("Parallel-21"), way) as jvm:
        result = lull("dump", jvm.pid, "-o", tmp_path / "heap.hprof")
    is_in_file = "lull/DumpWithReplacedObjects" in dumps.count_reached(tmp_path / "heap.hprof")
    assert is_in_file == ("may look larger" in result.stderr) == (way != "still"), result.stderr


@on(THREE)
def test_what_only_a_register_holds(pair, tmp_path):
    with changing(pair, "register") as jvm:
        assert counts(capture(jvm, "--live"))["Changing$Item"].instances >= ITEMS
        assert read_dump(jvm, tmp_path / "heap.hprof").share >= 1


@on(THREE)
def test_what_only_a_jni_local_holds(pair):
    with changing(pair, "still") as jvm:
        jvm.ask("doom 1000")
        jvm.ask(f"hand-to-native {library('jni_global', 'libjni_global.so')}")
        jvm.ask("drop")
        assert instances_by_root(capture(jvm, "--live"), "Changing$Dead") == {"thread native": 1000}


def test_what_only_the_far_end_of_a_deep_virtual_stack_holds(tmp_path):
    with changing(pairs.named("Parallel-21"), "still", ["-Xint", "-Xss4m"]) as jvm:
        for command in ("doom 1000", "hand-to-virtual 6000", "drop", "gc"):
            jvm.ask(command)
        found = counts(capture(jvm, "--live"))
        dumps.dump(jvm, tmp_path / "heap.hprof")
    assert found["jdk.internal.vm.StackChunk"].bytes > 300_000
    assert found["Changing$Dead"].instances == 1000
    assert dumps.count_reached(tmp_path / "heap.hprof")["Changing$Dead"] == 1000


@pytest.mark.alone
def test_a_collection_that_waits_for_its_safepoint_casts_no_doubt():
    with Jvm(pairs.named("Parallel-21"), "SlowSafepoint", heap="64m") as jvm:
        jvm.ask("stall")
        before = len(jvm.collections())
        wait_until(lambda: capture(jvm, "--timeout", 4) and len(jvm.collections()) > before,
                   "a collection")


def test_threads_whose_registers_cannot_be_seen_are_counted(tmp_path):
    """The thread is seen all the same if lull reads it as it waits for a collection."""
    def is_marked(reading):
        names_it = reading.is_marked and "1 running thread" in str(reading.text)
        assert names_it or reading.share >= 1, reading
        return names_it

    without_perf = hindered(refuse_perf=1)
    with changing(pairs.ANY, "register") as jvm:
        # From outside, a dead list looks the same as one that only a register holds.
        jvm.ask(f"doom {2 * ITEMS}")
        jvm.ask("drop")
        wait_until(lambda: is_marked(read_live(jvm, wrapper=without_perf)), "a marked capture")
        wait_until(lambda: is_marked(read_dump(jvm, tmp_path / "heap.hprof", wrapper=without_perf)),
                   "a marked dump")


@on([pairs.named(name) for name in ("G1-11", "Serial-21")])
def test_a_class_that_an_agent_has_retransformed_is_dumped_once(pair, tmp_path):
    with zipfile.ZipFile(tmp_path / "agent.jar", "w") as jar:
        jar.writestr("META-INF/MANIFEST.MF",
                     "Premain-Class: Retransformed\nCan-Retransform-Classes: true\n")
    with Jvm(pair, "Retransformed", flags=[f"-javaagent:{tmp_path / 'agent.jar'}"]) as jvm:
        dumps.dump(jvm, tmp_path / "heap.hprof")
    assert dumps.read("open", tmp_path / "heap.hprof")["Retransformed$Subject"] == 3
    assert dumps.read("namesakes", "Retransformed$Subject") == 1


@pytest.mark.alone
@on(THREE)
def test_a_list_that_grows_fast_has_one_holder(pair):
    """lull reads its newest links twice: one by one, and then with all that is new."""
    with Jvm(pair, "Growing", heap="2g", flags=["-Xms2g"]) as jvm:
        jvm.ask("keep 160")
        jvm.ask("leak 64000")
        for _ in range(2):
            owner = capture(jvm, "--live")["owners"][0]
            assert (owner["name"], owner["kind"]) == ("static Growing.leaked", "field")
