"""A JVM whose cgroup is near its memory limit is not pushed over it."""

from stress import COMMANDS, FULL, Run, on, stormy

MIB = 1 << 20
# The kernel copies each page of code that gets a breakpoint, and charges the JVM for the copy.
MOST_ADDED = MIB
# It neither compiles nor collects unasked, so its charge stands still.
STILL = ["-Xint", "-Xms256m", "-XX:+IgnoreUnrecognizedVMOptions", "-XX:-ZProactive",
         "-XX:ShenandoahLearningSteps=0"]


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
