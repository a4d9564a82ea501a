"""Makes the README's picture: the page for a --live capture of the demo's JVM."""

import os
import subprocess
import tempfile
from pathlib import Path

from programs import LULL, running

ROOT = Path(__file__).resolve().parents[2]
CHROMIUM = """chromium --headless --disable-gpu --disable-quic --no-first-run --disable-sync
    --disable-background-networking --disable-component-update --hide-scrollbars --log-level=3
    --window-size=1280,1000 --force-device-scale-factor=1.5""".split()


def main() -> None:
    with tempfile.TemporaryDirectory(prefix="lull-") as folder:
        page = Path(folder, "heap.html")
        with running(ROOT / "tools/demo/Shop.java", ["-XX:+UseG1GC", "-Xmx256m"], []) as shop:
            subprocess.run([LULL, "capture", str(shop.pid), "--live", "-o", page], check=True)
        subprocess.run([*CHROMIUM, *(["--no-sandbox"] if os.geteuid() == 0 else []),
                        f"--user-data-dir={folder}/profile",
                        f"--screenshot={ROOT / 'docs/page.png'}", page.as_uri()], check=True)


if __name__ == "__main__":
    main()
