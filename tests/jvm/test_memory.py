"""The memory outside the heap, against the JVM's own pools and the kernel's own counts."""

import collections
import json
import re
from pathlib import Path

import containers
import pairs
import pytest
from console import on_terminal
from harness import Jvm, capture, lull, wait_until
from pairs import named

MIB = 1 << 20
PLUGINS = 600
PENDING = 64 * MIB
VIEWED = 4 * MIB
CHOSEN = [named(name) for name in ("G1-8", "G1-17", "G1-25", "ZGC-25")]
OTHERS = [named(name) for name in ("Serial-11", "Parallel-21", "CMS-8", "Shenandoah-21", "ZGC-11",
                                   "ZGC-17", "ZGC-21-gen", "Epsilon-25")]
SHORT_TERM = [pair for pair in pairs.PAIRS if pair.collector == "G1" and 21 < pair.jdk < 25]
# With no compiler thread at work, the code cache stands still between two looks at it.
STEADY = ["-XX:MaxDirectMemorySize=1g", "-Xbatch", "-XX:TieredStopAtLevel=1", "-Xms64m",
          "-XX:+AlwaysPreTouch"]


def leaking(pair, *flags, **options):
    jvm = Jvm(pair, "Outside", heap="64m", flags=[*STEADY, *flags], **options)
    jvm.ask(f"leak {PENDING // MIB}")
    return jvm


@pytest.fixture(scope="module", params=CHOSEN, ids=str)
def jvm(request):
    # No collection may come unasked, and free the buffers that a test has dropped.
    quiet = ["-XX:-ZProactive"] if request.param.collector == "ZGC" else []
    with leaking(request.param, *quiet) as started:
        yield started


def pools(jvm, pattern):
    """The used and the committed bytes of the pools whose names match."""
    rows = [(int(used), int(committed))
            for name, used, committed in re.findall(r"([^,]+)=(\d+)/(\d+),", jvm.ask("pools"))
            if re.fullmatch(pattern, name)]
    return sum(row[0] for row in rows), sum(row[1] for row in rows)


def assert_agrees(jvm, *options):
    jvm.ask("pools")
    memory = capture(jvm, "--clock", "poll", *options)["memory"]
    smaps = Path(f"/proc/{jvm.pid}/smaps").read_text()
    assert memory["direct"] == pools(jvm, "direct")[0] >= PENDING + VIEWED
    for part, pattern in (("metaspace", "Metaspace"), ("class_space", "Compressed Class Space"),
                          ("code_cache", "Code.*")):
        assert (memory[part], memory["committed"][part]) == \
            pytest.approx(pools(jvm, pattern), rel=0.02), part
    resident = memory["resident"]
    assert sum(resident.values()) == memory["rss"]
    assert memory["rss"] + memory["rss_repeated"] == \
        pytest.approx(1024 * sum(map(int, re.findall(r"^Rss: +(\d+)", smaps, re.M))), rel=0.02)
    if jvm.pair.collector == "ZGC":
        views = re.findall(r"java_heap.*?^Rss: +(\d+)", smaps, re.M | re.S)
        assert resident["heap"] + memory["rss_repeated"] == 1024 * sum(map(int, views))
    # All but that one have touched their heap from end to end.
    if jvm.pair != named("ZGC-11"):
        assert resident["heap"] == pytest.approx(64 * MIB, rel=0.02)
    assert resident["direct"] == memory["direct"]
    assert resident["mapped_files"] > 8 * MIB
    for part in "metaspace", "code_cache", "thread_stacks":
        assert 0 < resident[part] <= memory["committed"][part], part
    return memory


def test_the_summary_agrees_with_the_jvm_and_the_kernel(jvm):
    assert_agrees(jvm)


@pairs.on(OTHERS + SHORT_TERM)
def test_other_jdks_and_collectors(pair):
    with leaking(pair) as jvm:
        if pair.collector != "Epsilon":
            jvm.ask("gc")
        memory = assert_agrees(jvm)
        assert bool(memory["rss_repeated"]) == (pair.collector == "ZGC" and not pair.generational)


@pairs.on([named("G1-8"), named("ZGC-25")])
def test_without_symbols(pair):
    libjvm = containers.libjvm_of(pair.jdk)
    with leaking(pair, wrapper=containers.mounted(containers.stripped(libjvm), libjvm)) as jvm:
        assert_agrees(jvm)


