"""Runs commands in turn against one JVM, and prints what each cost."""

import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Optional

from programs import LULL, JavaProgram

CORES = len(os.sched_getaffinity(0))
FLOOR = Path(LULL).with_name("floor")


@dataclass(frozen=True)
class Contender:
    name: str
    command: str  # with {lull}, {floor}, {jdk}, {pid}, {cores} and {file}
    versus: Optional["Contender"] = None  # whose time its own is divided by
    histogram: bool = True  # it prints one, which must be right for the run to count


class Cost(NamedTuple):
    wall_ms: float
    cpu_ms: float  # the tool's and the JVM's, since jcmd has the JVM do its work
    peak_mb: float  # the tool's own
    stall_ms: float


def cpu_ms_of(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) * 1000 / os.sysconf("SC_CLK_TCK")


def used_ranges(jvm: JavaProgram) -> str:
    regions = json.loads(subprocess.check_output(
        [LULL, "capture", str(jvm.pid), "--sample", "0.1", "--format", "json"]))["regions"]
    return "".join(f"{region['start']} {region['top']}\n" for region in regions)


def measure(contender: Contender, jvm: JavaProgram) -> Cost:
    ranges = used_ranges(jvm) if "{floor}" in contender.command else ""
    # /var/tmp, since /tmp may be in memory.
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        output, usage, dump = (Path(folder, name) for name in ("output", "usage", "heap.hprof"))
        command = [word.format(lull=LULL, floor=FLOOR, jdk=jvm.home / "bin", pid=jvm.pid,
                               cores=CORES, file=dump) for word in contender.command.split()]
        time.sleep(0.1)  # for the removal of the last probes
        jvm.ask("stall")
        jvm_cpu_ms, began = cpu_ms_of(jvm.pid), time.perf_counter()
        # Through time(1), since a child of this process would start out with its peak memory.
        with output.open("w") as sink:
            run = subprocess.run(["time", "--format", "%U %S %M", "--output", usage, *command],
                                 input=ranges, text=True, stdout=sink, stderr=subprocess.PIPE)
        wall_ms = (time.perf_counter() - began) * 1000
        jvm_cpu_ms = cpu_ms_of(jvm.pid) - jvm_cpu_ms
        if run.returncode:
            sys.exit(f"{contender.name} failed: {run.stderr}")
        time.sleep(0.2)  # lull's probes are removed after it has returned: that can stall too
        stall_ms = int(jvm.ask("stall")) / 1e6
        user_s, system_s, peak_kb = map(float, usage.read_text().split())

        row = rf"^ *\d+:\s+{jvm.ask('orders')}\s+\d+\s+Workload\$Order\b"
        if contender.histogram and not re.search(row, output.read_text(), re.MULTILINE):
            sys.exit(f"{contender.name} did not count the orders correctly")
        if "{file}" in contender.command and dump.stat().st_size < 24 * int(jvm.ask("orders")):
            sys.exit(f"{contender.name} wrote too little")
    return Cost(wall_ms, (user_s + system_s) * 1000 + jvm_cpu_ms, peak_kb / 1024, stall_ms)


def medians(contenders: Sequence[Contender], jvm: JavaProgram, runs: int) -> dict[Contender, Cost]:
    rounds = [[measure(contender, jvm) for contender in contenders] for _ in range(runs)]
    return {contender: Cost._make(map(statistics.median, zip(*costs)))
            for contender, costs in zip(contenders, zip(*rounds))}


def contest(title: str, contenders: Sequence[Contender], jvm: JavaProgram,
            runs: int) -> dict[Contender, Cost]:
    print(f"\n{title}: {int(jvm.ask('used')) >> 20:,} MB in use\n", flush=True)
    costs = medians(contenders, jvm, runs)
    print("| | Wall, ms | Against lull | CPU, ms | Peak memory, MB | Longest stall, ms |")
    print("|---|---:|---:|---:|---:|---:|")
    for contender, cost in costs.items():
        wall, *rest = (f"{value:.1f}" if value < 10 else f"{value:,.0f}" for value in cost)
        ratio = f"{cost.wall_ms / costs[contender.versus].wall_ms:.2f}x" if contender.versus else ""
        print("|", " | ".join([contender.name, wall, ratio, *rest]), "|", flush=True)
    return costs
