"""Measures lull against the JDK's own tools, in alternating runs. See docs/performance.md."""

import argparse
import dataclasses
import json
import os
import re
import subprocess
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

import allocations
import crashes
import jdks
import probes
import watch
from contest import CORES, Contender, contest, measure
from programs import LULL, JavaProgram
from workloads import DEBIAN_JDK, SHAPES, workload

COLLECTORS = ["G1", "Parallel", "Z"]
OWNERS_SHOWN = 5
CAPPED_SHARE = 0.08  # of the used heap, for a run whose graph has to go to a file

CENSUS = Contender("lull capture", "{lull} capture {pid} --format histo")
ONE_THREAD = Contender("lull capture --threads 1", CENSUS.command + " --threads 1", CENSUS)
LIVE = Contender("lull capture --live", CENSUS.command + " --live")
FIRST_SCREEN = Contender("lull capture --live, as text", "{lull} capture {pid} --live",
                         histogram=False)
WASTE = Contender("lull capture --by waste", "{lull} capture {pid} --by waste", FIRST_SCREEN, False)
SAMPLE = Contender("lull capture --sample 1", "{lull} capture {pid} --sample 1", CENSUS, False)
DUMP = Contender("lull dump", "{lull} dump {pid} -o {file}", histogram=False)
FLOOR = Contender("the floor", "{floor} {pid} {cores}", CENSUS, False)
JCMD_ALL = Contender("jcmd GC.class_histogram -all", "{jdk}/jcmd {pid} GC.class_histogram -all",
                     CENSUS)
JCMD_LIVE = Contender("jcmd GC.class_histogram", "{jdk}/jcmd {pid} GC.class_histogram", LIVE)
JCMD_DUMP = Contender("jcmd GC.heap_dump", "{jdk}/jcmd {pid} GC.heap_dump {file}", DUMP, False)
JHSDB = Contender("jhsdb jmap --histo", "{jdk}/jhsdb jmap --histo --pid {pid}", CENSUS)
NOTHING = Contender("nothing, for a second", "sleep 1", histogram=False)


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
                    # Trino's JDK 17 cannot dump in parallel.
                    jcmd_dump = JCMD_DUMP if shape == "trino" else parallel(JCMD_DUMP, CORES)
                    contenders += [CENSUS, ONE_THREAD, SAMPLE, FLOOR, parallel(JCMD_ALL, threads),
                                   DUMP, jcmd_dump]
                for state in options.state or ["idle", "allocating"]:
                    if state == "allocating":
                        jvm.ask("allocate")
                    contest(f"{shape}, {collector}, {state}", [*contenders, NOTHING], jvm,
                            options.runs)


def owners_of(jvm: JavaProgram, *options: str) -> dict[str, int]:
    """The retained bytes of the largest, by name. Empty if the capture is not complete."""
    run = subprocess.run([LULL, "capture", str(jvm.pid), "--live", "--format", "json", *options],
                         stdout=subprocess.PIPE)
    found = [] if run.returncode else json.loads(run.stdout)["owners"][:OWNERS_SHOWN]
    return {owner["name"]: owner["retained_bytes"] for owner in found}


def compare_owners(free: dict[str, int], capped: dict[str, int]) -> str:
    if not capped:
        return "the capture is not complete"
    if list(free) != list(capped):
        return f"the owners DIFFER: {capped}"
    apart = max(abs(capped[name] - free[name]) for name in free)
    return f"the same {len(free)} owners, at most {apart:,} bytes apart"


def owners_contest(title: str, jvm: JavaProgram, runs: int) -> None:
    jcmd = dataclasses.replace(parallel(JCMD_LIVE, best_parallel(jvm)), versus=FIRST_SCREEN)
    used_mb = int(jvm.ask("used")) / 2**20
    cap = f"--max-memory {int(CAPPED_SHARE * used_mb * 1024)}k"
    free, capped = owners_of(jvm) or sys.exit("lull found no owner"), owners_of(jvm, *cap.split())
    own = [FIRST_SCREEN]
    if capped:
        own.append(Contender(f"the same with {cap}", f"{FIRST_SCREEN.command} {cap}", FIRST_SCREEN,
                             histogram=False))
    costs = contest(title, [*own, WASTE, jcmd], jvm, runs)
    print("\nPeak memory, of the used heap:",
          ", and capped ".join(f"{costs[contender].peak_mb / used_mb:.1%}" for contender in own))
    print("Owners:", ", ".join(f"{name} {size / 2**20:,.1f} MB" for name, size in free.items()))
    print(f"With a cap of {CAPPED_SHARE:.0%} of the used heap:", compare_owners(free, capped))


def owners(options: argparse.Namespace) -> None:
    for shape in options.shape or ["trino", "small"]:
        for collector in options.collector or ["G1"]:
            with workload(shape, collector, options.objects) as jvm:
                owners_contest(f"owners: {shape}, {collector}, idle", jvm, options.runs)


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


def threads(options: argparse.Namespace) -> None:
    own = Contender("lull threads", "{lull} threads {pid}", histogram=False)
    jcmd = Contender("jcmd Thread.print", "{jdk}/jcmd {pid} Thread.print", own, False)
    with workload("threads", "G1", 1000) as jvm:
        contest("1,000 threads of 65 frames, G1", [own, jcmd], jvm, 3 * options.runs)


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
    "heaps": heaps, "owners": owners, "threads": threads, "empty": empty, "growth": growth,
    "crashes": lambda options: crashes.main(options.objects, options.runs),
    "older-jdks": older_jdks, "probes": lambda _: probes.main(),
    "alloc": lambda _: allocations.main(), "watch": lambda _: watch.main()}


def main(arguments: Sequence[str]) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--part", choices=PARTS, action="append")
    parser.add_argument("--against", type=Path, metavar="LULL",
                        help="compare with another build of lull, instead of running the parts")
    parser.add_argument("--shape", choices=[*SHAPES, "trino"], action="append")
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
