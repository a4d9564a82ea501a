"""Memory that only looks like objects is not counted, however the threads contend for it."""

import pairs
import pytest
from containers import libjvm_of, stripped, with_library
from harness import Jvm, capture, counts

THREADS = 64
TLAB_BYTES = 16384
CAPTURES = 16


@pytest.mark.parametrize("name, symbols", [
    ("G1-21", True), ("G1-8", False), ("G1-11", False), ("G1-17", False), ("G1-25", False)])
def test_a_tlab_whose_thread_has_not_woken_is_left_out(name, symbols):
    """A collection hands one to the thread that asked for it, which then waits for a core."""
    pair = pairs.named(name)
    library = libjvm_of(pair.jdk) if symbols else stripped(libjvm_of(pair.jdk))
    flags = ["-Xms256m", "-Xmn40m", f"-XX:TLABSize={TLAB_BYTES}", "-XX:-ResizeTLAB"]
    with with_library(pair, library, "Crowd", flags=flags) as jvm:
        known = int(jvm.ask("add 10"))
        jvm.ask(f"crowd {THREADS}")
        for _ in range(CAPTURES):
            counted = counts(capture(jvm))
            assert counted["Moving$Known"].instances == known
            # Each thread may make one more of the old class, and a few survive. The least TLAB
            # holds about 90.
            stale = min(counted.get(f"Crowd${turn}", [0])[0] for turn in ("Even", "Odd"))
            assert stale <= THREADS + 16


@pairs.on([pairs.named("Serial-17"), pairs.named("Parallel-25")])
def test_arrays_full_of_headers_do_not_mislead_the_readers(pair):
    with Jvm(pair, "Crowd") as jvm:
        known = int(jvm.ask("add 100"))
        jvm.ask("mimic 60")
        jvm.ask("gc")
        counted = counts(capture(jvm, "--threads", 2))
    assert counted["Crowd$Mimicked"].instances == 1
    assert counted["Moving$Known"].instances == known
