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


def tree_of(stacks, classes):
    """The nodes of (frames, instances, bytes[, direct bytes]), and each one's index by its frames.

    The last frame is the class, which is added to `classes` if it is new.
    """
    nodes, index = [], {}
    for frames, instances, size, *direct in stacks:
        for depth, frame in enumerate(frames, 1):
            if (key := tuple(frames[:depth])) not in index:
                index[key] = len(nodes)
                nodes.append(dict(parent=index.get(key[:-1]), frame=frame, instances=0, bytes=0))
        number, row = classes.setdefault(
            frames[-1], (len(classes), dict(name=frames[-1], instances=0, bytes=0)))
        leaf = nodes[index[key]]
        leaf["class"] = number
        if direct:
            leaf["direct_bytes"] = direct[0]
        for tally in row, leaf:
            tally["instances"] += instances
            tally["bytes"] += size
    return nodes, index


def traced(*stacks, **jvm):
    """A --live capture with only paths, of (frames, instances, bytes)."""
    classes = {}
    paths, _ = tree_of(stacks, classes)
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


def owner(name, at, below, path=None, real=None, holders=None, **figures):
    """An owner for owned(): it has the frames `at` in the retained tree, and stacks `below` them.

    In `paths` the stacks are below the frames `real`. One with no name is memory with no owner.
    """
    return dict(name=name, at=at, below=below, path=path or at, real=real or at, holders=holders,
                figures=figures)


def owned(*owners, **jvm):
    """A --live capture with both trees and the owners."""
    def stacks(top):
        return [(each[top] + frames, *rest) for each in owners for frames, *rest in each["below"]]

    def finding(each):
        size = sum(stack[2] for stack in each["below"])
        native = sum(sum(stack[3:]) for stack in each["below"])
        is_shared = each["at"][-1].startswith("(shared) ")
        return {"name": each["name"], "kind": "shared" if is_shared else "field",
                "fields": each["holders"] or each["at"][-1:], "retained_bytes": size,
                "shared_bytes": size * is_shared, "soft_bytes": 0, "native_bytes": native,
                "instances": 1, "largest_instance_bytes": size + native, "entries": 0,
                "largest_entry_bytes": 0, "entry_class": None, "inner_field": None,
                "inner_bytes": 0, "threads": 0, "largest_thread": None,
                "path": each["path"], **each["figures"]}

    document = traced(*stacks("real"), **jvm)
    document["retained"], index = tree_of(stacks("at"), {})
    named = sorted((each for each in owners if each["name"]),
                   key=lambda each: -sum(sum(stack[2:]) for stack in each["below"]))
    document["owners"], document["dead_loaders"] = list(map(finding, named)), []
    for number, each in enumerate(named):
        document["retained"][index[tuple(each["at"])]]["owner"] = number
    for each in owners:
        if each["holders"]:
            document["retained"][index[tuple(each["at"])]]["holders"] = each["holders"]
    return document


CATALINA = "org.apache.catalina."
DAEMON = f"static {CATALINA}startup.Bootstrap.daemon"
TO_CONTEXT = [DAEMON, *(CATALINA + step for step in (
    "startup.Bootstrap.catalinaDaemon", "startup.Catalina.server", "core.StandardServer.services",
    "core.StandardService.engine", "core.ContainerBase.children"))]
SESSIONS = CATALINA + "session.ManagerBase.sessions"
ATTRIBUTES = CATALINA + "session.StandardSession.attributes"
WEBAPP_LOADER = CATALINA + "loader.ParallelWebappClassLoader"
IN_MAP = ["java.util.concurrent.ConcurrentHashMap.table",
          "java.util.concurrent.ConcurrentHashMap$Node[]",
          "java.util.concurrent.ConcurrentHashMap$Node.val"]
TO_DEAD_LOADERS = ["thread Timer-*", "java.lang.Thread.contextClassLoader"]


