"""Counts the items of fixtures/java8/Changing.java, again and again while it changes."""

import collections
import json

import dumps
from harness import Jvm, counts, dice, lull
from stress import FULL

WAYS = """still statics fields far sessions swapped-statics swapped-fields local pipeline borrowed
register running-loop backlog copy-on-write shuffled priority-queue ring blocking-queue
concurrent-queue pool read-cache evicting-cache tree skip-list random-tree persistent-tree
resized-map""".split()
ITEMS = 500_000 if FULL else 200_000
GARBAGE_MB_PER_S = 100
TOLERANCE = 0.02

# `share` is of the true number of items.
Reading = collections.namedtuple("Reading", "share is_marked text")


def changing(pair, way, flags=(), items=ITEMS):
    jvm = Jvm(pair, "Changing", way, items, GARBAGE_MB_PER_S, dice(way).getrandbits(31),
              heap="1g", flags=["-Xms1g", *flags])
    jvm.items = items
    return jvm


def read_live(jvm, name="Changing$Item", wrapper=()):
    result = lull("capture", jvm.pid, "--live", "--format", "json", wrapper=wrapper)
    assert result.returncode == 0, result.stderr
    document = json.loads(result.stdout)
    items = counts(document).get(name, [0])[0]
    quality = document["quality"]
    return Reading(items / jvm.items, quality["approximate"], quality["notes"])


def read_dump(jvm, path, name="Changing$Item", wrapper=()):
    result = lull("dump", jvm.pid, "-o", path, wrapper=wrapper)
    assert result.returncode == 0, result.stderr
    reached = dumps.count_reached(path)
    path.unlink()
    return Reading(reached.get(name, 0) / jvm.items, "lull/ApproximateDump" in reached,
                   result.stderr)


def is_right(reading):
    return abs(reading.share - 1) <= TOLERANCE
