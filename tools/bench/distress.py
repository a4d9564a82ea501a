"""Measures how soon a JVM whose heap is full gets its answers, against jcmd's histogram."""

import contextlib
import gzip
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import jdks
from crashes import median
from programs import LULL, JavaProgram, running

SOURCE = Path(__file__).parents[2] / "tests/jvm/fixtures/java8/Distress.java"
RELEASES = 8, 17, 21, 25
COLLECTORS = "G1", "Parallel", "Serial"
WATCH_PATIENCE_S = 120


@contextlib.contextmanager
def distressed(home: Path, collector: str) -> Iterator[JavaProgram]:
    flags = [f"-XX:+Use{collector}GC", "-Xmx256m", "-XX:-UseGCOverheadLimit"]
    with running(SOURCE, flags, [], home) as jvm:
        try:
            yield jvm
        finally:
            os.kill(jvm.pid, signal.SIGKILL)  # It reads no input.


def share_found(document: dict[str, Any], items: int) -> str:
    [found] = (row["instances"] for row in document["classes"] if row["name"] == "Distress$Item")
    return f"{found / items:.1%}" + (", approximate" if document["quality"]["approximate"] else "")


def watch_seconds(jvm: JavaProgram) -> float:
    """Until it has stored a whole census and a whole trace."""
    with tempfile.TemporaryDirectory() as store, subprocess.Popen(
            [LULL, "watch", str(jvm.pid), "--dir", store, "--listen", "off"],
            stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as watch:
        began, missing = time.perf_counter(), {"present", "reachable"}
        while missing and time.perf_counter() - began < WATCH_PATIENCE_S:
            time.sleep(0.1)
            for path in Path(store).glob("*/*/*.lull"):
                quality = json.loads(gzip.decompress(path.read_bytes()))["quality"]
                missing -= {quality["scope"]} if quality["complete"] else set()
        watch.terminate()
        return sys.exit(f"watch stored no {missing}") if missing else time.perf_counter() - began


def measure(jvm: JavaProgram, runs: int) -> str:
    items = int(jvm.read_line())
    census = median(runs, LULL, "capture", str(jvm.pid), "--json")
    live = median(runs, LULL, "capture", str(jvm.pid), "--json", "--live")
    trace = json.loads(live.output)
    if trace["owners"][0]["fields"] != ["static Distress.LEAK"]:
        sys.exit("lull named the wrong owner")
    return (f"{census.seconds:.1f} | {share_found(json.loads(census.output), items)} | "
            f"{live.seconds:.1f} | {share_found(trace, items)} | {watch_seconds(jvm):.1f} | "
            f"{jcmd_seconds(jvm)}")


def jcmd_seconds(jvm: JavaProgram) -> str:
    """It needs some heap for its arguments, and may not get any."""
    began = time.perf_counter()
    run = subprocess.run(["timeout", "60", jvm.home / "bin/jcmd", str(jvm.pid),
                          "GC.class_histogram"], capture_output=True, text=True)
    return f"{time.perf_counter() - began:.1f}" if "Distress$Item" in run.stdout else "fails"


def main(runs: int) -> None:
    print("\nA full heap of 256 MB\n\n| Collector, JDK | Census, s | Its items | `--live`, s | "
          "Its items | `watch`, s | jcmd, s |\n|---|---:|---|---:|---|---:|---:|")
    for collector in COLLECTORS:
        for release in RELEASES:
            with distressed(jdks.find()[release], collector) as jvm:
                print(f"| {collector}, {release} | {measure(jvm, runs)} |", flush=True)
