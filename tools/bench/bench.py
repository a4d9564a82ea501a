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
import distress
import jdks
import probes
import watch
from contest import CORES, Contender, contest, measure
from programs import LULL, JavaProgram
from workloads import SHAPES, workload

COLLECTORS = ["G1", "Parallel", "Z"]
MANY_CLASSES = 50_000
OBJECTS_PER_CLASS = 100
OWNERS_SHOWN = 5
CAPPED_SHARE = 0.08  # of the used heap, for a run whose graph has to go to a file

CENSUS = Contender("lull capture", "{lull} capture {pid} --format histo")
LIVE = Contender("lull capture --live", CENSUS.command + " --live")
WASTE = Contender("lull capture --by waste", "{lull} capture {pid} --by waste", LIVE, False)
SAMPLE = Contender("lull capture --sample 1", "{lull} capture {pid} --sample 1", CENSUS, False)
DUMP = Contender("lull dump", "{lull} dump {pid} -o {file}", histogram=False)
FLOOR = Contender("the floor", "{floor} {pid} {cores}", CENSUS, False)
JCMD_ALL = Contender("jcmd GC.class_histogram -all", "{jdk}/jcmd {pid} GC.class_histogram -all",
                     CENSUS)
JCMD_LIVE = Contender("jcmd GC.class_histogram", "{jdk}/jcmd {pid} GC.class_histogram", LIVE)
JCMD_DUMP = Contender("jcmd GC.heap_dump", "{jdk}/jcmd {pid} GC.heap_dump {file}", DUMP, False)
NOTHING = Contender("nothing, for a second", "sleep 1", histogram=False)


def one_thread(own: Contender) -> Contender:
    return dataclasses.replace(own, name=f"{own.name} --threads 1",
                               command=f"{own.command} --threads 1", versus=own)


def parallel(contender: Contender, threads: int) -> Contender:
    return dataclasses.replace(contender, name=f"{contender.name} -parallel={threads}",
                               command=f"{contender.command} -parallel={threads}")


def best_parallel(jvm: JavaProgram) -> int:
    """Finding it also warms both sides up."""
    measure(CENSUS, jvm)
    return min({1, CORES}, key=lambda threads: measure(parallel(JCMD_ALL, threads), jvm).wall_ms)


def objects_in(shape: str, options: argparse.Namespace) -> int:
    """Where references lead far, both lull and jcmd take several times as long for each object."""
    return int({"classes": MANY_CLASSES * OBJECTS_PER_CLASS, "shuffled": options.objects // 3,
                "maps": options.objects // 3}.get(shape, options.objects))


def contenders_on(shape: str, jvm: JavaProgram) -> list[Contender]:
    # A shuffled heap differs from the small one only for those that follow references.
    if shape == "shuffled":
        return [LIVE, parallel(JCMD_LIVE, CORES)]
    threads = best_parallel(jvm)
    # Trino's JDK 17 cannot dump in parallel.
    return [CENSUS, SAMPLE, FLOOR, parallel(JCMD_ALL, threads), LIVE, parallel(JCMD_LIVE, threads),
            DUMP, JCMD_DUMP if shape == "trino" else parallel(JCMD_DUMP, CORES)]


def heaps(options: argparse.Namespace) -> None:
    for shape in options.shape or SHAPES:
        for collector in options.collector:
            with workload(shape, collector, objects_in(shape, options)) as jvm:
                contenders = contenders_on(shape, jvm)
                for state in options.state or ["idle", "allocating"]:
                    in_detail = state == "idle" and shape in ("trino", "small")
                    more = [*map(one_thread, (CENSUS, LIVE, DUMP)), WASTE, NOTHING]
                    if state == "allocating":
                        jvm.ask("allocate")
                    contest(f"{shape}, {collector}, {state}",
                            contenders + more if in_detail else contenders, jvm, options.runs)
                    if in_detail:
                        print_owners(jvm)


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


def print_owners(jvm: JavaProgram) -> None:
    cap = str(int(CAPPED_SHARE * int(jvm.ask("used"))))
    free = owners_of(jvm) or sys.exit("lull found no owner")
    print("\nOwners:", ", ".join(f"{name} {size / 2**20:,.1f} MB" for name, size in free.items()))
    print(f"With a --max-memory of {CAPPED_SHARE:.0%} of the used heap:",
          compare_owners(free, owners_of(jvm, "--max-memory", cap)))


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
        for collector in options.collector:
            with workload(shape, collector, objects_in(shape, options)) as jvm:
                measure(CENSUS, jvm)
                contest(f"{shape}, {collector}, idle", contenders, jvm, options.runs)


def threads(options: argparse.Namespace) -> None:
    own = Contender("lull threads", "{lull} threads {pid}", histogram=False)
    jcmd = Contender("jcmd Thread.print", "{jdk}/jcmd {pid} Thread.print", own, False)
    with workload("threads", "G1", 1000) as jvm:
        contest("1,000 threads of 65 frames, G1", [own, jcmd], jvm, 3 * options.runs)


def growth(options: argparse.Namespace) -> None:
    for objects in 38_000_000, 380_000_000:
        with workload("small", "G1", objects) as jvm:
            measure(CENSUS, jvm)
            contest(f"{objects:,} objects, G1, one run", [CENSUS, LIVE], jvm, 1)
    for classes in MANY_CLASSES // 10, MANY_CLASSES:
        with workload("classes", "G1", classes * OBJECTS_PER_CLASS) as jvm:
            contest(f"{classes:,} classes, G1", [CENSUS, LIVE], jvm, options.runs)


Parts = dict[str, Callable[[argparse.Namespace], None]]
DEFAULT_PARTS: Parts = {"heaps": heaps, "growth": growth, "threads": threads,
                        "probes": lambda _: probes.main(), "watch": lambda _: watch.main()}
PARTS: Parts = {**DEFAULT_PARTS, "alloc": lambda _: allocations.main(),
                "crashes": lambda options: crashes.main(options.objects, options.runs),
                "distress": lambda options: distress.main(options.runs)}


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
    options.collector = options.collector or ["G1"]

    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    print(f"{jdks.newest().name}, Linux {os.uname().release}, {CORES} cores of "
          f"{model[1] if model else os.uname().machine}. Medians of {options.runs} runs.")
    if options.against:
        return against_another_build(options)
    for part in options.part or DEFAULT_PARTS:
        PARTS[part](options)


if __name__ == "__main__":
    main(sys.argv[1:])
