"""Captures and traces that no one JVM would give, and ways to run lull on them."""

import gzip
import json
from pathlib import Path

from harness import lull

V1 = Path(__file__).with_name("v1")

# Each as the JSON has it, and as a format that shows printable text does.
ODD_NAMES = {
    "a\"b'c\\d": "a\"b'c\\d",
    "semi;colon": "semi;colon",
    "</script><script>alert(1)</script><!--": "</script><script>alert(1)</script><!--",
    "<img src=x onerror=alert(1)>": "<img src=x onerror=alert(1)>",
    "two\r\nlines": "two\\u000d\\u000alines",
    "\033[2Jclear": "\\u001b[2Jclear",
    "nul\0here": "nul\\u0000here",
    "\u202eoverride": "\\u202eoverride",
    "worker 12": "worker 12",
    "__proto__": "__proto__",
    "Gr\u00fc\u00dfe\U0001f600": "Gr\u00fc\u00dfe\U0001f600",
}


def traced(*stacks, **jvm):
    """A --live capture of (frames, instances, bytes), where the last frame is the class."""
    classes, paths, index = {}, [], {}
    for frames, instances, size in stacks:
        for depth, frame in enumerate(frames, 1):
            if (key := tuple(frames[:depth])) not in index:
                index[key] = len(paths)
                paths.append(dict(parent=index.get(key[:-1]), frame=frame, instances=0, bytes=0))
        number, row = classes.setdefault(
            frames[-1], (len(classes), dict(name=frames[-1], instances=0, bytes=0)))
        paths[-1]["class"] = number
        for tally in row, paths[-1]:
            tally["instances"] += instances
            tally["bytes"] += size
    return {
        "format": "lull-capture", "version": 1, "time": "2030-01-02T03:04:05.678Z",
        "jvm": {"pid": 4242, "version": "21.0.10", "collector": "G1", "main": "com.example.Shop",
                "start_time": "2030-01-01T00:00:00.000Z", "flags": {"MaxHeapSize": 1 << 32}, **jvm},
        "quality": {"clock": "uprobe", "scope": "reachable", "complete": True, "notes": []},
        "heap": {"used": 1 << 31, "capacity": 1 << 32, "unreached_bytes": 1 << 20},
        "classes": [row for _, row in classes.values()], "paths": paths,
    }


MAP = ["static Shop.ORDERS", "java.util.HashMap.table", "java.util.HashMap$Node[]"]
SHOP = [
    (MAP + ["java.util.HashMap$Node.value", "Shop$Order.note", "Note"], 3000, 600 << 20),
    (MAP + ["java.util.HashMap$Node"], 5000, 200 << 20),
    (["thread main", "Cart.items", "Note"], 1000, 150 << 20),
    (["static Shop.LOG", "Entry"], 7000, 50 << 20),
]


def with_buffers(direct=300 << 20):
    """SHOP, with direct buffers on its last path, and loaders of the class Note."""
    document = traced(*SHOP)
    document["paths"][-1]["direct_bytes"] = direct
    resident = {"heap": 100 << 20, "direct": direct, "unexplained": 100 << 20}
    document["memory"] = {"rss": sum(resident.values()), "direct": direct, "resident": resident,
                          "cgroup_usage": 900 << 20, "cgroup_limit": 1 << 30,
                          "direct_unreached": 20 << 20, "mapped_unreached": 0}
    document["loaders"] = [{"name": "Note", "loaders": 4000, "defined_classes": 4000,
                            "metaspace_committed": 50 << 20,
                            "repeated": [{"name": "<b>Plugin", "copies": 4000}]}]
    return document


def odd():
    """Has each odd name as a root, a field and a class, and all of them in the JVM's own name."""
    everything = "".join(ODD_NAMES)
    document = traced(*(([name, name, name], 1, 1 << 20) for name in ODD_NAMES),
                      main=everything, version=everything, container=everything)
    document["quality"]["notes"] = [everything]
    document["regions"] = [dict(start="0x0", end="0x100000", kind=name, live_bytes=1)
                           for name in ODD_NAMES]
    return document


def large():
    """Over 50,000 frames, some 64 deep, and more stacks than Pyroscope takes."""
    deep = [f"com.example.Link.next{depth}" for depth in range(62)]
    return traced(
        *(([f"static Big.F{i % 50}", f"com.example.Part{i}.item", f"com.example.Item{i % 9000}"],
           1 + i % 7, 24 * (1 + i)) for i in range(24000)),
        *(([f"static Deep.F{i}", *deep, "Tail"], 1, 1 << 26) for i in range(40)))


def totals(document):
    return (sum(row["instances"] for row in document["classes"]),
            sum(row["bytes"] for row in document["classes"]))


def save(path, document):
    path.write_text(json.dumps(document))
    return path


def unpack(path):
    return gzip.decompress(path.read_bytes()).decode()


def events_of(path):
    return [json.loads(line) for line in unpack(path).splitlines()]


def output(*arguments, status=0, **options):
    result = lull(*arguments, **options)
    assert result.returncode == status, result.stderr
    return result.stdout


def render(source, target, *options):
    output("report", source, "-o", target, *options)
    return target
