"""`lull alloc` harms no JVM, and shows no wrong stack, whatever happens to either."""

import re
import time

from allocating import GENEROUS, SMALL_TLABS, Alloc, by_site, methods, warmed_up
from harness import LULL, Child, Jvm, dice, wait_until
from libjvm import code_is_patched
from moving import restless_flags
from stress import FULL, on

SMALL_CODE_CACHE = ["-XX:ReservedCodeCacheSize=3m", "-XX:TieredStopAtLevel=1"]
TURNS = 20_000 if FULL else 600


@on("G1-21", "ZGC-25 Shenandoah-21 Parallel-8")
def test_killed_at_any_moment(pair):
    random = dice()
    with Jvm(pair, "Sites", flags=restless_flags(pair) + SMALL_TLABS) as jvm:
        jvm.ask("leak 20 3 64 0")
        jvm.ask("mixed 2 1000000")
        for _ in range(200 if FULL else 8):
            single = ["env", "LULL_SINGLE_PROBES=1"] * (random.random() < 0.2)
            with Child(*single, LULL, "alloc", jvm.pid, "-d", "1h", "--live") as alloc:
                if random.random() < 0.8:
                    wait_until(lambda: code_is_patched(jvm), "the probes")
                time.sleep(random.uniform(0, 0.8) ** 3)  # picks a moment, more often an early one
                assert alloc.process.poll() is None
        wait_until(lambda: not code_is_patched(jvm), "the probes to go")
        assert jvm.ask("gc") == "done" and jvm.ask("stop")


def assert_no_stack_is_wrong(document):
    """Returns how many samples have a whole stack through a plugin."""
    whole = 0
    for stack in document["allocations"]["stacks"]:
        own = [method for method in methods(document, stack) if "Plugin" in method]
        assert len(set(re.findall(r"Plugin(\d+)", " ".join([stack["class"], *own])))) <= 1, stack
        if own and stack["class"].startswith("[LReloading"):
            called = [method.rpartition(".")[2] for method in own]
            assert called == ["inner", "outer", "run"][:len(called) if stack["ending"] else 3]
            whole += stack["samples"] * (not stack["ending"])
    return whole


@on("G1-21 Serial-8", "G1-11 Parallel-17 ZGC-25 Shenandoah-25")
def test_classes_and_code_come_and_go(pair):
    """lull is also stopped, so that it reads samples long after their classes are gone."""
    def pass_turns(count):
        before = int(jvm.ask("turns"))
        wait_until(lambda: int(jvm.ask("turns")) > before + count, "plugins", 0.02)

    flags = SMALL_CODE_CACHE + ["-Xmn16m"] * (pair.collector == "G1")
    with Jvm(pair, "Reloading", flags=flags) as jvm, Alloc(jvm, "--live", *GENEROUS) as alloc:
        for _ in range(TURNS // 200):
            pass_turns(140)
            alloc.stop()
            pass_turns(60)
            alloc.resume()
        document = alloc.finish()
        assert int(jvm.ask("unloaded")) > TURNS / 2
    assert assert_no_stack_is_wrong(document) > 100


@on("G1-25", "G1-8 G1-17 Serial-17 Parallel-21 CMS-8")
def test_collections_that_cannot_evacuate(pair):
    flags = ["-Xms64m", "-Xmn24m", *["-XX:G1ReservePercent=0"] * (pair.collector == "G1")]
    # JDK 17's G1 collects early to prevent it, which fails only in a heap that is all but full.
    megabytes = 60 if str(pair) == "G1-17" else 48
    with warmed_up(pair, flags, heap="64m", log="gc*") as jvm, \
            Alloc(jvm, "--live", *GENEROUS) as alloc:
        kept = int(jvm.ask(f"leak {megabytes} 1 1024 4000000"))
        jvm.ask("gc")
        document = alloc.finish()
        assert re.search("Evacuation Failure|o-space exhausted|Full( GC)? .(?!System)", jvm.log())
    alive = by_site(document, live=True)
    assert alive["Sites.leaking"] > 0.95 * alive.total()
    assert abs(alive["Sites.leaking"] / kept - 1) < 0.15, document["quality"]["notes"]
