"""Starts a small, busy JVM, and shows what lull sees in it."""

import subprocess
import sys
from pathlib import Path

from programs import LULL, running


def main() -> None:
    with running(Path(__file__).with_name("Shop.java"),
                 ["-XX:+UseG1GC", "-Xmx256m", "-Xmn24m"], []) as shop:
        for arguments in (["events", str(shop.pid), "--duration", "1s"],
                          ["capture", str(shop.pid)]):
            print("\n$ lull", *arguments, flush=True)
            if status := subprocess.call([LULL, *arguments]):
                sys.exit(status)


if __name__ == "__main__":
    main()
