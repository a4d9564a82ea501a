"""A JVM whose cgroup is near its memory limit is not pushed over it."""

import os
import re
from pathlib import Path

import pytest
from harness import wait_until
from stress import COMMANDS, FULL, Run, on, stormy

MIB = 1 << 20
# The kernel copies each page of code that gets a breakpoint, and charges the JVM for the copy.
MOST_ADDED = MIB
# It neither compiles nor collects unasked, so its charge stands still.
STILL = ["-Xint", "-Xms256m", "-XX:+IgnoreUnrecognizedVMOptions", "-XX:-ZProactive",
         "-XX:ShenandoahLearningSteps=0"]


class Group:
    """A new memory cgroup without swap, in either version."""

    def __init__(self):
        own = re.search(r":memory:/(.*)", Path("/proc/self/cgroup").read_text())
        self.v1 = bool(own)
        # In version 2 a group that has processes, as the test's has, cannot hand memory down.
        parent = Path("/sys/fs/cgroup", *(["memory", own[1]] if own else []))
        self.folder = parent / f"lull-test-{os.getpid()}"
        self.folder.mkdir()
        self.enter = ["sh", "-c", 'echo 0 > "$0" && exec "$@"', self.folder / "cgroup.procs"]
        if (swap := self._file("swappiness", "swap.max")).exists():
            swap.write_text("0")

    def _file(self, in_v1, in_v2):
        return self.folder / f"memory.{in_v1 if self.v1 else in_v2}"

    def charge(self):
        return int(self._file("usage_in_bytes", "current").read_text())

    def leave_room(self, room):
        self._file("limit_in_bytes", "max").write_text(str(self.charge() + room))

    def kills(self):
        return int(re.search(r"oom_kill (\d+)", self._file("oom_control", "events").read_text())[1])


@pytest.fixture
def group():
    made = Group()
    yield made
    wait_until(lambda: not (made.folder / "cgroup.procs").read_text(), "the group to empty")
    made.folder.rmdir()


def settled(pair, group):
    """Most of its heap is committed but untouched, which a careless read would make resident."""
    jvm = stormy(pair, STILL, heap="512m", wrapper=group.enter)
    jvm.ask("gc")
    jvm.ask("allocate 4")
    jvm.ask("known")
    return jvm


@on("ZGC-25", "G1-21 Shenandoah-21 Parallel-8 ZGC-17 CMS-8")
def test_reading_from_outside_adds_next_to_nothing(pair, group):
    with settled(pair, group) as jvm:
        before = group.charge()
        group.leave_room(2 * MOST_ADDED)
        for clock in pair.clocks[:1 + FULL]:
            for command in COMMANDS:
                with Run(jvm, command, clock, time=None if command == "events" else "1m") as run:
                    assert set(run.verdicts()) == {"right"}
        after = group.charge()
        print(f"{pair}: charged {before >> 10} KiB before, {(after - before) >> 10:+} KiB after")
        assert after - before < MOST_ADDED and not group.kills()
        assert int(jvm.ask("known")) == jvm.known


@on("G1-21", "ZGC-25")
def test_in_the_same_cgroup_lull_gives_way(pair, group):
    with settled(pair, group) as jvm:
        for room in (64, 40, 32, 26, 12, 4) if FULL else (26, 4):
            ends = []
            for command in COMMANDS:
                group.leave_room(room * MIB)
                with Run(jvm, command, wrapper=group.enter) as run:
                    ends += run.verdicts("of memory")
                assert not group.kills(), command
            print(f"{pair} with {room} MiB of room:", *ends)
            assert (set(ends) == {"error"}) == (room < 24)
        assert int(jvm.ask("known")) == jvm.known
