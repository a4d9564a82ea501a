"""Installs conda-forge's packages in lull's cache, with micromamba."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "lull"


def is_installed(package: str, version: str, prefix: Path) -> bool:
    # micromamba writes this record last, so an interrupted install does not count.
    return any(prefix.glob(f"conda-meta/{package}-{version}-*.json"))


def install(package: str, version: str, prefix: Path, *options: str) -> None:
    """Does nothing if the package is there, or if micromamba is not."""
    if is_installed(package, version, prefix) or not shutil.which("micromamba"):
        return
    print(f"Installing {package} {version} in {prefix}", file=sys.stderr)
    shutil.rmtree(prefix, ignore_errors=True)
    subprocess.run(["micromamba", "create", "--yes", "--quiet", "--override-channels",
                    "--channel", "conda-forge", "--prefix", prefix, *options,
                    f"{package}={version}"], stdout=sys.stderr, check=True)
