"""Checks the shape of user/, as docs/design.md gives it. `make lint` runs this."""

import re
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

# The folders that each folder may include, beside itself and base/. Each names only earlier ones,
# so includes cannot go round in a circle.
READS_A_JVM = "target hotspot probe gc model"
MAY_INCLUDE = {
    "base": "",
    "target": "",
    "hotspot": "target",
    "probe": "target",
    "gc": "target hotspot probe",
    "model": "",
    "heap": READS_A_JVM,
    "census": f"{READS_A_JVM} heap",
    "process": f"{READS_A_JVM} heap",
    "snapshot": f"{READS_A_JVM} heap census",
    "graph": "model",
    "owners": "model graph",
    "waste": "model graph owners",
    "live": f"{READS_A_JVM} heap census snapshot graph owners waste",
    "hprof": "hotspot model heap snapshot graph owners waste live",
    "capture": "model heap census process snapshot live hprof",
    "alloc": f"{READS_A_JVM} heap live capture",
    "page": "",
    "export": "model",
    "watch": "target probe model heap process capture alloc export",
    "cli": "target probe model heap process capture alloc snapshot hprof export watch",
}

# What may be written only in some places: a pattern, those places, and what to use elsewhere.
HOMES = [
    (r"(->|\.)jdk\b", "hotspot/ gc/", "a function of hotspot/ or gc/ that says what differs"),
    (r"->backend\b", "gc/", "the functions of gc/gc.h"),
    (r"\b(stale_colours|colour_bits|address_mask|address_base)\b", "gc/", "gc/references.h"),
    (r"\boops\.(base|shift)\b", "gc/references.h hotspot/object.c", "gc/references.h"),
    (r"\bmin_block\b", "gc/", "gc/free_blocks.h"),
    (r"\bfields_each\(", "hotspot/ heap/layouts.c", "heap/layouts.h"),
    (r'"/sys/fs/cgroup', "target/cgroup.c", "target/cgroup.h"),
    (r"(->|\.)approximate \|?= ", "gc/ census/reader.c census/free_blocks.c model/",
     "capture_note()"),
]
LARGEST_SHARE = 1 / 5


def include_faults(name: str, text: str) -> Iterator[str]:
    folder = name.partition("/")[0]
    allowed = [folder, "base", *MAY_INCLUDE[folder].split(), *["bpf"] * (folder == "probe")]
    for included in re.findall(r'^#include "([^"]*/[^"]*)"', text, re.MULTILINE):
        other = included.partition("/")[0]
        if other not in allowed:
            yield f"{name}: {folder}/ may not include {included}"
        elif other == "gc" != folder and included.count("/") > 1:
            yield f"{name}: only gc/ may include a collector's own header, {included}"


def faults(user: Path) -> Iterator[str]:
    folders = list(MAY_INCLUDE)
    for position, (folder, others) in enumerate(MAY_INCLUDE.items()):
        for other in set(others.split()) - set(folders[:position]):
            yield f"{folder}/ is allowed to include {other}/, which is not listed before it"
    lines: Counter[str] = Counter()
    for path in sorted(path for path in user.rglob("*") if path.is_file()):
        name, text = str(path.relative_to(user)), path.read_text()
        folder = name.partition("/")[0]
        lines[folder] += text.count("\n")
        if folder not in MAY_INCLUDE:
            yield f"{name}: add {folder}/ to MAY_INCLUDE, and to docs/design.md"
        elif path.suffix in (".c", ".h"):
            yield from include_faults(name, text)
            for pattern, homes, cure in HOMES:
                if not name.startswith(tuple(homes.split())) and (use := re.search(pattern, text)):
                    yield f"{name}: {use[0].strip()} belongs in {homes}; use {cure}"
    for folder, count in lines.items():
        if count >= LARGEST_SHARE * lines.total():
            yield f"{folder}/ has {count / lines.total():.0%} of the lines; split it"


def main() -> int:
    found = list(faults(Path(sys.argv[1])))
    for fault in found:
        print(fault, file=sys.stderr)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
