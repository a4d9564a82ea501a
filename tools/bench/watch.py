"""Measures what `lull watch`, with its default settings, costs a busy JVM and its host."""

import argparse
import contextlib
import gzip
import json
import os
import re
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from datetime import datetime
from pathlib import Path
from typing import TypeVar

from programs import JavaProgram, Watch, running, watching

SERVICE = Path(__file__).with_name("Service.java")
CORES = len(os.sched_getaffinity(0))
LEAST_PAUSES = 50
T = TypeVar("T")


def cpu_s(watch: Watch) -> float:
    """By the kernel's count, with the children that run and those that have ended."""
    ticks = 0
    for pid in [watch.pid, *watch.children()]:
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
            ticks += sum(map(int, fields[11:15]))
    return ticks / os.sysconf("SC_CLK_TCK")


def peak_mb(pid: int) -> float:
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        if found := re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text()):
            return int(found[1]) / 1024
    return 0


def captures(watch: Watch) -> list[tuple[str, float]]:
    """The scope and the time of each."""
    documents = [json.loads(gzip.decompress(path.read_bytes()))
                 for path in watch.store.glob("*/*/*.lull")]
    return [(each["quality"]["scope"], datetime.fromisoformat(each["time"]).timestamp())
            for each in documents]


def own_cost(jvm: JavaProgram, seconds: float) -> None:
    """One long run, from lull's start. Pages that its processes share count for each of them."""
    workers: dict[int, list[tuple[float, float]]] = {}
    began = time.monotonic()
    with watching(str(jvm.pid)) as watch:
        while time.monotonic() < began + seconds:
            for pid in set(watch.children()) - {watch.server_pid}:
                workers.setdefault(pid, []).append((time.time(), peak_mb(pid)))
            time.sleep(0.01)
        share = cpu_s(watch) / (time.monotonic() - began)
        waiting_mb = peak_mb(watch.pid) + peak_mb(watch.server_pid)
        taken = captures(watch)
    scopes = [scope for scope, _ in taken]
    if not scopes:
        sys.exit("lull watch took no capture")
    peaks = {True: [0.0], False: [0.0]}
    for looks in workers.values():
        traced = any(scope == "reachable" and looks[0][0] - 0.1 < at < looks[-1][0] + 0.1
                     for scope, at in taken)
        peaks[traced] += [megabytes for _, megabytes in looks]
    print(f"In {seconds:.0f} s: {scopes.count('sampled')} samples, {scopes.count('present')} "
          f"censuses and {scopes.count('reachable')} traces.\n")
    print("| lull | Measured | Target |\n|---|---:|---:|")
    print(f"| share of a core | {share:.2%} | 1% |")
    print(f"| peak memory while it waits | {waiting_mb:.0f} MB | |")
    print(f"| peak memory between traces | {waiting_mb + max(peaks[False]):.0f} MB | 64 MB |")
    if "reachable" in scopes:
        print(f"| peak memory in a trace | {waiting_mb + max(peaks[True]):.0f} MB | |")


def alternate(jvm: JavaProgram, pairs: int, run: Callable[[], T]) -> tuple[list[T], list[T]]:
    """Without lull, and with it. Every second pair is the other way round, to cancel drift."""
    results: tuple[list[T], list[T]] = [], []
    for pair in range(pairs):
        for watched in [False, True][::-1 if pair % 2 else 1]:
            with watching(str(jvm.pid)) if watched else contextlib.nullcontext() as watch:
                results[watched].append(run())
                if watch and b'clock="uprobe"' not in watch.get("/metrics"):
                    sys.exit(watch.log.read_text())
    return results


def print_row(name: str, without: list[float], with_lull: list[float], relative: bool) -> None:
    changes = [100 * (b / a - 1) if relative else b - a for a, b in zip(without, with_lull)]
    cells = [f"{statistics.mean(each):,.0f} ± {statistics.stdev(each):,.0f}"
             for each in (without, with_lull)]
    error = statistics.stdev(changes) / len(changes) ** 0.5
    print(f"| {name} | {' | '.join(cells)} | {statistics.mean(changes):+.1f} ± {error:.1f}"
          f"{'%' if relative else ''} |", flush=True)


def service_cost(jvm: JavaProgram, pairs: int, seconds: float) -> None:
    def run() -> tuple[float, float]:
        jvm.ask("report")
        began = time.monotonic()
        time.sleep(seconds)
        elapsed = time.monotonic() - began
        requests, p99_ns = map(int, jvm.ask("report").split())
        return requests / elapsed, p99_ns / 1000

    without, with_lull = alternate(jvm, pairs, run)
    for i, name in enumerate(["requests a second", "p99 of a request, µs"]):
        print_row(name, [each[i] for each in without], [each[i] for each in with_lull], True)


def pause_cost(collector: str, pairs: int, seconds: float) -> None:
    """By the JVM's own log, in a heap so small that pauses are short, many and alike."""
    with tempfile.NamedTemporaryFile("r") as log, running(
            SERVICE, [f"-XX:+Use{collector}GC", "-Xmx64m", "-Xmn4m", "-XX:ParallelGCThreads=1",
                      f"-Xlog:safepoint:file={log.name}::filecount=0"], ["1", "100", "0"]) as jvm:
        def run() -> float:
            log.read()
            pauses: list[str] = []
            for _ in range(60):
                time.sleep(seconds)
                pauses += re.findall(r"CollectForAllocation.* At safepoint: (\d+) ns", log.read())
                if len(pauses) >= LEAST_PAUSES:
                    break
            return statistics.median(map(int, pauses)) / 1000

        run()
        print_row(f"median {collector} pause, µs (target: +50)", *alternate(jvm, pairs, run), False)


def main(arguments: Sequence[str] = ()) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1, help="of all times: 1 takes 11 minutes")
    parser.add_argument("--pairs", type=int, default=6, choices=range(2, 100), metavar="N")
    parser.add_argument("--entries", type=int, default=1_000_000, help="in the JVM's cache")
    options = parser.parse_args(arguments)

    print(f"\nlull watch on G1 with a heap of 1 GB, {options.entries:,} sessions and {CORES} "
          "threads that never rest.\n", flush=True)
    with running(SERVICE, ["-XX:+UseG1GC", "-Xms1g", "-Xmx1g", "-XX:+AlwaysPreTouch"],
                 [str(CORES), str(options.entries), "0"]) as jvm:
        own_cost(jvm, 480 * options.scale)  # which also warms the JVM up
        print(f"\nMeans of {options.pairs} runs ± their standard deviation; the change is the mean "
              "of the pairs ± its standard error. lull starts anew for each run, so these have "
              "more samples and fewer traces than a long one.\n")
        print("| | Without lull | With lull | Change |\n|---|---:|---:|---:|")
        service_cost(jvm, options.pairs, 12 * options.scale)
    for collector in "G1", "Serial":
        pause_cost(collector, options.pairs, max(options.scale, 0.5))


if __name__ == "__main__":
    main(sys.argv[1:])
