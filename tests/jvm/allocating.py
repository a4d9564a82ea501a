"""Runs `lull alloc`, and reads its result."""

import collections
import json
import signal
import subprocess

from harness import LULL, PATIENCE_S, Child, Jvm, attached_programs, wait_until

# Small buffers and a large budget give a few seconds as many samples as minutes would have.
SMALL_TLABS = ["-XX:TLABSize=32k", "-XX:-ResizeTLAB"]
GENEROUS = ["--budget", "50"]


class Alloc(Child):
    """`lull alloc`, which is sampling by the time that this returns, and until finish()."""

    def __init__(self, jvm, *options):
        super().__init__(LULL, "alloc", jvm.pid, "-d", "1h", "--format", "json", *options,
                         stderr=subprocess.PIPE)
        follows = {"--live", "owner"} & set(options) and jvm.pair.collector != "Epsilon"
        programs = 3 if follows else 2
        wait_until(lambda: self.process.poll() is not None
                   or len(attached_programs(self.pid)) >= programs, "the probes")
        assert self.process.poll() is None, self.process.stderr.read()

    def result(self, status=0):
        output = "".join(iter(self.read_line, None))
        assert self.process.wait(PATIENCE_S) == status, self.process.stderr.read()
        return json.loads(output)

    def finish(self, status=0):
        """Ends it as Ctrl-C does."""
        self.process.send_signal(signal.SIGINT)
        return self.result(status)


def warmed_up(pair, flags, **options):
    """On JDK 8 a site is seen only once C2 has compiled it, which -Xbatch makes it wait for."""
    jvm = Jvm(pair, "Sites", flags=[*flags, *SMALL_TLABS, *["-Xbatch"] * (pair.jdk == 8)],
              **options)
    for _ in range(4 * (pair.jdk == 8)):
        jvm.ask("leak 8 3 64 0")
        jvm.ask("clear")
    return jvm


def methods(document, stack):
    """Innermost first."""
    return [document["allocations"]["frames"][index]["method"] for index in stack["frames"]]


def site_of(document, stack):
    site = stack["site"]
    return None if site is None else document["allocations"]["frames"][site]["method"]


def by_site(document, live=False, figure="bytes"):
    sums = collections.Counter()
    for stack in document["allocations"]["stacks"]:
        sums[site_of(document, stack)] += (stack.get("live", {}) if live else stack).get(figure, 0)
    return +sums


def summary(document):
    return {key: value for key, value in document["allocations"].items()
            if key not in ("frames", "stacks")}


def assert_sound(document):
    quality = document["quality"]
    assert quality["complete"] and not quality["approximate"], quality["notes"]


def assert_leak(document, kept):
    """Sites.leaking has made all that is alive, which is about `kept` bytes."""
    alive = by_site(document, live=True)
    assert_sound(document)
    assert alive["Sites.leaking"] > 0.95 * alive.total(), alive
    assert abs(alive["Sites.leaking"] / kept - 1) < 0.15, (alive, kept, summary(document))
