#!/usr/bin/python3
"""Finds and installs the JDKs that the tests, the demo and the benchmark run on.

They are those in LULL_JDKS (JDK homes, separated by colons) if that is set. Otherwise they are
conda-forge's, which micromamba keeps in a cache, and the system's JDK where those leave a gap.
"""

import argparse
import functools
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import conda

LONG_TERM = {8: "8.0.472", 11: "11.0.30", 17: "17.0.18", 21: "21.0.10", 25: "25.0.2"}
SHORT_TERM = {22: "22.0.1", 23: "23.0.2", 24: "24.0.2"}
# The second are only for `make test-short-term`.
VERSIONS = LONG_TERM | (SHORT_TERM if os.environ.get("LULL_SHORT_TERM") else {})
CACHE = conda.CACHE / "jdks"
SETTING = os.environ.get("LULL_JDKS")


def release_of(home: Path) -> int:
    """The feature release, such as 8 or 17."""
    if not (home / "bin" / "javac").exists():
        sys.exit(f"{home} is not a JDK: it has no bin/javac. LULL_JDKS lists JDK homes.")
    text = subprocess.check_output(
        [home / "bin" / "java", "-fullversion"], stderr=subprocess.STDOUT, text=True)
    match = re.search(r'"(?:1\.)?(\d+)', text)
    if not match:
        sys.exit(f"cannot tell the version of {home} from {text!r}")
    return int(match[1])


def is_cached(version: str) -> bool:
    return conda.is_installed("openjdk", version, CACHE / version)


@functools.cache
def find() -> dict[int, Path]:
    """JDK homes by feature release. Installs nothing."""
    if SETTING:
        return {release_of(Path(home)): Path(home).absolute()
                for home in SETTING.split(":") if home}
    homes = {}
    if javac := shutil.which("javac"):
        system = Path(javac).resolve().parent.parent
        homes[release_of(system)] = system
    return homes | {release: CACHE / version
                    for release, version in VERSIONS.items() if is_cached(version)}


def install(releases: list[int]) -> None:
    if SETTING:
        return
    for version in (VERSIONS[release] for release in releases):
        conda.install("openjdk", version, CACHE / version)
    find.cache_clear()


def newest() -> Path:
    """The newest JDK at hand. Installs one only if there is none."""
    if not find():
        install([max(VERSIONS)])
    if not find():
        sys.exit("found no JDK: install one, or name its home in LULL_JDKS")
    return find()[max(find())]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--newest", action="store_true", help="print the home of one JDK")
    if parser.parse_args().newest:
        print(newest())
        return
    install(list(VERSIONS))
    for release in VERSIONS:
        home = find().get(release, "missing, so its tests are skipped (see docs/development.md)")
        print(f"JDK {release}: {home}")


if __name__ == "__main__":
    main()
