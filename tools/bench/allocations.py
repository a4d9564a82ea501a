"""Measures what `lull alloc` costs a JVM, beside JFR's sampling of allocations."""

import contextlib
import json
import re
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

from programs import LULL, JavaProgram, running

ALLOCATOR = Path(__file__).with_name("Allocator.java")
ROUNDS = 6
RUN_S = 5.0
SETTLE_S = 0.4
STEPS = "110"  # which leave a thread about 1 GB/s
WAYS = ["nothing", "lull alloc", "lull alloc --live", "JFR"]


@dataclass
class Runs:
    bytes_per_cpu_s: list[float] = field(default_factory=list)
    bytes_per_s: list[float] = field(default_factory=list)
    kernel_percents: list[float] = field(default_factory=list)
    pauses_us: list[float] = field(default_factory=list)
    stated_shares: list[float] = field(default_factory=list)
    stated_pauses_us: list[float] = field(default_factory=list)


@contextlib.contextmanager
def profiled(jvm: JavaProgram, way: str, runs: Runs) -> Iterator[None]:
    if not way.startswith("lull"):
        jvm.ask("jfr on" if way == "JFR" else "")
        yield
        jvm.ask("jfr off" if way == "JFR" else "")
        return
    with subprocess.Popen([LULL, *way.split()[1:], str(jvm.pid), "-d", "1h", "--json"],
                          stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as lull:
        yield
        lull.terminate()
        result = json.loads(lull.communicate()[0])["allocations"]
    runs.stated_shares.append(result["cost_ns"] / result["jvm_cpu_ns"])
    if "live" in result:
        runs.stated_pauses_us.append(result["live"]["longest_pause_added_ns"] / 1000)


def cpu_ticks(jvm: JavaProgram) -> tuple[int, int]:
    """In user space and in the kernel. A trap and its BPF program are the thread's kernel time."""
    fields = Path(f"/proc/{jvm.pid}/stat").read_text().rpartition(")")[2].split()
    return int(fields[11]), int(fields[12])


def kernel_percent_since(jvm: JavaProgram, before: tuple[int, int]) -> float:
    user, kernel = (now - then for now, then in zip(cpu_ticks(jvm), before))
    return 100 * kernel / (user + kernel)


def measure(jvm: JavaProgram, log: IO[str], runs: Runs) -> None:
    time.sleep(SETTLE_S)
    log.read()
    began, (first_bytes, first_ns) = time.monotonic(), map(int, jvm.ask("").split())
    ticks = cpu_ticks(jvm)
    time.sleep(RUN_S)
    runs.kernel_percents.append(kernel_percent_since(jvm, ticks))
    last_bytes, last_ns = map(int, jvm.ask("").split())
    runs.bytes_per_s.append((last_bytes - first_bytes) / (time.monotonic() - began))
    runs.bytes_per_cpu_s.append(1e9 * (last_bytes - first_bytes) / (last_ns - first_ns))
    pauses = re.findall(r"Pause Young.* ([\d.]+)ms", log.read())
    runs.pauses_us.append(1000 * statistics.median(map(float, pauses)))


def change(before: list[float], after: list[float], relative: bool) -> str:
    changes = [100 * (b / a - 1) if relative else b - a for a, b in zip(before, after)]
    error = statistics.stdev(changes) / len(changes) ** 0.5
    return f"{statistics.mean(changes):+.1f} ± {error:.1f}"


def compare(title: str, threads: int, flags: list[str]) -> None:
    all_runs = {way: Runs() for way in WAYS}
    with tempfile.NamedTemporaryFile("r") as log, running(
            ALLOCATOR, ["-XX:+UseG1GC", "-XX:+AlwaysPreTouch", *flags,
                        f"-Xlog:gc:file={log.name}::filecount=0"], [str(threads), STEPS]) as jvm:
        for way in "JFR", "nothing":  # to warm up
            with profiled(jvm, way, Runs()):
                measure(jvm, log, Runs())
        for turn in range(ROUNDS):
            for way in WAYS[::-1 if turn % 2 else 1]:
                with profiled(jvm, way, all_runs[way]):
                    measure(jvm, log, all_runs[way])
    alone = all_runs["nothing"]
    print(f"| {title}: {statistics.mean(alone.bytes_per_s) / 1e9:.1f} GB/s, pauses of "
          f"{statistics.mean(alone.pauses_us):,.0f} µs | | | | | | |")
    for way in WAYS[1:]:
        runs = all_runs[way]
        cells = [way, change(alone.bytes_per_s, runs.bytes_per_s, True),
                 change(alone.bytes_per_cpu_s, runs.bytes_per_cpu_s, True),
                 change(alone.kernel_percents, runs.kernel_percents, False),
                 change(alone.pauses_us, runs.pauses_us, False),
                 f"{max(runs.stated_shares):.2%}" if runs.stated_shares else "",
                 f"{max(runs.stated_pauses_us):.0f}" if runs.stated_pauses_us else ""]
        print(f"| {' | '.join(cells)} |", flush=True)


def trap_cost() -> None:
    """With tiny TLABs and --budget 100, traps take so much time that one can be priced."""
    flags = ["-XX:+UseParallelGC", "-XX:TLABSize=4k", "-XX:-ResizeTLAB", "-Xmx512m"]
    with running(ALLOCATOR, flags, ["1", "0"]) as jvm:
        def cpu_ns_per_byte() -> float:
            time.sleep(SETTLE_S)
            first_bytes, first_ns = map(int, jvm.ask("").split())
            time.sleep(RUN_S)
            last_bytes, last_ns = map(int, jvm.ask("").split())
            return (last_ns - first_ns) / (last_bytes - first_bytes)

        cpu_ns_per_byte()
        alone, runs = cpu_ns_per_byte(), Runs()
        with profiled(jvm, "lull alloc --budget 100", runs):
            ticks = cpu_ticks(jvm)
            probed = cpu_ns_per_byte()
            in_kernel = kernel_percent_since(jvm, ticks)
    print(f"\nWith TLABs of 4 KB and --budget 100, the probes took {1 - alone / probed:.0%} of "
          f"the JVM's CPU time. It was in the kernel for {in_kernel:.0f}%, and lull stated "
          f"{runs.stated_shares[0]:.0%}.")


def main() -> None:
    print(f"\nAllocation profiling on G1: the mean change over {ROUNDS} rounds ± its standard "
          "error, and the most that lull stated.\n")
    print("| | Throughput, % | For each CPU second, % | Share in the kernel, points | "
          "Median pause, µs | Stated CPU share | Stated pause, µs |\n|---|" + "---:|" * 6)
    compare("1 thread", 1, ["-Xms1g", "-Xmx1g", "-Xmn256m"])
    compare("400 threads", 400, ["-Xms512m", "-Xmx512m", "-Xmn256m"])
    trap_cost()
