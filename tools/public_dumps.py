"""Holds lull to the figures that other projects document for their test dumps.

Usage: public_dumps.py FOLDER. docs/development.md says where the files come from.
"""

import json
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from programs import LULL

Document = dict[str, Any]
Check = tuple[str, object, object]  # what, lull's figure, and the documented one

KINDS = ["class records", "instances", "object arrays", "primitive arrays", "roots", "Strings"]
RECORDS = {
    "sun_jdk5_13_x32.hprof": [336, 544, 289, 196, 377],
    "sun_jdk5_64bit.hprof": [411, 1036, 454, 1963, 465],
    "sun_jdk6_30_x64_compressedOops.hprof": [376, 1453, 434, 2088, 471],
    "java_pid1884.0001.hprof.gz": [560, 7900, 1199, 2282, 545],
    "hprof-64.bin": [474, 4149, 748, 2891, 453, 1516],
}
HISTOGRAMS = {"sun_jdk5_13_x32.hprof": "histogram_sun_jdk5_13_x32.txt",
              "sun_jdk6_30_x64_compressedOops.hprof": "sun_jdk6_30_x64_compressedOops.notes.txt"}


def report(path: Path, *options: str) -> Document:
    document: Document = json.loads(subprocess.run(
        [LULL, "report", path, "--json", *options], capture_output=True, check=True).stdout)
    return document


def sizes(document: Document, histogram: Path) -> Iterator[Check]:
    """A Class has a size of its own for each class."""
    own = {row["name"]: row["bytes"] // row["instances"] for row in document["classes"]}
    for instances, size, name in re.findall(r"(\d+) +(\d+) +([a-z]\S+)$", histogram.read_text(),
                                            re.MULTILINE):
        if name in own and name != "java.lang.Class":
            yield f"size of {name}", own[name], int(size) // int(instances)


def checks(path: Path) -> Iterator[Check]:
    with path.open("rb") as file:
        counts = subprocess.check_output([Path(LULL).with_name("count_records")], stdin=file)
    yield from zip(KINDS, map(int, counts.split()), RECORDS[path.name])
    document = report(path)
    threads = document["threads"]
    yield "complete", document["quality"]["complete"], True
    if path.name in HISTOGRAMS:
        yield from sizes(document, path.with_name(HISTOGRAMS[path.name]))
    if path.name == "sun_jdk5_64bit.hprof":
        held = report(path, "--focus", r"DominatorTestData\.r$")["classes"]
        yield "what R retains", [sum(row[key] for row in held)
                                 for key in ("instances", "bytes")], [13, 376]
    if path.name == "hprof-64.bin":
        yield "threads with stacks", sum(bool(thread["frames"]) for thread in threads), 7
    if path.suffix == ".gz":
        yield "a frame has locals", any(frame["local_bytes"] for thread in threads
                                        for frame in thread["frames"]), True


def main(folder: Path) -> int:
    wrong = 0
    for name in RECORDS:
        found = list(checks(folder / name))
        for what, own, documented in found:
            if own != documented:
                wrong += 1
                print(f"{name}: {what} is {own}, and should be {documented}")
        print(f"{name}: {sum(own == documented for _, own, documented in found)} of {len(found)} "
              "figures agree")
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
