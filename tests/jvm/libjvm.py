"""Looks at the libjvm.so of a running fixture."""

import re
import subprocess
from pathlib import Path


def address_of(jvm, symbol):
    maps = Path(f"/proc/{jvm.pid}/maps").read_text()
    base, path = re.search(r"^(\w+)-\S+ \S+ 0+ \S+ \S+ +(.*/libjvm\.so)$", maps, re.M).groups()
    symbols = subprocess.check_output(["nm", path], text=True)
    return int(base, 16) + int(re.search(rf"^(\w+) \w {symbol}$", symbols, re.M)[1], 16)


def code_is_patched(jvm):
    """Whether libjvm.so's code in memory differs from the file, as it does under a probe."""
    for line in Path(f"/proc/{jvm.pid}/maps").read_text().splitlines():
        span, rights, offset, *_, path = line.split(maxsplit=5)
        if "x" in rights and path.endswith("/libjvm.so"):
            start, end = (int(address, 16) for address in span.split("-"))
            with open(path, "rb") as file, open(f"/proc/{jvm.pid}/mem", "rb") as memory:
                file.seek(int(offset, 16))
                memory.seek(start)
                code = file.read(end - start)
                if code != memory.read(len(code)):
                    return True
    return False
