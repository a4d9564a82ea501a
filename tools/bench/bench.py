"""Measures lull against the JDK's own tools, in alternating runs. See docs/performance.md."""

import argparse
import contextlib
import dataclasses
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Optional

import jdks
import probes
import watch
from contest import CORES, Contender, contest, measure
from programs import LULL, JavaProgram, running

TOMCAT = Path("/usr/share/tomcat10")
TOMCAT_BASE = Path(__file__).parents[2] / "tests/jvm/fixtures/tomcat"
DEBIAN_JDK = Path("/usr/lib/jvm/java-17-openjdk-amd64")
HEAP_BYTES_PER_OBJECT = 80
SHAPES = ["small", "shuffled", "arrays", "classes", "tomcat"]
COLLECTORS = ["G1", "Parallel", "Z"]

CENSUS = Contender("lull capture", "{lull} capture {pid} --format histo")
ONE_THREAD = Contender("lull capture --threads 1", CENSUS.command + " --threads 1", CENSUS)
LIVE = Contender("lull capture --live", CENSUS.command + " --live")
SAMPLE = Contender("lull capture --sample 1", "{lull} capture {pid} --sample 1", CENSUS, False)
DUMP = Contender("lull dump", "{lull} dump {pid} -o {file}", histogram=False)
FLOOR = Contender("the floor", "{floor} {pid} {cores}", CENSUS, False)
JCMD_ALL = Contender("jcmd GC.class_histogram -all", "{jdk}/jcmd {pid} GC.class_histogram -all",
                     CENSUS)
JCMD_LIVE = Contender("jcmd GC.class_histogram", "{jdk}/jcmd {pid} GC.class_histogram", LIVE)
JCMD_DUMP = Contender("jcmd GC.heap_dump", "{jdk}/jcmd {pid} GC.heap_dump {file}", DUMP, False)
JHSDB = Contender("jhsdb jmap --histo", "{jdk}/jhsdb jmap --histo --pid {pid}", CENSUS)
NOTHING = Contender("nothing, for a second", "sleep 1", histogram=False)


@contextlib.contextmanager
def workload(shape: str, collector: str, objects: int,
             home: Optional[Path] = None) -> Iterator[JavaProgram]:
    heap_mb = 1024 if shape in ("classes", "tomcat") else 64 + (
        objects * (HEAP_BYTES_PER_OBJECT if objects < 200e6 else 36) >> 20)
    flags = [f"-XX:+Use{collector}GC", f"-Xms{heap_mb}m", f"-Xmx{heap_mb}m"]
    with tempfile.TemporaryDirectory(prefix="lull-") as base:
        if shape == "tomcat":
            shutil.copytree(TOMCAT_BASE, base, dirs_exist_ok=True)
            flags += [f"-Dcatalina.home={TOMCAT}", f"-Dcatalina.base={base}",
                      "-Djava.util.logging.config.file=/dev/null"]
        with running(Path(__file__).with_name("Workload.java"), flags, [shape, str(objects)], home,
                     [TOMCAT / "bin/bootstrap.jar", TOMCAT / "bin/tomcat-juli.jar"]) as jvm:
            yield jvm


def parallel(contender: Contender, threads: int) -> Contender:
    return dataclasses.replace(contender, name=f"{contender.name} -parallel={threads}",
                               command=f"{contender.command} -parallel={threads}")


def best_parallel(jvm: JavaProgram) -> int:
    """Finding it also warms both sides up."""
    measure(CENSUS, jvm)
    return min({1, CORES}, key=lambda threads: measure(parallel(JCMD_ALL, threads), jvm).wall_ms)