def test_a_jvm_without_buffers_has_none_and_is_in_the_cgroup_of_the_test():
    with Jvm(pairs.ANY, "Idle") as jvm:
        memory = capture(jvm, "--clock", "poll")["memory"]
        assert memory["direct"] == memory["resident"]["direct"] == 0
        assert memory["cgroup_usage"] > memory["resident"]["heap"]
        assert "outweigh" not in lull(jvm.pid).stdout


def plugins_in(document):
    return [group for group in document["loaders"] if group["name"] == "Outside$PluginLoader"]


def test_loaders_are_grouped_by_their_class(jvm):
    document = capture(jvm, "--by", "loader")
    [plugins] = plugins_in(document)
    assert plugins["loaders"] == plugins["defined_classes"] == plugins["instances"] == PLUGINS
    assert plugins["repeated"] == [{"name": "Outside$Plugin", "copies": PLUGINS}]
    assert plugins["bytes"] == sum(row["bytes"] for row in document["classes"]
                                   if row["name"] == "Outside$Plugin")
    assert sum(group["metaspace"] for group in document["loaders"]) == \
        pytest.approx(pools(jvm, "Metaspace")[0], rel=0.02)
    lines = on_terminal(80, jvm.pid, "--by", "loader")
    assert len(lines) <= 24 and max(map(len, lines)) <= 80
    assert re.search(r"600 +600 .* Outside\$PluginLoader\n +600 copies of Outside\$Plugin\n",
                     "\n".join(lines))


@pairs.on([named("G1-8"), named("G1-21")])
def test_a_loaders_metaspace_is_what_jcmd_says_until_it_is_unloaded(pair):
    with leaking(pair) as jvm:
        [plugins] = plugins_in(capture(jvm, "--by", "loader"))
        rows = re.findall(r"(\d+) +(\d+)  Outside\$PluginLoader", jvm.jcmd("VM.classloader_stats"))
        assert len(rows) == PLUGINS
        # JDK 8's pools count the headers of a loader's two chunks, and jcmd does not.
        headers = 2 * 40 * PLUGINS if pair.jdk == 8 else 0
        assert [plugins["metaspace_committed"], plugins["metaspace"] - headers] == \
            [sum(map(int, column)) for column in zip(*rows)]
        jvm.ask("unload")
        assert not plugins_in(capture(jvm, "--by", "loader"))


def test_text_and_diff_show_where_the_process_grew(tmp_path):
    before, after = tmp_path / "before.lull", tmp_path / "after.lull"
    with leaking(pairs.ANY) as jvm:
        lull(jvm.pid, "--by", "loader", "-o", before, check=True)
        jvm.ask("leak 32")
        lull(jvm.pid, "--by", "loader", "-o", after, check=True)
    lines = lull("report", after).stdout.splitlines()
    assert dict(zip(lines[1].split(), lines[2].split()))["Direct"] == "104"
    assert re.match(r"Direct buffers \(104.0 MiB\) outweigh the heap", lines[-1])
    assert len(lines) <= 24
    text = lull("diff", before, after, "--by", "loader").stdout
    growth = dict(zip(*(re.search(rf"^{word} .*", text, re.M)[0].split()
                        for word in ("MiB", "growth"))))
    assert growth["Direct"] == "+36.0" and abs(float(growth["Unexplained"])) < 16
    assert re.search(r"\+600 .* Outside\$PluginLoader\n", text)
    sides = json.loads(lull("diff", before, after, "--format", "json").stdout)
    assert sides["after"]["memory"]["direct"] - sides["before"]["memory"]["direct"] == 36 * MIB


def weights(text):
    """Of a collapsed profile, by root."""
    roots = collections.Counter()
    for stack, _, weight in (line.rpartition(" ") for line in text.splitlines()):
        roots[stack.split(";")[0]] += int(weight)
    return roots


