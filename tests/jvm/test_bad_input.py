"""Bad input gets one line with the cause and the cure, status 1, and leaves no file."""

import os
import re
import subprocess
from pathlib import Path

import pairs
import pytest
from console import assert_refused
from harness import LULL, Child, HalfCapture, Jvm, capture, library, lull, wait_until
from libjvm import address_of


@pytest.fixture
def output(tmp_path):
    """Where a capture would go. Nothing may be left there, not even under a temporary name."""
    folder = tmp_path / "output"
    folder.mkdir()
    yield folder / "heap.json"
    assert list(folder.iterdir()) == []


def assert_both_commands_refuse(pid, output, cause, cure):
    for command in ("capture", "events"):
        assert_refused(lull(command, pid, "-o", output), cause, cure)


def test_no_such_pid(output):
    pid = int(Path("/proc/sys/kernel/pid_max").read_text())  # one past the highest
    assert_both_commands_refuse(pid, output, f"no process.* {pid}", "ps")


def test_not_a_jvm(output):
    with Child("cat") as cat:
        cat.ask("running")
        assert_both_commands_refuse(cat.pid, output, "not a JVM", "ps")


def test_not_hotspot(output):
    with Child("env", f"LD_PRELOAD={library('other_jvm', 'libjvm.so')}", "cat") as other:
        other.ask("running")
        assert_both_commands_refuse(other.pid, output, "not (a )?HotSpot", "")


def test_still_starting(output, tmp_path):
    gate = tmp_path / "paused"
    flags = ["-XX:+PauseAtStartup", f"-XX:PauseAtStartupFile={gate}"]
    with Jvm(pairs.ANY, "Idle", flags=flags, ready=False) as jvm:
        wait_until(gate.exists, "the JVM to pause")
        assert_both_commands_refuse(jvm.pid, output, "still starting", "again")
        gate.unlink()
        assert jvm.read_line() == "ready"
        capture(jvm)


def test_stopped_inside_a_pause(output):
    adjusting = "Phase 3: Adjust pointers\n"

    def stop_in_pause():
        """The whole phase can pass between two looks at the log."""
        earlier = jvm.log().count(adjusting)
        jvm.ask("gc-in 0")
        wait_until(lambda: jvm.log().count(adjusting) > earlier, "a full collection")
        jvm.stop()
        return jvm.log().endswith(adjusting) or jvm.resume()

    with Jvm(pairs.ANY, "Moving", log="gc+phases,gc+phases+start") as jvm:
        jvm.ask("add 1000")
        wait_until(stop_in_pause, "a stop inside a pause")
        assert_refused(lull("capture", jvm.pid, "-o", output), "stopped", "CONT")
        jvm.resume()
        capture(jvm)


@pytest.mark.parametrize("reaped", [True, False], ids=["gone", "zombie"])
def test_dies_mid_read(output, reaped):
    with Jvm(pairs.ANY, "Moving") as jvm:
        jvm.ask("add 1000")
        with HalfCapture(jvm, "-o", output, megabytes=20) as half:
            jvm.process.kill()
            os.waitid(os.P_PID, jvm.pid, os.WEXITED | os.WNOWAIT)
            if reaped:
                jvm.process.wait()
            assert_refused(half.finish(), "exited", "")


def test_no_right_to_read(output):
    output.parent.chmod(0o777)
    # Relative paths, since that user may not be able to reach either folder from the root.
    with Jvm(pairs.ANY, "Idle") as jvm, LULL.open("rb") as program:
        result = subprocess.run(
            ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups",
             f"/proc/self/fd/{program.fileno()}", "capture", str(jvm.pid), "-o", output.name],
            cwd=output.parent, pass_fds=[program.fileno()], capture_output=True, text=True)
    assert_refused(result, "no rights", "root")


def test_no_right_to_probe(output):
    powerless = ["setpriv", "--bounding-set=-bpf,-perfmon,-sys_admin"]
    with Jvm(pairs.ANY, "Idle", wrapper=powerless) as jvm:
        result = lull("capture", jvm.pid, "--clock", "uprobe", "-o", output, wrapper=powerless)
    assert_refused(result, "BPF", "root")


def test_unsupported_collector(output):
    """A JVM whose collector lull has never heard of has none of the known flags on."""
    with Jvm(pairs.ANY, "Idle") as jvm:
        jvm.stop()
        with open(f"/proc/{jvm.pid}/mem", "r+b", buffering=0) as memory:
            assert os.pread(memory.fileno(), 1, flag := address_of(jvm, "UseG1GC")) == b"\1"
            os.pwrite(memory.fileno(), b"\0", flag)
        assert_both_commands_refuse(jvm.pid, output, "collector", "G1")


def test_unwritable_output(output):
    with Jvm(pairs.ANY, "Idle") as jvm:
        missing = output.parent / "missing" / output.name
        assert_both_commands_refuse(jvm.pid, missing, re.escape(str(missing)), "No such file")
