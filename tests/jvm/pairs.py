"""The JDK and collector pairs that the tests run on: those of the table in docs/support.md."""

import os
import zlib
from dataclasses import dataclass
from pathlib import Path

import jdks
import pytest

SUPPORT = Path(__file__).resolve().parents[2] / "docs" / "support.md"
TAKES_ALL = any(map(os.environ.get, ("LULL_ALL_PAIRS", "LULL_SHORT_TERM", "LULL_STRESS")))


@dataclass(frozen=True)
class Pair:
    collector: str  # as lull names it
    jdk: int
    flags: tuple  # a second one selects the mode that is not the default
    generational: bool
    clocks: tuple
    stripped: str  # what a capture is without symbols: exact, approximate or refused

    def __str__(self):
        mode = "-gen" if self.generational else "-single"
        return f"{self.collector}-{self.jdk}" + mode * (len(self.flags) > 1)


def _read_table():
    table = SUPPORT.read_text().partition("\n| Collector |")[2].partition("\n\n")[0]
    for row in table.splitlines()[2:]:
        collector, releases, flags, generations, clocks, stripped = row.strip("| ").split(" | ")
        for jdk in releases.split(", "):
            yield Pair(collector, int(jdk), tuple(flags.strip("`").split()), generations == "2",
                       tuple(clocks.split(", ")), stripped)


PAIRS = [pair for pair in _read_table() if pair.jdk in jdks.VERSIONS]
COLLECTING = [pair for pair in PAIRS if pair.collector != "Epsilon"]
ZGC = [pair for pair in PAIRS if pair.collector == "ZGC"]


def named(name):
    """The pair that prints as `name`, such as "G1-17"."""
    return {str(pair): pair for pair in PAIRS}[name]


# For tests in which the pair does not matter. Debian's own JDK can run it.
ANY = named("G1-17")


def on(pairs):
    """Runs a test once for each of the pairs, as its argument `pair`."""
    return pytest.mark.parametrize("pair", pairs, ids=str)


def half(cases, test):
    """For a slow test: every other case, unless all are asked for. Its name picks the half."""
    return cases if TAKES_ALL else cases[zlib.crc32(test.__name__.encode()) % 2::2]


def on_half(pairs):
    return lambda test: on(half(pairs, test))(test)