def test_one_screen_names_three_leaks_and_their_holders(jvm):
    # Without the progress bar, which is erased.
    screen = "\n".join(on_terminal(80, jvm.pid, "--live")).rpartition("\033[K")[2]
    lines = screen.splitlines()
    assert len(lines) <= 24 and max(map(len, lines)) <= 80, screen
    for row in (r"1[23]\.\d MiB +\S+% +static Outside\.CACHE: [\d,]+ byte\[\]",
                r"64\.0 MiB +native +static Outside\.PENDING: 64 DirectByteBuffer",
                r"600 Outside\$PluginLoader[^;]* static Outside\.PLUGINS",
                r"\d\.\d MiB +native .*metaspace of 600 Outside\$PluginLoader"):
        assert re.search(row, screen), screen


def test_buffers_are_counted_once_on_their_paths(jvm, tmp_path):
    saved = tmp_path / "heap.lull"
    lull(jvm.pid, "--live", "-o", saved, check=True)
    for kind, held in (("direct", {"static Outside.PENDING": PENDING,
                                   "static Outside.VIEWS": VIEWED}),
                       ("mapped", {"static Outside.INDEXES": 8 * MIB})):
        roots = weights(lull("report", saved, "--by", kind, "--format", "collapsed").stdout)
        assert {root: size for root, size in roots.items() if size >= MIB} == held
        assert sum(roots.values()) == pools(jvm, kind)[0]
    assert "held by static Outside.PLUGINS" in lull("report", saved, "--by", "loader").stdout
    assert re.search(r"64\.0 MiB +64 +static Outside.PENDING",
                     lull("report", saved, "--by", "direct").stdout)


def test_dropped_buffers_are_shown_until_they_are_freed(jvm):
    def unreached():
        memory = capture(jvm, "--live")["memory"]
        return memory["direct_unreached"], memory["mapped_unreached"]

    jvm.ask("gc")
    before = pools(jvm, "direct")
    jvm.ask("drop")
    assert unreached() == (3 * MIB, 2 * MIB)
    assert re.search(r"3\.0 MiB +native +not reached: direct buffers, not yet freed",
                     lull(jvm.pid, "--live").stdout)
    jvm.ask("gc")
    wait_until(lambda: pools(jvm, "direct") == before and pools(jvm, "mapped")[0] == 8 * MIB,
               "the cleaners to run")
    assert unreached() == (0, 0)


@pairs.on([named("G1-17"), named("ZGC-25"), named("Shenandoah-21")])
def test_buffers_are_counted_once_while_collections_move_them(pair):
    with leaking(pair) as jvm:
        jvm.ask("churn")

        def spans_a_collection():
            document = capture(jvm, "--live", "--clock", "poll")
            memory = document["memory"]
            assert memory["direct"] == PENDING + VIEWED and memory["direct_unreached"] == 0
            assert sum(path.get("direct_bytes", 0) for path in document["paths"]) == \
                memory["direct"]
            assert sum(memory["resident"].values()) == memory["rss"]
            return document["quality"]["collections_during"]

        for _ in range(3):
            wait_until(spans_a_collection, "a collection during a trace")


@pairs.on([named("G1-8"), named("ZGC-25")])
def test_nothing_is_lost_while_loaders_and_threads_come_and_go(pair):
    with leaking(pair) as jvm:
        jvm.ask("redeploy")
        seen = set()

        def has_seen_four():
            document = json.loads(lull(jvm.pid, "--by", "loader", "--format", "json").stdout)
            assert sum(document["memory"]["resident"].values()) == document["memory"]["rss"]
            [plugins] = plugins_in(document)
            assert plugins["loaders"] >= PLUGINS
            assert document["memory"]["direct"] == PENDING + VIEWED
            seen.add(document["generations"][-1]["collections"])
            return len(seen) == 4

        wait_until(has_seen_four, "captures after four collections")


@pairs.on([named("G1-8"), named("Serial-8")])
def test_loaders_keep_their_classes_while_the_heap_is_compacted(pair):
    """JDK 8 has a loader's class only in its object, which each of these collections moves."""
    with leaking(pair) as jvm:
        jvm.ask("redeploy")
        for _ in range(40):
            result = lull(jvm.pid, "--by", "loader", "--format", "json")
            assert result.returncode == 0, result.stderr
            assert {group["name"] for group in json.loads(result.stdout)["loaders"]} == \
                {"(bootstrap)", "Outside$PluginLoader", "sun.misc.Launcher$AppClassLoader"}
