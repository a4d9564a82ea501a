"""Measures what `lull watch`, with its default settings, costs the host of a busy JVM."""

import contextlib
import gzip
import json
import os
import re
import sys
import time
from datetime import datetime
from pathlib import Path

from programs import JavaProgram, Watch, running, watching

SERVICE = Path(__file__).with_name("Service.java")
CORES = len(os.sched_getaffinity(0))
SESSIONS = 1_000_000
# lull takes its first traces early, and makes up for them later. Its budget is for the long run.
RUN_S = 480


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


def main() -> None:
    print(f"\nlull watch on G1 with a heap of 1 GB, {SESSIONS:,} sessions and {CORES} threads that "
          "never rest.\n", flush=True)
    with running(SERVICE, ["-XX:+UseG1GC", "-Xms1g", "-Xmx1g", "-XX:+AlwaysPreTouch"],
                 [str(CORES), str(SESSIONS), "0"]) as jvm:
        own_cost(jvm, RUN_S)
