"""The JDK and collector pairs that the tests run on."""

from dataclasses import dataclass

import pytest

COLLECTOR_FLAGS = {
    "Serial": ["-XX:+UseSerialGC"],
    "Parallel": ["-XX:+UseParallelGC"],
    "CMS": ["-XX:+UseConcMarkSweepGC"],
    "G1": ["-XX:+UseG1GC"],
    "Shenandoah": ["-XX:+UseShenandoahGC"],
    "ZGC": ["-XX:+UseZGC"],
    "Epsilon": ["-XX:+UseEpsilonGC"],
}


@dataclass(frozen=True)
class Pair:
    collector: str  # as lull names it
    jdk: int
    clocks: tuple  # those that lull supports here; a pair with none is not run
    generational: bool = True
    mode_flag: str = ""  # selects the generational mode where that is not the default

    @property
    def flags(self):
        return COLLECTOR_FLAGS[self.collector] + self.mode_flag.split()

    def __str__(self):
        return f"{self.collector}-{self.jdk}" + ("-gen" if self.mode_flag else "")


OFF = ()
UPROBE = ("uprobe",)
BOTH = ("uprobe", "poll")

TABLE = [
    Pair("Serial", 8, BOTH),
    Pair("Serial", 11, BOTH),
    Pair("Serial", 17, BOTH),
    Pair("Serial", 21, BOTH),
    Pair("Serial", 25, BOTH),
    Pair("Parallel", 8, BOTH),
    Pair("Parallel", 11, BOTH),
    Pair("Parallel", 17, BOTH),
    Pair("Parallel", 21, BOTH),
    Pair("Parallel", 25, BOTH),
    Pair("CMS", 8, BOTH),
    Pair("CMS", 11, BOTH),
    Pair("G1", 8, BOTH),
    Pair("G1", 11, BOTH),
    Pair("G1", 17, BOTH),
    Pair("G1", 21, BOTH),
    Pair("G1", 25, BOTH),
    Pair("Shenandoah", 17, BOTH, generational=False),
    Pair("Shenandoah", 21, BOTH, generational=False),
    Pair("Shenandoah", 25, BOTH, generational=False),
    Pair("Shenandoah", 25, BOTH, mode_flag="-XX:ShenandoahGCMode=generational"),
    Pair("ZGC", 11, BOTH, generational=False),
    Pair("ZGC", 17, BOTH, generational=False),
    Pair("ZGC", 21, BOTH, generational=False),
    Pair("ZGC", 21, BOTH, mode_flag="-XX:+ZGenerational"),
    Pair("ZGC", 25, BOTH),
    Pair("Epsilon", 11, BOTH, generational=False),
    Pair("Epsilon", 17, BOTH, generational=False),
    Pair("Epsilon", 21, BOTH, generational=False),
    Pair("Epsilon", 25, BOTH, generational=False),
]

PAIRS = [pair for pair in TABLE if pair.clocks]
COLLECTING = [pair for pair in PAIRS if pair.collector != "Epsilon"]
ZGC = [pair for pair in PAIRS if pair.collector == "ZGC"]


def named(name):
    """The pair that prints as `name`, such as "G1-17"."""
    return {str(pair): pair for pair in TABLE}[name]


# For tests in which the pair does not matter. Debian's own JDK can run it.
ANY = named("G1-17")


def on(pairs):
    """Runs a test once for each of the pairs, as its argument `pair`."""
    return pytest.mark.parametrize("pair", pairs, ids=str)
