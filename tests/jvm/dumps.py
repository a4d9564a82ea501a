"""Takes heap dumps, and reads them with VisualVM's heap library."""

import atexit
import functools
import json
import re
import subprocess

from harness import FIXTURES, LULL, Child, HalfCapture, hindered, jdk_home, lull

LIBRARY = "/usr/share/visualvm/visualvm/modules/org-graalvm-visualvm-lib-jfluid-heap.jar"


@functools.cache
def _reader():
    reader = Child(jdk_home(17) / "bin/java", "-XX:+UseSerialGC", "-XX:-UsePerfData", "-Xmn128m",
                   "-Xmx1g", "-cp", LIBRARY, FIXTURES / "reader" / "DumpReader.java")
    atexit.register(reader.__exit__)
    return reader


def read(question, argument):
    """See DumpReader.answer(). All but "open" are about the dump that was opened last."""
    answer = json.loads(_reader().ask(f"{question} {argument}"))
    assert not (isinstance(answer, dict) and "error" in answer), answer
    return answer


@functools.cache
def _counter():
    counter = Child(jdk_home(17) / "bin/java", "-XX:+UseSerialGC", "-XX:-UsePerfData", "-Xmx3g",
                    FIXTURES / "reader" / "ReachedCounter.java")
    atexit.register(counter.__exit__)
    return counter


def count_reached(path):
    """For each class in the file, how many instances the roots lead to. Names have slashes."""
    return {name: int(count)
            for name, count in re.findall(r"(\S+)=(\d+)", _counter().ask(str(path)))}


def refusal(path):
    """Why the reader does not open the file."""
    return json.loads(_reader().ask(f"open {path}"))["error"]


def summary(result):
    """The figures of a whole dump's summary."""
    assert result.returncode == 0, result.stderr
    assert "not of one instant" in result.stderr and "note:" not in result.stderr, result.stderr
    assert re.search(r"\((uprobe|usdt|poll) clock\)", result.stderr)
    figures = re.search(r"(?P<objects>\S+) objects.*meanwhile: (?P<collections>\S+);.*"
                        r"are null: (?P<unresolved>\S+)", result.stderr, re.DOTALL)
    return {name: int(count.replace(",", "")) for name, count in figures.groupdict().items()}


def dump(jvm, path, *options, wrapper=()):
    return summary(lull("dump", jvm.pid, "-o", path, *options, wrapper=wrapper))


class HalfDump(HalfCapture):
    """`lull dump`, standing still where the settings of fixtures/c/hinder.c say."""

    def __init__(self, jvm, path, *options, **settings):
        Child.__init__(self, *hindered(**settings), LULL, "dump", jvm.pid, "-o", path, *options,
                       stderr=subprocess.PIPE)
        self.wait_for_stop()
