"""What is left of a JVM that dies within a second."""

import time

import pytest
from harness import PATIENCE_S, Jvm, lull, wait_until
from pairs import named
from stress import FULL
from watching import Watch, children, status_of

pytestmark = pytest.mark.alone


def names_the_backlog(pair, heap, kind, store, *options):
    with Jvm(pair, "Filling", heap=heap, flags=["-XX:+ExitOnOutOfMemoryError"]) as jvm, \
            Watch(store, jvm.pid, *options) as watch:
        watch.reach(1, "captures_total")
        time.sleep(3 * FULL)  # lull looks at a calm JVM only now and then
        jvm.tell(f"fill {kind}")
        assert jvm.process.wait(PATIENCE_S) == 3
        printed = " ".join(watch.finish(stop=False).split())
    text = " ".join(lull("report", store).stdout.split())
    assert "it ended after an OutOfMemoryError, with status 3." in text
    assert "Too early" not in text and "is full in" not in text
    assert text.partition(" Last of ")[0] in printed
    return "iB static Filling.BACKLOG: " in text.partition("Its last owners")[2][:130]


@pytest.mark.parametrize("name", ["G1-21", *["G1-8", "G1-25", "Parallel-17", "Serial-17"] * FULL])
def test_a_heap_that_fills_in_a_second_is_explained(name, tmp_path):
    runs = 10 if FULL else 2
    named_in = sum(names_the_backlog(named(name), "256m", "small", tmp_path / str(run))
                   for run in range(runs))
    assert named_in >= runs - 1


@pytest.mark.parametrize("name", ["G1-21", *["G1-8", "Parallel-17", "Serial-25", "ZGC-21"] * FULL])
def test_post_mortem_reads_the_heap_as_it_was_at_the_end(name, tmp_path):
    assert names_the_backlog(named(name), "1g", "arrays", tmp_path, "--post-mortem")
    assert "Its last owners, after the end, " in lull("report", tmp_path).stdout


def test_post_mortem_lets_go_of_a_jvm_that_ends_well(tmp_path):
    def holders():
        return [pid for pid in children(watch.pid) if status_of(pid).get("Name") == "lull-hold"]

    with Jvm(named("G1-21"), "Growing") as ends, Jvm(named("G1-21"), "Growing") as stays, \
            Watch(tmp_path, ends.pid, stays.pid, "--post-mortem") as watch:
        watch.reach(2, "captures_total")
        assert len(holders()) == 2
        ends.tell("exit 0")
        watch.wait_for("exited with status 0")
        wait_until(lambda: len(holders()) == 1, "its memory to be released")
        assert watch.metric("triggers_total", trigger="end") == 0
