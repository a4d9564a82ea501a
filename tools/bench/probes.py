"""Measures what the probes cost a collection, by the kernel's counters for BPF programs."""

import contextlib
import ctypes
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from programs import LULL, JavaProgram, running, watching
from watch import SERVICE

SETTLE_S = 1
RUN_S = 3
BPF_STATS_RUN_TIME = 0


@contextlib.contextmanager
def counting() -> Iterator[None]:
    """The kernel counts for as long as this descriptor is open."""
    descriptor = ctypes.CDLL("libbpf.so.1").bpf_enable_stats(BPF_STATS_RUN_TIME)
    if descriptor < 0:
        sys.exit(f"the kernel does not count for BPF programs: {os.strerror(-descriptor)}")
    with open(descriptor, "rb"):
        yield


def counters(pid: int) -> dict[str, tuple[int, int]]:
    """The hits and the nanoseconds of each program that the process holds, by its id."""
    found = {}
    for path in Path(f"/proc/{pid}/fdinfo").iterdir():
        with contextlib.suppress(FileNotFoundError):
            facts = dict(re.findall(r"(\w+):\s*(\d+)", path.read_text()))
            if "run_cnt" in facts:
                found[facts["prog_id"]] = int(facts["run_cnt"]), int(facts["run_time_ns"])
    return found


@contextlib.contextmanager
def as_in_a_scan(jvm: JavaProgram) -> Iterator[int]:
    """`lull events` sets every probe that a scan does, for as long as it runs."""
    with subprocess.Popen([LULL, "events", str(jvm.pid), "--clock", "uprobe"],
                          stdout=subprocess.DEVNULL) as lull:
        try:
            yield lull.pid
        finally:
            lull.terminate()


@contextlib.contextmanager
def as_between_captures(jvm: JavaProgram) -> Iterator[int]:
    with watching(str(jvm.pid)) as watch:
        yield watch.pid


def print_row(name: str, pid: int, log: IO[str]) -> None:
    time.sleep(SETTLE_S)
    log.read()
    before = counters(pid)
    time.sleep(RUN_S)
    after = counters(pid)
    collections = len(re.findall(r"(?:Pause Young|Minor Collection).*->", log.read()))
    hits, ns = (sum(after[each][i] - before[each][i] for each in before.keys() & after.keys())
                for i in (0, 1))
    if not hits or not collections:
        sys.exit(f"{name}: {hits} hits in {collections} collections")
    print(f"| {name} | {collections} | {hits / collections:.1f} | {ns / collections / 1000:.1f} |",
          flush=True)


def main() -> None:
    print("\nProbes, for each young collection\n\n| | Collections | Hits | In BPF programs, µs |\n"
          "|---|---:|---:|---:|")
    for collector in "G1", "Parallel", "Z":
        with tempfile.NamedTemporaryFile("r") as log, counting(), running(
                SERVICE, [f"-XX:+Use{collector}GC", "-Xms1g", "-Xmx1g",
                          "-XX:ZCollectionIntervalMinor=0.1" if collector == "Z" else "-Xmn64m",
                          f"-Xlog:gc:file={log.name}::filecount=0"], ["1", "300000", "0"]) as jvm:
            for name, probed in ("a scan", as_in_a_scan), ("lull watch", as_between_captures):
                with probed(jvm) as pid:
                    print_row(f"{collector}, {name}", pid, log)
