"""What the demo, the benchmark and the soak run: lull, and a Java program to point it at."""

import atexit
import contextlib
import functools
import os
import re
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Optional

import jdks

LULL = os.environ.get("LULL", "build/lull")


class JavaProgram:
    """It prints "ready", answers a line with a line, and exits when its input closes."""

    def __init__(self, process: "subprocess.Popen[str]", home: Path) -> None:
        self.pid = process.pid
        self.home = home
        self._process = process

    def read_line(self) -> str:
        assert self._process.stdout
        return self._process.stdout.readline().strip() or sys.exit("the JVM has exited")

    def ask(self, line: str) -> str:
        print(line, file=self._process.stdin, flush=True)
        return self.read_line()


@functools.cache
def _compiled(source: Path, home: Path) -> str:
    classes = tempfile.TemporaryDirectory(prefix="lull-")
    atexit.register(classes.cleanup)
    subprocess.run([home / "bin/javac", "-d", classes.name, source], check=True)
    return classes.name


@contextlib.contextmanager
def running(source: Path, flags: list[str], arguments: list[str], home: Optional[Path] = None,
            jars: Sequence[Path] = ()) -> Iterator[JavaProgram]:
    """Compiles the source, and runs it during the block, by default on the newest JDK."""
    home = home or jdks.newest()
    class_path = ":".join([_compiled(source, home), *map(str, jars)])
    command = [str(home / "bin/java"), *flags, "-cp", class_path, source.stem, *arguments]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          text=True) as process:
        program = JavaProgram(process, home)
        if (line := program.read_line()) != "ready":
            sys.exit(f"{source.stem} did not start: {line}")
        yield program


class Watch:
    """A running `lull watch`."""

    def __init__(self, pid: int, log: Path) -> None:
        self.pid = pid
        self.log = log
        self.store = log.with_name("store")
        while not (serving := re.search(r"serving (\S+)/", log.read_text())):
            if os.waitid(os.P_PID, pid, os.WEXITED | os.WNOHANG | os.WNOWAIT):
                sys.exit(log.read_text())
            time.sleep(0.01)
        self.url = serving[1]
        self.server_pid = self.children()[0]

    def children(self) -> list[int]:
        path = Path(f"/proc/{self.pid}/task/{self.pid}/children")
        return [int(pid) for pid in path.read_text().split()]

    def get(self, path: str) -> bytes:
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(self.url + path, timeout=60) as response:
            return bytes(response.read())


@contextlib.contextmanager
def watching(*arguments: str) -> Iterator[Watch]:
    """Runs `lull watch` with a store and a port of its own for the length of the block."""
    with tempfile.TemporaryDirectory(prefix="lull-") as folder:
        log = Path(folder) / "log"
        command = [LULL, "watch", "--dir", f"{folder}/store", "--listen", "127.0.0.1:0", *arguments]
        with log.open("w") as text, subprocess.Popen(command, stdout=text, stderr=text) as process:
            try:
                yield Watch(process.pid, log)
            finally:
                process.terminate()
