"""A real memory cgroup, for the fixture `group`."""

import os
import re
from pathlib import Path

from harness import wait_until


class Group:
    """A new memory cgroup without swap, in either version."""

    def __init__(self):
        own = re.search(r":memory:/(.*)", Path("/proc/self/cgroup").read_text())
        self.v1 = bool(own)
        # In version 2 a group that has processes, as the test's has, cannot hand memory down.
        parent = Path("/sys/fs/cgroup", *(["memory", own[1]] if own else []))
        self.folder = parent / f"lull-test-{os.getpid()}"
        self.folder.mkdir()
        self.enter = ["sh", "-c", 'echo 0 > "$0" && exec "$@"', self.folder / "cgroup.procs"]
        if (swap := self._file("swappiness", "swap.max")).exists():
            swap.write_text("0")

    def _file(self, in_v1, in_v2):
        return self.folder / f"memory.{in_v1 if self.v1 else in_v2}"

    def charge(self):
        return int(self._file("usage_in_bytes", "current").read_text())

    def leave_room(self, room):
        self._file("limit_in_bytes", "max").write_text(str(self.charge() + room))

    def kills(self):
        return int(re.search(r"oom_kill (\d+)", self._file("oom_control", "events").read_text())[1])

    def remove(self):
        wait_until(lambda: not (self.folder / "cgroup.procs").read_text(), "the group to empty")
        self.folder.rmdir()
