"""What lull shows a person: on a terminal, and when it refuses."""

import fcntl
import os
import pty
import re
import struct
import subprocess
import termios

import pytest
from harness import LULL


def on_terminal(columns, *arguments, rows=24):
    """The lines that lull shows on a terminal of that width."""
    master, slave = pty.openpty()
    fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))
    with subprocess.Popen([LULL, *map(str, arguments)], stdout=slave, stderr=slave) as process:
        os.close(slave)
        shown = b""
        with open(master, "rb", buffering=0) as screen, pytest.raises(OSError):
            while chunk := screen.read(4096):  # a terminal's end is EIO
                shown += chunk
    assert process.returncode == 0, shown
    return shown.decode().splitlines()


def first_screen(*arguments):
    """What lull leaves on a terminal of 80 by 24, which it must fit. Each gap is one space."""
    lines = "\n".join(on_terminal(80, *arguments)).rpartition("\033[K")[2].splitlines()
    assert len(lines) <= 24 and max(map(len, lines)) <= 80, "\n".join(lines)
    print(*lines, sep="\n")
    return " ".join(" ".join(lines).split())


def assert_refused(result, cause, cure):
    assert (result.returncode, result.stdout) == (1, ""), result.stderr
    [line] = result.stderr.splitlines()
    assert re.search(f"{cause}.*{cure}", line)
