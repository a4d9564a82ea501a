"""Measures what the probes of a scan add to a collection, by the JVM's own log."""

import contextlib
import re
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from typing import IO

from programs import LULL, JavaProgram, running
from watch import SERVICE, print_row

PAIRS = 12
RUN_S = 1.5


@contextlib.contextmanager
def probed(jvm: JavaProgram) -> Iterator[None]:
    """`lull events` sets every probe that a scan does, and leaves the cores to the collector."""
    with tempfile.NamedTemporaryFile("r") as events, subprocess.Popen(
            f"exec {LULL} events {jvm.pid} --clock uprobe --format json >{events.name}",
            shell=True) as lull:
        while not events.readline() and lull.poll() is None:
            time.sleep(0.01)
        yield
        lull.terminate()
    if lull.returncode:
        raise subprocess.CalledProcessError(lull.returncode, lull.args)


def median_us(log: IO[str]) -> float:
    """Of the young collections of one run, each from its first line to its last."""
    time.sleep(0.1)
    log.read()
    time.sleep(RUN_S)
    times: dict[str, list[int]] = {}
    for at, number in re.findall(r"\[(\d+)ns\] (GC\(\d+\)) (?:Pause Young|Minor Collection)",
                                 log.read()):
        times.setdefault(number, []).append(int(at))
    return statistics.median(each[1] - each[0] for each in times.values() if len(each) == 2) / 1000


def main() -> None:
    print(f"\nYoung collections with a scan's probes: means of {PAIRS} runs ± their standard "
          "deviation, and the mean change ± its standard error.\n")
    print("| | Without lull | With lull | Change |\n|---|---:|---:|---:|")
    for collector in "G1", "Parallel", "Z":
        with tempfile.NamedTemporaryFile("r") as log, running(
                SERVICE, [f"-XX:+Use{collector}GC", "-Xms1g", "-Xmx1g", "-XX:+AlwaysPreTouch",
                          "-XX:ZCollectionIntervalMinor=0.1" if collector == "Z" else "-Xmn64m",
                          f"-Xlog:gc,gc+start:file={log.name}:uptimenanos:filecount=0"],
                ["1", "300000", "0"]) as jvm:
            results: tuple[list[float], list[float]] = [], []
            median_us(log)
            for run in range(2 * PAIRS):
                with_lull = run % 4 in (1, 2)
                with probed(jvm) if with_lull else contextlib.nullcontext():
                    results[with_lull].append(median_us(log))
            print_row(f"median {collector} {'cycle' if collector == 'Z' else 'pause'}, µs",
                      *results, True)
