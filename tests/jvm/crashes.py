"""Leaves a JVM's heap behind in a dump or a core, and reads that with lull."""

import json
import signal
import subprocess
from pathlib import Path

import pytest
from harness import PATIENCE_S, lull

MAY_DUMP_CORE = ["prlimit", "--core=unlimited"]
# What a JVM writes into its core apart from the heap, and gcore even where it is untouched.
SMALL_CORE = ["-XX:CompressedClassSpaceSize=32m", "-XX:ReservedCodeCacheSize=32m"]


def jcmd_dump(jvm, path, *options):
    jvm.jcmd("GC.heap_dump", *options, str(path))
    return path


def set_filter(jvm, bits):
    Path(f"/proc/{jvm.pid}/coredump_filter").write_text(hex(bits))


def gcore(jvm, path):
    subprocess.run(["gdb", "-batch", "-nx", "-iex", "set auto-solib-add off", "-iex",
                    "set debuginfod enabled off", "-p", str(jvm.pid), "-ex", f"gcore {path}"],
                   check=True, capture_output=True, timeout=PATIENCE_S)
    return path


def kernel_core(jvm, path, end=lambda jvm: jvm.process.send_signal(signal.SIGABRT)):
    """Ends a JVM that was started with MAY_DUMP_CORE, and moves its core to `path`."""
    if not Path("/proc/sys/kernel/core_pattern").read_text().startswith("core"):
        pytest.skip("this test needs a kernel.core_pattern that begins with 'core'")
    folder = Path(f"/proc/{jvm.pid}/cwd").resolve()
    end(jvm)
    jvm.resume()
    assert jvm.process.wait(PATIENCE_S) == -signal.SIGABRT
    [core] = folder.glob("core*")
    return core.rename(path)


def report(path, *options, status=0, **more):
    """The JSON document."""
    result = lull("report", path, "--json", *options, **more)
    assert result.returncode == status, result.stderr
    return json.loads(result.stdout)


def owners_of(document, least_bytes=1_000_000):
    return {(owner["name"], owner["entry_class"], owner["entries"]):
            owner["retained_bytes"] + owner["native_bytes"] for owner in document["owners"]
            if owner["retained_bytes"] + owner["native_bytes"] >= least_bytes}


def assert_same_owners(document, living):
    quality = document["quality"]
    assert quality["complete"] and not quality["approximate"], quality
    assert owners_of(document) == pytest.approx(owners_of(living), rel=0.005)
