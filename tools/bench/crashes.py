"""Measures the reading of heap dumps and core files, against VisualVM's library and jhsdb."""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple, Union

from programs import LULL
from workloads import DEBIAN_JDK, workload

VISUALVM = "/usr/share/visualvm/visualvm/modules/org-graalvm-visualvm-lib-jfluid-heap.jar"
RETAINED = Path(__file__).with_name("Retained.java")
OBJECTS_FOR_VISUALVM = 9_000_000
OBJECTS_FOR_JHSDB = 1_000_000

Word = Union[str, Path]


class Run(NamedTuple):
    seconds: float
    peak_mb: float
    output: str


def timed(*command: Word) -> Run:
    with tempfile.NamedTemporaryFile("r") as usage:
        began = time.perf_counter()
        run = subprocess.run(["time", "--format", "%M", "--output", usage.name, *command],
                             capture_output=True, text=True)
        if run.returncode:
            sys.exit(f"{command[0]} failed: {run.stderr}")
        return Run(time.perf_counter() - began, int(usage.read()) / 1024, run.stdout)


def median(runs: int, *command: Word) -> Run:
    return sorted(timed(*command) for _ in range(runs))[runs // 2]


def report_dump(objects: int, collector: str, runs: int, dump: Path) -> tuple[Run, Path]:
    """Prints a row. Gives lull's run, and the JDK that wrote the dump."""
    dump.unlink(missing_ok=True)
    with workload("small", collector, objects) as jvm:
        timed(jvm.home / "bin/jcmd", str(jvm.pid), "GC.heap_dump", dump)
        orders = int(jvm.ask("orders"))
    run = median(runs, LULL, "report", dump, "--json")
    instances = {row["name"]: row["instances"] for row in json.loads(run.output)["classes"]}
    if instances["Workload$Order"] != orders:
        sys.exit("lull did not count the orders correctly")
    count = sum(instances.values())
    print(f"| {count:,}, {collector} | {dump.stat().st_size >> 20:,} | {run.seconds:.2f} | "
          f"{run.seconds * 1e9 / count:.0f} | {run.peak_mb:,.0f} | "
          f"{run.peak_mb * 2**20 / count:.1f} |", flush=True)
    return run, jvm.home


def dumps(most_objects: int, runs: int, folder: Path) -> None:
    dump = folder / "heap.hprof"
    print("\nlull report, of jcmd's dump\n\n| Objects | File, MB | Wall, s | ns an object | "
          "Peak memory, MB | Bytes an object |\n|---|---:|---:|---:|---:|---:|")
    for objects in most_objects, most_objects // 3:
        report_dump(objects, "G1", runs, dump)
    report_dump(OBJECTS_FOR_VISUALVM, "Z", runs, dump)
    own, home = report_dump(OBJECTS_FOR_VISUALVM, "G1", runs, dump)
    # Once, since it then has the answer in a cache beside the dump.
    other = timed(home / "bin/java", "-cp", VISUALVM, RETAINED, dump)
    print(f"\nVisualVM's library, retained sizes of the last: {other.seconds:.1f} s and "
          f"{other.peak_mb:,.0f} MB, {other.seconds / own.seconds:.1f}x lull's time")


def cores(runs: int, folder: Path) -> None:
    core, dump = folder / "core", folder / "core.hprof"
    with workload("small", "G1", OBJECTS_FOR_JHSDB, DEBIAN_JDK) as jvm:
        timed("gdb", "-batch", "-nx", "-p", str(jvm.pid), "-ex", f"gcore {core}")
    own = median(runs, LULL, "dump", core, "-o", dump)
    size = dump.stat().st_size
    dump.unlink()
    other = timed(jvm.home / "bin/jhsdb", "jmap", "--binaryheap", "--dumpfile", dump, "--exe",
                  jvm.home / "bin/java", "--core", core)
    if dump.stat().st_size < size / 2:
        sys.exit(f"jhsdb wrote too little: {other.output}")
    print(f"\nA core of {OBJECTS_FOR_JHSDB:,} objects as HPROF: lull dump {own.seconds:.2f} s, "
          f"jhsdb jmap {other.seconds:.1f} s, {other.seconds / own.seconds:.0f}x lull's time")


def main(most_objects: int, runs: int) -> None:
    # /var/tmp, since /tmp may be in memory.
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        dumps(most_objects, runs, Path(folder))
        cores(runs, Path(folder))
