"""What the demo and the benchmark run: lull, and a Java program to point it at."""

import contextlib
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import jdks

LULL = os.environ.get("LULL", "build/lull")


class JavaProgram:
    """It prints "ready", answers a line with a line, and exits when its input closes."""

    def __init__(self, process: "subprocess.Popen[str]") -> None:
        self.pid = process.pid
        self._process = process

    def read_line(self) -> str:
        assert self._process.stdout
        return self._process.stdout.readline().strip() or sys.exit("the JVM has exited")

    def ask(self, line: str) -> str:
        print(line, file=self._process.stdin, flush=True)
        return self.read_line()


@contextlib.contextmanager
def running(source: Path, flags: list[str], arguments: list[str]) -> Iterator[JavaProgram]:
    """Compiles the source, and runs it on the newest JDK for the length of the block."""
    tools = jdks.newest() / "bin"
    with tempfile.TemporaryDirectory(prefix="lull-") as classes:
        subprocess.run([tools / "javac", "-d", classes, source], check=True)
        command = [str(tools / "java"), *flags, "-cp", classes, source.stem, *arguments]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                              text=True) as process:
            program = JavaProgram(process)
            if (line := program.read_line()) != "ready":
                sys.exit(f"{source.stem} did not start: {line}")
            yield program
