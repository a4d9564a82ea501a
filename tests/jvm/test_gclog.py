"""The other tests' reader of the JVM's log loses no collection."""

import gclog
import pytest


@pytest.mark.parametrize("start", [
    "0.430: [Full GC (System.gc()) 0.430: [GC concurrent-root-region-scan-start]\n",
    "0.430: [Full GC (System.gc()) 0.432: [GC concurrent-root-region-scan-end, 0.0027685 secs]\n",
    "0.430: 0.430: [GC concurrent-mark-start]\n[Full GC (System.gc()) "])
def test_a_pause_whose_line_the_marking_thread_wrote_into(start):
    assert gclog.parse(start) == []
    [collection] = gclog.parse(start + " 30278K->29315K(256M), 0.0909962 secs]\n")
    assert collection.kind == "full" and "(System.gc())" in collection.line


def test_cycles_of_zgc_that_overlap():
    assert gclog.zgc_cycles("[1ns][gc] GC(0) Major Collection (System.gc())\n"
                            "[2ns][gc] GC(1) Minor Collection (Timer)\n"
                            "[3ns][gc] GC(1) Minor Collection (Timer) 4M(2%)->2M(1%) 0.015s\n") == {
        "GC(0) Major Collection (System.gc())": False, "GC(1) Minor Collection (Timer)": True}