def server_owners(sessions=15000):
    """One owner of each sort, for owned()."""
    pool = ["static com.example.text.TextPool.DEFAULT", "com.example.text.TextPool.bytes"]
    to_sessions = [*TO_CONTEXT, CATALINA + "core.StandardContext.manager", SESSIONS]
    orders = ["com.example.Audit.recent", "static com.example.Orders.BY_ID"]
    local = ["thread http-nio-8080-exec-*", "thread-local com.example.Render.BUFFER"]
    return [
        owner("TextPool.bytes", pool, [(["byte[]"], 1, 300 << 20)],
              entries=1, entry_class="byte[]"),
        owner("ManagerBase.sessions", [DAEMON, SESSIONS],
              [([CATALINA + "session.StandardSession"], sessions, 600 * sessions),
               ([ATTRIBUTES, "java.lang.String"], 10 * sessions, 240 * sessions),
               ([ATTRIBUTES, "byte[]"], 10 * sessions, 3760 * sessions)],
              path=to_sessions, real=to_sessions + IN_MAP, entries=sessions,
              entry_class=CATALINA + "session.StandardSession", inner_field=ATTRIBUTES,
              inner_bytes=4000 * sessions),
        owner("Audit.recent and static Orders.BY_ID", ["(shared) com.example.Order"],
              [(["com.example.Order"], 300000, 12 << 20),
               (["com.example.Order.note", "byte[]"], 300000, 43 << 20)],
              holders=orders, path=orders[1:], real=orders[1:] + IN_MAP, instances=300000,
              largest_instance_bytes=200, entries=300000, entry_class="com.example.Order"),
        owner("thread-local Render.BUFFER", local, [(["char[]"], 200, 40 << 20)],
              real=["thread http-nio-8080-exec-7", local[1]], instances=200, threads=200,
              largest_instance_bytes=32 << 20, largest_thread="http-nio-8080-exec-7",
              entries=200, entry_class="char[]"),
        owner("static Frames.POOL", ["static com.example.net.Frames.POOL"],
              [(["java.nio.DirectByteBuffer"], 32, 2048, 32 << 20)],
              entries=32, entry_class="java.nio.DirectByteBuffer"),
        owner("static Thumbnails.CACHE", ["static com.example.Thumbnails.CACHE"],
              [(["java.lang.ref.SoftReference"], 500, 20000),
               (["(softly reachable)", "int[]"], 500, 20 << 20)],
              soft_bytes=20 << 20, entries=500, entry_class="java.lang.ref.SoftReference"),
        owner("Thread.contextClassLoader", TO_DEAD_LOADERS,
              [([WEBAPP_LOADER], 9, 1800),
               (["static com.example.Plugin.TABLE", "long[]"], 9, 18 << 20)],
              real=["thread Timer-3", TO_DEAD_LOADERS[1]], instances=9, threads=9,
              largest_instance_bytes=(2 << 20) + 200, entries=9, entry_class=WEBAPP_LOADER,
              inner_field="static com.example.Plugin.TABLE", inner_bytes=18 << 20),
        owner("String (many holders)", ["(shared) java.lang.String"],
              [(["java.lang.String"], 40000, 960000), (["byte[]"], 40000, 2 << 20)],
              path=["JNI global"], real=["JNI global"], instances=40000,
              largest_instance_bytes=9000, entries=40000, entry_class="java.lang.String"),
        owner(None, [DAEMON], [([CATALINA + "startup.Bootstrap"], 1, 32)]),
        owner(None, ["static com.example.Orders.BY_ID"],
              [(["java.util.concurrent.ConcurrentHashMap$Node"], 10000, 320000)]),
    ]


def server(sessions=15000):
    """A capture of a web server with all that --live can say."""
    document = owned(*server_owners(sessions), main=CATALINA + "startup.Bootstrap")
    resident = {"heap": 700 << 20, "direct": 32 << 20, "metaspace": 90 << 20,
                "code_cache": 30 << 20, "thread_stacks": 20 << 20, "mapped_files": 25 << 20,
                "unexplained": 60 << 20}
    document["memory"] = {"rss": sum(resident.values()), "direct": 32 << 20, "resident": resident,
                          "cgroup_usage": 980 << 20, "cgroup_limit": 2 << 30,
                          "direct_unreached": 0, "mapped_unreached": 0}
    document["dead_loaders"] = [{"name": WEBAPP_LOADER, "count": 9, "copies": 10,
                                 "retained_bytes": (18 << 20) + 1800,
                                 "kept_by": TO_DEAD_LOADERS[1], "path": TO_DEAD_LOADERS}]
    document["loaders"] = [
        {"name": WEBAPP_LOADER, "loaders": 10, "defined_classes": 9000,
         "metaspace_committed": 60 << 20, "retained_bytes": 21 << 20,
         "repeated": [{"name": "com.example.Plugin", "copies": 10}]},
        {"name": "(bootstrap)", "loaders": 1, "defined_classes": 3000,
         "metaspace_committed": 30 << 20, "retained_bytes": None}]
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
