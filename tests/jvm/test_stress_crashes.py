"""A JVM's dumps and cores must tell what the living JVM does."""

import collections
import re
import time

import pairs
import pytest
from crashes import MAY_DUMP_CORE, assert_same_owners, jcmd_dump, kernel_core, owners_of, report
from harness import PATIENCE_S, Jvm, capture, counts, dice, lull
from stress import FULL, on

LAYOUTS = [("G1-8", ""), ("G1-17", ""), ("G1-25", "-XX:+UseCompactObjectHeaders"),
           ("Serial-8", "-XX:-UseCompressedOops"), ("ZGC-25", "")]
MORE_LAYOUTS = [("G1-11", "-XX:ObjectAlignmentInBytes=16"),
                ("Parallel-25", "-XX:-UseCompressedOops"),
                ("Serial-25", "-XX:-UseCompressedClassPointers"),
                *((str(pair), "") for pair in pairs.PAIRS if (str(pair), "") not in LAYOUTS)]


def instance_sizes(document):
    return {name: count.bytes / count.instances for name, count in counts(document).items()
            if name.startswith(("Crashing", "java.util.", "java.lang.String", "java.lang.Integer"))
            and "Lambda" not in name}


@pytest.mark.parametrize("name, flag", LAYOUTS + MORE_LAYOUTS * FULL)
def test_dumps_and_cores_have_the_owners_of_the_living_jvm(name, flag, tmp_path):
    theirs, ours, core, converted = (tmp_path / file for file in ("a", "b", "core", "c"))
    with Jvm(pairs.named(name), "Crashing", heap="128m", flags=flag.split(),
             wrapper=MAY_DUMP_CORE) as jvm:
        jcmd_dump(jvm, theirs)
        living = capture(jvm, "--live")
        assert lull("dump", jvm.pid, "-o", ours).returncode == 0
        kernel_core(jvm, core)
    # Some collectors clear the soft reference for jcmd.
    assert len([name for name, *_ in owners_of(living) if "SOFT" not in name]) == 6
    assert lull("dump", core, "-o", converted).returncode == 0
    for file in theirs, ours, core, converted:
        document = report(file)
        file.unlink()
        assert_same_owners(document, living)
        assert instance_sizes(document).items() <= instance_sizes(living).items()
        assert document["jvm"]["version"] == living["jvm"]["version"]
        assert document["jvm"]["main"] == "Crashing"
        assert document["jvm"]["flags"].items() - {("UseCompactObjectHeaders", False)} <= \
            living["jvm"]["flags"].items()
        assert not any("threw_out_of_memory" in thread for thread in document["threads"])


@on("G1-17 Serial-8",
    "G1-8 G1-11 G1-21 G1-25 Parallel-8 Parallel-17 Parallel-25 Serial-17 Serial-25")
def test_a_jvm_that_stands_in_a_full_collection_is_read_only_in_its_marking(pair, tmp_path):
    """It is stopped until both have been seen. Its core is that of a stop inside a marking."""
    seen, random, deadline = collections.Counter(), dice(), time.monotonic() + PATIENCE_S

    def judge(result):
        if result.returncode == 1:
            phase = re.search(r"in the middle of a collection \((\w+)", result.stderr)
            assert phase, result.stdout + result.stderr
            return phase[1]
        is_marking = "stood in the marking" in result.stdout
        assert f"static Distress.LEAK: {items:,} " in result.stdout
        # Between two collections it may stand in an allocation, and then the result is marked.
        assert "Complete trace" in result.stdout or not is_marking, result.stdout
        return "marking" if is_marking else "gap"

    with Jvm(pair, "Distress", heap="64m", flags=["-XX:-UseGCOverheadLimit"],
             wrapper=MAY_DUMP_CORE) as jvm:
        items, last = int(jvm.read_line()), None
        while not (seen["full"] >= 1 + 20 * FULL and last == "marking"):
            assert time.monotonic() < deadline, seen
            jvm.resume()
            time.sleep(random.uniform(0.005, 0.05))
            jvm.stop()
            seen[last := judge(lull("capture", jvm.pid, "--live"))] += 1
        core = kernel_core(jvm, tmp_path / "core")
    assert judge(lull("report", core)) == "marking"
    core.unlink()
