"""Takes `--live` captures, and reads their retention paths."""

import collections

from harness import capture, counts


def trace(jvm, *options, wrapper=()):
    """A complete and exact `--live` capture, whose two trees add up to its classes."""
    document = capture(jvm, "--live", *options, wrapper=wrapper)
    assert document["quality"]["scope"] == "reachable"
    total = sum(count.bytes for count in counts(document).values())
    for tree in "paths", "retained":
        assert sum(node["bytes"] for node in document[tree]) == total
    assert sum(owner["retained_bytes"] for owner in document["owners"]) <= total
    return document


def leaves(document):
    """Each path that counts objects, as a tuple of frames, with its node."""
    stacks = []
    for node in document["paths"]:
        stacks.append((() if node["parent"] is None else stacks[node["parent"]]) + (node["frame"],))
        if node["instances"]:
            yield stacks[-1], node


def holders(document, name):
    """The instances of a class on each path, which is given without the class."""
    return {frames[:-1]: node["instances"] for frames, node in leaves(document)
            if frames[-1] == name}


def instances_by_root(document, name):
    roots = collections.Counter()
    for frames, instances in holders(document, name).items():
        roots[frames[0]] += instances
    return dict(roots)


def bytes_by_root(document):
    roots = collections.Counter()
    for frames, node in leaves(document):
        roots[frames[0]] += node["bytes"]
    return roots
