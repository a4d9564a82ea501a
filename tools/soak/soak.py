"""Shows that `lull watch` holds no more memory or descriptors after many JVMs than after a few.

It runs in a PID namespace of its own, so that lull sees no other JVM.
"""

import argparse
import contextlib
import itertools
import os
import re
import signal
import statistics
import sys
import time
from pathlib import Path
from typing import NamedTuple

from programs import Watch, running, watching

SERVICE = Path(__file__).parents[1] / "bench" / "Service.java"
COLLECTORS = ["G1", "Parallel", "Z", "Serial", "Shenandoah"]
ENDINGS = [signal.SIGKILL, signal.SIGTERM]
LIFE_S = 4
PARTS = 5  # the first is for warming up: lull keeps the last eight JVMs that ended
SLACK_KB = 1024


class Holdings(NamedTuple):
    watch_kb: float
    http_kb: float
    watch_descriptors: float
    http_descriptors: float


def holdings(watch: Watch) -> Holdings:
    folders = [Path(f"/proc/{pid}") for pid in (watch.pid, watch.server_pid)]
    resident_kb = [4 * int((folder / "statm").read_text().split()[1]) for folder in folders]
    return Holdings._make(resident_kb + [len(os.listdir(folder / "fd")) for folder in folders])


def service(stack: contextlib.ExitStack, collector: str) -> int:
    flags = [f"-XX:+Use{collector}GC", "-Xmx128m", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData"]
    return stack.enter_context(running(SERVICE, flags, ["1", "100000", "2000"])).pid


def soak(watch: Watch, seconds: float) -> list[Holdings]:
    """One look for each JVM, always at the same point of its life."""
    looks: list[Holdings] = []
    end = time.monotonic() + seconds
    for collector, ending in zip(itertools.cycle(COLLECTORS), itertools.cycle(ENDINGS)):
        if time.monotonic() > end and len(looks) >= PARTS:
            break
        with contextlib.ExitStack() as stack:
            pid = service(stack, collector)
            for _ in range(LIFE_S):
                time.sleep(1)
                for path in "/metrics", "/targets", "/":
                    watch.get(path)
            looks.append(holdings(watch))
            os.kill(pid, ending)
    return looks


def judge(looks: list[Holdings], log: str) -> bool:
    parts = [Holdings._make(map(statistics.median, zip(
        *looks[i * len(looks) // PARTS:(i + 1) * len(looks) // PARTS]))) for i in range(PARTS)]
    print("| Fifth | watch, KB | HTTP, KB | watch, descriptors | HTTP, descriptors |")
    print("|---|---:|---:|---:|---:|")
    for number, part in enumerate(parts, 1):
        print(f"| {number} |", " | ".join(f"{figure:.0f}" for figure in part), "|")
    ended = len(re.findall(r"\): (?:was killed|exited|ended)", log))
    print(f"{len(looks)} JVMs came and went, and lull saw {ended} end.")
    for line in re.findall(r".*(?:failed|incomplete|cannot|passing over).*", log)[:20]:
        print(line)
    # A worker's socket, and pages that a short life had no time for, vary from look to look.
    slack = Holdings(SLACK_KB, SLACK_KB, 2, 8)
    return ended >= len(looks) - 1 and all(
        last <= first + allowed for first, last, allowed in zip(parts[1], parts[-1], slack))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=20)
    options = parser.parse_args()
    if os.getpid() != 1:
        os.execvp("unshare", ["unshare", "--pid", "--fork", "--kill-child", "--mount-proc",
                              sys.executable, "-B", *sys.argv])
    with contextlib.ExitStack() as stack:
        watch = stack.enter_context(watching("--budget", "20", "--max-size", "8m"))
        service(stack, "G1")  # this one stays
        looks = soak(watch, 60 * options.minutes)
        print(*re.findall(r"^lull_watch_.*", watch.get("/metrics").decode(), re.M)[:4], sep="\n")
        if not judge(looks, watch.log.read_text()):
            sys.exit("Not flat, or a JVM was missed. It takes about four minutes to level off.")
    print("Flat.")


if __name__ == "__main__":
    main()
