"""Reads thread dumps, lull's and jcmd's alike."""

import json
import re

from harness import FIXTURES, lull

COMPILERS = {
    "interpreted": ["-Xint"],
    "c1": ["-Xbatch", "-XX:TieredStopAtLevel=1"],
    "c2": ["-Xbatch", "-XX:-TieredCompilation", "-XX:CompileThreshold=400"],
}


def parse(text):
    """For each thread's name, the lines of its state, frames and locks, without modules."""
    threads = {}
    # JDK 11 says that of a thread that is still waiting.
    text = text.replace("- waiting to re-lock in wait()", "- locked")
    for block in text.partition("\nFound one Java-level")[0].split("\n\n"):
        if name := re.match(r'"(.*)" #\d+', block):
            lines = re.findall(r"^\s+((?:java.lang.Thread.State:|at|-) .*)", block, re.MULTILINE)
            # A hidden class's suffix is an address, or on JDK 8 a hash that jcmd makes up.
            threads[name[1]] = [re.sub(r"(?<=\()[\w.]+@[^/]+/|(?<=\d)/\d+(?=\.)", "", line)
                                for line in lines]
    return threads


def printed(jvm, *options):
    result = lull("threads", jvm.pid, *options)
    assert (result.returncode, result.stderr) == (0, ""), result.stderr
    return result.stdout


def threads_of(jvm):
    return {thread["name"]: thread for thread in json.loads(printed(jvm, "--json"))["threads"]}


def methods(thread):
    return [frame["method"] for frame in thread["frames"]]


def line_with(source, text):
    [number] = [number for number, line in enumerate(
        (FIXTURES / source).read_text().splitlines(), 1) if text in line]
    return number
