"""Takes what `--live` finds, as JSON and as a person sees it, and holds it to a known answer."""

import json
import re
import tempfile

import pytest
from console import on_terminal
from harness import capture, lull

TOLERANCE = 0.03
COLUMNS = 80
# On the shortest paths to a server's data. Clearing one of them is never the cure for a full heap.
PLUMBING = re.compile(r"MemoryImpl|ManagementFactory|MBeanServer|ApplicationShutdownHooks|Bootstrap"
                      r"|\.Cleaner|Cleanable|ThreadGroup|ClassLoader\.classes|Registry|BeanFactory")


def about(size):
    assert size > 0
    return pytest.approx(size, rel=TOLERANCE)


def freed_by(jvm, change):
    """By how many bytes jcmd's live histogram falls while `change` runs."""
    before = jvm.live_bytes()
    change()
    return before - jvm.live_bytes()


def added_by(jvm, change):
    return -freed_by(jvm, change)


def _without_packages(frame):
    return re.sub(r"\b(?:[a-z]\w*\.)+(?=[A-Z])", "", frame)


class Findings:
    """Of one JVM, which may change or end afterwards."""

    def __init__(self, jvm):
        self.document = capture(jvm, "--live")
        # The screen is of the same capture, since a server's paths differ from one to the next.
        with tempfile.NamedTemporaryFile("w", suffix=".json") as file:
            json.dump(self.document, file)
            file.flush()
            self.screen = "\n".join(on_terminal(COLUMNS, "report", file.name))
        self.owners = self.document["owners"]
        self.dead_loaders = self.document["dead_loaders"]
        self.heap_bytes = sum(row["bytes"] for row in self.document["classes"])
        assert sum(node["bytes"] for node in self.document["retained"]) == self.heap_bytes
        assert sum(owner["retained_bytes"] for owner in self.owners) <= self.heap_bytes

    def leaders(self, count):
        """The `fields` of the first owners."""
        return [owner["fields"] for owner in self.owners[:count]]

    def assert_no_plumbing(self):
        assert not [owner["name"] for owner in self.owners
                    if owner["retained_bytes"] > 0.02 * self.heap_bytes
                    and any(map(PLUMBING.search, owner["fields"]))]

    def assert_screen_has(self, *texts):
        """Each is whole on a line, in this order. No line is too wide, and no name is cut."""
        assert [line for line in self.screen.splitlines() if len(line) > COLUMNS] == []
        assert not re.search(r"…|[\w$]\.\.\.|\.\.\.[\w$]", self.screen), self.screen
        assert re.search(".*".join(map(re.escape, texts)), self.screen, re.DOTALL), self.screen
        frames = {node["frame"] for node in self.document["retained"]}.union(
            *(finding["path"] for finding in self.owners + self.dead_loaders),
            *(owner["fields"] for owner in self.owners))
        whole = {word for frame in frames for word in _without_packages(frame).split()}
        shown = re.findall(r"(?<![\w$-])[A-Z][\w$]*\.[a-zA-Z_][\w$]*", self.screen)
        assert set(shown) <= whole, self.screen


def save(jvm, path):
    result = lull("capture", jvm.pid, "--live", "-o", path)
    assert result.returncode == 0, result.stderr
    return path


def changed_owners(before, after):
    """The growth in bytes of each owner that `lull diff` shows as changed, by its fields."""
    result = lull("diff", before, after, "--format", "json")
    assert result.returncode == 0, result.stderr
    owners = json.loads(result.stdout)["owners"]
    assert owners
    return {" and ".join(owner["fields"]): owner["growth"]["bytes"]
            for owner in owners if owner["changed"]}
