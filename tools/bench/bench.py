"""Measures lull against the JDK's own tools, in alternating runs on one JVM."""

import argparse
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Optional

import jdks
from programs import LULL, JavaProgram, running

CORES = len(os.sched_getaffinity(0))


@dataclass(frozen=True)
class Workload:
    name: str
    shape: str  # Workload.java's first argument
    heap_bytes_per_object: int


@dataclass(frozen=True)
class Contender:
    name: str
    command: str  # with {lull}, {jcmd}, {pid} and {cores}
    versus: Optional[str] = None  # the contender that its ratios are to
    histogram: bool = True  # it prints one, which must be right for the run to count


WORKLOADS = [
    Workload("small objects", "small", heap_bytes_per_object=80),
    Workload("small objects with shuffled references", "shuffled", heap_bytes_per_object=80),
]
COLLECTORS = {"G1": "-XX:+UseG1GC", "ZGC": "-XX:+UseZGC"}
CONTENDERS = [
    Contender("lull capture", "{lull} capture {pid} --format histo"),
    Contender("jcmd GC.class_histogram -all",
              "{jcmd} {pid} GC.class_histogram -all -parallel={cores}", versus="lull capture"),
    Contender("lull capture --live", "{lull} capture {pid} --live --format histo"),
    Contender("jcmd GC.class_histogram",
              "{jcmd} {pid} GC.class_histogram -parallel={cores}", versus="lull capture --live"),
    Contender("lull capture --sample 1", "{lull} capture {pid} --sample 1", histogram=False),
    Contender("nothing, for a second", "sleep 1", histogram=False),
]


class Cost(NamedTuple):
    wall_ms: float
    cpu_ms: float  # the tool's and the JVM's, since jcmd has the JVM do its work
    peak_mb: float  # the tool's own
    stall_ms: float


HEADINGS = ["Wall, ms", "CPU, ms", "Peak memory, MB", "Longest stall, ms"]


def cpu_ms_of(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) * 1000 / os.sysconf("SC_CLK_TCK")


def measure(contender: Contender, jvm: JavaProgram) -> Cost:
    command = [word.format(lull=LULL, jcmd=jdks.newest() / "bin/jcmd", pid=jvm.pid, cores=CORES)
               for word in contender.command.split()]
    with tempfile.TemporaryFile("w+") as output, tempfile.NamedTemporaryFile("r") as usage:
        jvm.ask("stall")
        jvm_cpu_ms, began = cpu_ms_of(jvm.pid), time.perf_counter()
        # Through time(1), since a child of this process would start out with its peak memory.
        subprocess.run(["time", "--format", "%U %S %M", "--output", usage.name, *command],
                       stdout=output, check=True)
        wall_ms = (time.perf_counter() - began) * 1000
        jvm_cpu_ms = cpu_ms_of(jvm.pid) - jvm_cpu_ms
        time.sleep(0.3)  # lull's probes are removed after it has returned: that can stall too
        stall_ms = int(jvm.ask("stall")) / 1e6
        user_s, system_s, peak_kb = map(float, usage.read().split())

        output.seek(0)
        row = rf"^ *\d+: +{jvm.ask('orders')} +\d+ +Workload\$Order\b"
        if contender.histogram and not re.search(row, output.read(), re.MULTILINE):
            sys.exit(f"{contender.name} did not count the orders correctly")
    return Cost(wall_ms, (user_s + system_s) * 1000 + jvm_cpu_ms, peak_kb / 1024, stall_ms)


def medians(jvm: JavaProgram, runs: int) -> dict[str, Cost]:
    """The first round only warms up."""
    rounds = [[measure(contender, jvm) for contender in CONTENDERS] for _ in range(1 + runs)][1:]
    return {contender.name: Cost._make(map(statistics.median, zip(*costs)))
            for contender, costs in zip(CONTENDERS, zip(*rounds))}


def print_table(costs: dict[str, Cost]) -> None:
    rows = [["", *HEADINGS]]
    for contender in CONTENDERS:
        own = costs[contender.name]
        cells = [f"{value:.1f}" if value < 10 else f"{value:.0f}" for value in own]
        if contender.versus:
            cells = [f"{cell} ({value / other:.1f}x)" if other else cell
                     for cell, value, other in zip(cells, own, costs[contender.versus])]
        rows.append([contender.name, *cells])
    widths = [max(map(len, column)) for column in zip(*rows)]
    rows.insert(1, ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])])
    for name, *cells in rows:
        print("|", " | ".join([name.ljust(widths[0]), *map(str.rjust, cells, widths[1:])]), "|")


def describe_machine() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return (f"JDK {max(jdks.find())}, Linux {os.uname().release}, "
            f"{CORES} cores of {model[1] if model else os.uname().machine}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--objects", type=int, default=30_000_000)
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--collector", choices=COLLECTORS, action="append")
    parser.add_argument("--shape", choices=[each.shape for each in WORKLOADS], action="append")
    options = parser.parse_args()

    print(f"{describe_machine()}. Medians of {options.runs} runs; ratios are to lull.")
    for workload in WORKLOADS:
        if options.shape and workload.shape not in options.shape:
            continue
        heap_mb = 64 + (options.objects * workload.heap_bytes_per_object >> 20)
        for collector in options.collector or COLLECTORS:
            with running(Path(__file__).with_name("Workload.java"),
                         [COLLECTORS[collector], f"-Xms{heap_mb}m", f"-Xmx{heap_mb}m"],
                         [workload.shape, str(options.objects)]) as jvm:
                print(f"\n{collector}, {options.objects:,} {workload.name} "
                      f"in {int(jvm.ask('used')) >> 20:,} MB\n", flush=True)
                print_table(medians(jvm, options.runs))


if __name__ == "__main__":
    main()