def heaps(options: argparse.Namespace) -> None:
    for shape in options.shape or SHAPES:
        for collector in options.collector or COLLECTORS:
            with workload(shape, collector, options.objects) as jvm:
                threads = best_parallel(jvm) if shape != "shuffled" else CORES
                contenders = [LIVE, parallel(JCMD_LIVE, threads)]
                if shape != "shuffled":  # which matters only to those that follow references
                    contenders += [CENSUS, ONE_THREAD, SAMPLE, FLOOR, parallel(JCMD_ALL, threads),
                                   DUMP, parallel(JCMD_DUMP, CORES)]
                for state in options.state or ["idle", "allocating"]:
                    if state == "allocating":
                        jvm.ask("allocate")
                    contest(f"{shape}, {collector}, {state}", [*contenders, NOTHING], jvm,
                            options.runs)


def against_another_build(options: argparse.Namespace) -> None:
    """A ratio above 1 says that this build is the faster."""
    contenders = []
    for own in CENSUS, SAMPLE, LIVE, DUMP:
        own = dataclasses.replace(own, versus=None)
        # A virtual machine can be slow to hand out page cache that has been idle.
        if own.command == DUMP.command:
            contenders.append(dataclasses.replace(own, name="a first dump, to warm up"))
        contenders += [own, dataclasses.replace(
            own, name=f"{own.name}, the other build", versus=own,
            command=own.command.replace("{lull}", str(options.against)))]
    for shape in options.shape or SHAPES:
        for collector in options.collector or COLLECTORS:
            with workload(shape, collector, options.objects) as jvm:
                measure(CENSUS, jvm)
                contest(f"{shape}, {collector}, idle", contenders, jvm, options.runs)


def empty(options: argparse.Namespace) -> None:
    for collector in options.collector or COLLECTORS:
        with workload("small", collector, 0) as jvm:
            contest(f"empty, {collector}", [CENSUS, LIVE, JCMD_ALL], jvm, 3 * options.runs)


def growth(options: argparse.Namespace) -> None:
    for objects in 38_000_000, 380_000_000:
        with workload("small", "G1", objects) as jvm:
            contest(f"{objects:,} objects, G1", [CENSUS, LIVE], jvm, options.runs)


def bare_write(jvm: JavaProgram) -> Contender:
    """The floor of a dump: as many zeroes, written to the same place."""
    size = int(subprocess.check_output(f"{LULL} dump {jvm.pid} -o - 2>/dev/null | wc -c",
                                       shell=True))
    return Contender(f"dd, {size >> 20:,} MB",
                     f"dd if=/dev/zero of={{file}} bs=256K count={size >> 18}", DUMP, False)


def older_jdks(options: argparse.Namespace) -> None:
    # The smaller dump may well stay below the size at which the kernel begins to write it out.
    for objects in options.objects // 3, options.objects:
        with workload("small", "G1", objects, jdks.find()[21]) as jvm:
            contest(f"{objects:,} objects, G1, JDK 21", [DUMP, JCMD_DUMP, bare_write(jvm)], jvm,
                    2 * options.runs + 1)
    with workload("small", "G1", 500_000, DEBIAN_JDK) as jvm:
        contest("500,000 objects, G1, Debian's JDK 17", [CENSUS, JHSDB], jvm, options.runs)


PARTS: dict[str, Callable[[argparse.Namespace], None]] = {
    "heaps": heaps, "empty": empty, "growth": growth, "older-jdks": older_jdks,
    "probes": lambda _: probes.main(), "watch": lambda _: watch.main()}


def main(arguments: Sequence[str]) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--part", choices=PARTS, action="append")
    parser.add_argument("--against", type=Path, metavar="LULL",
                        help="compare with another build of lull, instead of running the parts")
    parser.add_argument("--shape", choices=SHAPES, action="append")
    parser.add_argument("--collector", choices=COLLECTORS, action="append")
    parser.add_argument("--state", choices=["idle", "allocating"], action="append")
    parser.add_argument("--objects", type=int, default=90_000_000)
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args(arguments)

    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    print(f"{jdks.newest().name}, Linux {os.uname().release}, {CORES} cores of "
          f"{model[1] if model else os.uname().machine}. Medians of {options.runs} runs.")
    if options.against:
        return against_another_build(options)
    for part in options.part or PARTS:
        PARTS[part](options)


if __name__ == "__main__":
    main(sys.argv[1:])
