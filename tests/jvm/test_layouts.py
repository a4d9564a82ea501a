"""Under every object layout each class agrees with jcmd, but for what docs/accuracy.md explains."""

import re

import jdks
import pairs
from harness import Count, Jvm, capture, counts
from layouts import FLAGS, HEAP_BASE, OWN, roomy_flags
from paths import trace

VIRTUAL_THREADS = 3000

# Each JDK and each collector meets most layouts. test_idle.py has the default one.
LAYOUTS = {
    "Serial-8": "wide-classes no-tlab",
    "Serial-11": "base align16",
    "Serial-17": "wide-oops no-cds align64",
    "Serial-21": "align64 no-tlab",
    "Serial-25": "compact no-tlab",
    "Parallel-8": "base align64",
    "Parallel-11": "wide-oops no-tlab",
    "Parallel-17": "wide-classes",
    "Parallel-21": "base no-cds align256 c2",
    "Parallel-25": "compact wide-oops align16 no-tlab",
    "CMS-8": "wide-oops",
    "CMS-11": "base align16 no-tlab",
    "G1-8": "wide-oops align16",
    "G1-11": "align64 no-tlab",
    "G1-17": "base no-cds align16",
    "G1-21": "wide-oops wide-classes",
    "G1-25": "compact base",
    "Shenandoah-17": "base align16",
    "Shenandoah-21": "wide-oops align64 no-tlab",
    "Shenandoah-25": "wide-classes no-cds",
    "Shenandoah-25-gen": "compact base",
    "ZGC-11": "no-tlab",
    "ZGC-17": "wide-classes align16",
    "ZGC-21": "no-cds no-tlab",
    "ZGC-21-gen": "wide-classes align64",
    "ZGC-25": "compact",
    "Epsilon-11": "wide-oops",
    "Epsilon-17": "align16 no-tlab",
    "Epsilon-21": "base wide-classes",
    "Epsilon-25": "compact no-cds no-tlab",
}
LAYOUTS |= {str(pair): "no-cds align16" for pair in pairs.PAIRS if pair.jdk in jdks.SHORT_TERM}

FILLERS = {"[Ljdk.internal.vm.FillerElement;", "jdk.internal.vm.FillerObject",
           "Ljdk.internal.vm.FillerArray;", "[Ljdk.internal.vm.FillerArray;"}
CHUNK = "jdk.internal.vm.StackChunk"
NONE = Count(0, 0)


def assert_only_garbage_differs(ours, theirs):
    """On these collectors jcmd follows references, even with -all."""
    for name, count in theirs.items():
        assert ours[name].instances >= count.instances and ours[name].bytes >= count.bytes, name
        assert ours[name] == count or not (name in OWN | {CHUNK} or "Layouts" in name), name
    assert sum(count.bytes for count in ours.values()) < 1.02 * sum(
        count.bytes for count in theirs.values())


def in_its_layout(pair):
    flags = [*roomy_flags(pair), "-XX:TieredStopAtLevel=1",
             *map(FLAGS.get, LAYOUTS[str(pair)].split())]
    return Jvm(pair, "Layouts", heap="2g", flags=flags)


@pairs.on_half(pairs.PAIRS)
def test_every_class_equals_jcmd(pair):
    layout = LAYOUTS[str(pair)].split()
    with in_its_layout(pair) as jvm:
        if pair.jdk >= 21:
            jvm.ask(f"park {VIRTUAL_THREADS}")
        jvm.ask("gc")
        jvm.ask("grow")
        theirs = jvm.histogram("-all")  # first, since attaching allocates
        document = capture(jvm)
        reached = counts(trace(jvm))
    ours = counts(document)
    assert {name: reached[name] for name in OWN} == {name: theirs[name] for name in OWN}

    hidden = [name for name in theirs if re.fullmatch(r"Layouts\$\$Lambda.*/\w+", name)]
    assert 2000 in [theirs[name].instances for name in hidden]
    assert pair.jdk < 21 or theirs[CHUNK].instances >= VIRTUAL_THREADS
    assert "base" not in layout or int(document["regions"][0]["start"], 16) >= HEAP_BASE

    # jcmd closes each TLAB with a filler, and passes over those behind G1's humongous objects.
    same_fillers = "no-tlab" in layout and pair.collector not in ("G1", "Shenandoah", "ZGC")
    if pair.jdk >= 21:
        filler_bytes = sum(theirs.pop(name, NONE).bytes for name in FILLERS)
        assert not FILLERS & set(ours)
        assert not same_fillers or document["heap"]["filler_bytes"] == filler_bytes
    elif not same_fillers:
        for name in ("[I", "java.lang.Object"):
            del ours[name], theirs[name]

    if pair.collector in ("Shenandoah", "ZGC"):
        assert_only_garbage_differs(ours, theirs)
    else:
        assert ours == theirs


@pairs.on([pair for pair in pairs.PAIRS if "base" in LAYOUTS[str(pair)]])
def test_integers_on_a_stack_make_up_no_objects(pair):
    """With a heap base each of them reads as a reference, and most lead into an object's middle."""
    with in_its_layout(pair) as jvm:
        jvm.ask("gc")
        jvm.ask("grow")
        jvm.ask("integers 200000")
        reached, present = counts(trace(jvm)), counts(capture(jvm))
    assert OWN <= set(reached)
    assert {name: count for name, count in reached.items()
            if count.instances > present.get(name, NONE).instances
            or count.bytes > present.get(name, NONE).bytes} == {}


@pairs.on([pair for pair in pairs.PAIRS if pair.collector == "G1"])
def test_the_rest_of_a_humongous_region_is_no_int_array(pair):
    with Jvm(pair, "Allocating", flags=["-XX:G1HeapRegionSize=1m"]) as jvm:
        held = int(jvm.ask("hold-arrays 1100"))
        present = counts(capture(jvm))
    assert present["[J"].bytes > held * 1100 << 10 and present["[I"].bytes < 2 << 20
