"""Generations and their spaces have the figures that jcmd, jstat and the JVM's beans give."""

import re
import subprocess

import pairs
from harness import PATIENCE_S, Jvm, capture

KIB = 1 << 10
MIB = 1 << 20
HEX = r"(0x[0-9a-f]+)"
IN_SPACES = ("Serial", "Parallel", "CMS", "Epsilon")


def jstat(jvm):
    """Its columns, with sizes in KB."""
    names, values = subprocess.run(
        [jvm.home / "bin/jstat", "-J-XX:TieredStopAtLevel=1", "-gc", str(jvm.pid)],
        stdout=subprocess.PIPE, text=True, check=True, timeout=PATIENCE_S).stdout.splitlines()
    return {name: float(value) for name, value in zip(names.split(), values.split())
            if value != "-"}


def range_of(space):
    return int(space["start"], 16), int(space["end"], 16)


def assert_spaces_equal(generations, info):
    """jcmd prints each generation's totals and reserved range, then each space's pointers."""
    totals = re.findall(rf"total (\d+)K, used (\d+)K \[{HEX}, {HEX}, {HEX}\)", info)
    assert len(totals) == (2 if len(generations) == 2 else 0)
    for ours, (capacity, used, start, _, end) in zip(generations, totals):
        assert (ours["capacity"] // KIB, ours["used"] // KIB) == (int(capacity), int(used))
        assert range_of(ours) == (int(start, 16), int(end, 16))

    theirs = [[int(word, 16) for word in re.findall(HEX, line)]
              for line in info.splitlines() if "% used [" in line]
    spaces = [*generations[0].get("spaces", []), generations[-1]]
    assert len(theirs) == len(spaces) - ("concurrent mark-sweep" in info)
    for ours, (bottom, top, *_, end) in zip(spaces, theirs):
        assert (range_of(ours)[0], ours["used"], ours["capacity"], ours["largest_free"]) == \
            (bottom, top - bottom, end - bottom, end - top), ours["name"]


def assert_regions_equal(jvm, document, info):
    heap, collector = document["heap"], jvm.pair.collector
    if collector == "ZGC":
        used, capacity = re.search(r"used (\d+)M, capacity (\d+)M", info).groups()
        assert (heap["used"], heap["capacity"]) == (int(used) * MIB, int(capacity) * MIB)
        reserved = range_of(document["generations"][0])
        assert reserved[1] - reserved[0] >= heap["max_capacity"]
    else:
        capacity, used = (re.search(r"(\d+K), used (\d+K)", info) or
                          re.search(r"(\d+[KM]) committed, (\d+[KM]) used", info)).groups()
        unit = {"K": KIB, "M": MIB}
        assert heap["capacity"] // unit[capacity[-1]] == int(capacity[:-1])
        # jcmd may leave out G1's open eden region, and take in all of a humongous object's last.
        least = heap["used"] - (MIB if collector == "G1" and jvm.pair.jdk <= 11 else 0)
        most = heap["used"] + sum(range_of(region)[1] - int(region["top"], 16)
                                  for region in document["regions"]
                                  if region["kind"] == "humongous")
        assert least // unit[used[-1]] <= int(used[:-1]) <= most // unit[used[-1]]
        start, *_, end = re.findall(HEX, re.search(r"\[0x.*\)", info)[0])
        reserved = int(start, 16), int(end, 16)
    assert all(range_of(generation) == reserved for generation in document["generations"])
    assert sum(generation["used"] for generation in document["generations"]) == heap["used"]


def widest_gap(document, generation):
    """The most room between the generation's objects, or between regions if it has no place."""
    if document["jvm"]["collector"] == "CMS":
        [old] = [region for region in document["regions"] if region["kind"] == "old"]
        start, end = range_of(old)
        taken = [(int(a, 16), int(b, 16)) for a, b in old["ranges"]]
    else:
        start, end = range_of(generation)
        taken = list(map(range_of, document["regions"]))
    edges = [start, *(edge for span in taken for edge in span), end]
    return max(b - a for a, b in zip(edges[::2], edges[1::2]))


def assert_counts_equal(jvm, generations, stat):
    ours = [generation["collections"] for generation in generations]
    if jvm.pair.collector == "Epsilon":
        assert ours == [0]
    elif jvm.pair.collector in ("ZGC", "Shenandoah"):  # jstat counts their pauses
        beans = dict(bean.split("=") for bean in jvm.ask("collections").split(","))
        cycles = [int(count) for name, count in beans.items() if "Pauses" not in name]
        assert cycles[-1] >= 2
        if jvm.pair.collector == "Shenandoah" and jvm.pair.generational:
            assert ours == [None, None]
        elif jvm.pair.generational:  # a major cycle collects the young generation once or twice
            assert ours[1] == cycles[1] and sum(cycles) <= ours[0] <= sum(cycles) + cycles[1]
        else:
            assert ours == cycles
    else:
        assert ours == [stat["YGC"], stat["FGC"]] and ours[0] > 2 and ours[1] >= 2


@pairs.on_half(pairs.PAIRS)
def test_same_figures_as_the_jdk(pair):
    flags = ["-Xms192m", "-XX:-ZProactive" if pair.collector == "ZGC" else "-Xmn16m"]
    if pair.collector == "Shenandoah":
        flags = ["-Xms192m", "-XX:ShenandoahLearningSteps=0"]
    with Jvm(pair, "Idle", heap="512m", flags=flags) as jvm:
        for command in ("gc", "grow", "gc", "allocate 64", "collections"):
            jvm.ask(command)
        info = jvm.jcmd("GC.heap_info")
        document = capture(jvm, "--clock", "poll", "--by", "region")
        generations = document["generations"]
        spaces = {space["name"]: space for space in generations[0].get("spaces", [])}
        stat = jstat(jvm) if spaces else None
        assert_counts_equal(jvm, generations, stat)

    if pair.collector in IN_SPACES:
        assert_spaces_equal(generations, info)
    else:
        assert_regions_equal(jvm, document, info)
    for space in [*generations, *spaces.values()]:
        assert space["used"] + space["free"] == space["capacity"], space["name"]
        assert 0 <= space["largest_free"] <= space["free"], space["name"]
    if spaces:
        assert spaces["eden"]["capacity"] == stat["EC"] * KIB
        assert generations[1]["capacity"] == stat["OC"] * KIB
    if pair.collector == "CMS":  # next to the chunk may lie the block kept for small objects
        beside = widest_gap(document, generations[1]) - generations[1]["largest_free"]
        assert 0 <= beside <= 128 * KIB + 8
    elif pair.collector not in IN_SPACES:
        assert 0 < generations[0]["largest_free"] <= widest_gap(document, generations[0])


def test_counts_without_perf_data():
    def counted(pair):
        with Jvm(pairs.named(pair), "Idle", flags=["-XX:-UsePerfData", "-Xmn16m"]) as jvm:
            jvm.ask("gc")
            beans = [int(bean.split("=")[1]) for bean in jvm.ask("collections").split(",")]
            return [each["collections"] for each in capture(jvm)["generations"]], beans

    ours, beans = counted("Serial-25")
    assert ours == beans
    assert counted("G1-17")[0] == [None, 1]
