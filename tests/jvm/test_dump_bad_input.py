"""A dump that cannot be had says why, and leaves no file that passes for a whole one."""

import gzip
import os
import re
import signal
import subprocess

import pairs
import pytest
from console import assert_refused
from dumps import HalfDump, read, refusal
from harness import LULL, PATIENCE_S, Jvm, capture, hindered, lull

MIB = 1 << 20
KNOWN = 600 * 1024


@pytest.fixture(scope="module")
def jvm():
    """About 30 MB in the heap, and 45 MB in a dump."""
    with Jvm(pairs.ANY, "Moving") as jvm:
        jvm.ask("add 600")
        jvm.ask("gc")
        yield jvm


@pytest.fixture
def output(tmp_path):
    """Where a dump would go. The file that is there must stay as it is, and alone."""
    folder = tmp_path / "output"
    folder.mkdir()
    (folder / "heap.hprof").write_text("yesterday's")
    yield folder / "heap.hprof"
    assert [file.read_text() for file in folder.iterdir()] == ["yesterday's"]


def on_tmpfs(size, *folders):
    """A wrapper for lull, which alone sees these mounts. It prints what is left in the first."""
    mounts = "".join(f"mount -t tmpfs -o size={size} none {folder} && " for folder in folders)
    return ["unshare", "--mount", "sh", "-c",
            f'{mounts} /proc/self/fd/0 "$@"; status=$?; ls -A {folders[0]}; exit $status', "sh"]


def lull_on_tmpfs(size, folders, *arguments):
    with LULL.open("rb") as program:  # its path may be below a mount
        return subprocess.run([*on_tmpfs(size, *folders), *map(str, arguments)], stdin=program,
                              capture_output=True, text=True, timeout=PATIENCE_S)


def streaming(jvm, *options):
    """A dump that has begun to write, and its first bytes."""
    process = subprocess.Popen([LULL, "dump", str(jvm.pid), "-o", "-", *options], bufsize=0,
                               stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    start = b""
    while len(start) < 2 * MIB:
        more = process.stdout.read(MIB)
        assert more, process.stderr.read()
        start += more
    return process, start


@pytest.mark.parametrize("options, words", [
    ([], "needs a place to write.*-o heap.hprof"),
    (["-o", "heap.json"], "only HPROF.*lull capture"),
    (["-o", "heap.hprof", "--threads", "0"], "--threads"),
])
def test_wrong_usage(jvm, options, words):
    result = lull("dump", jvm.pid, *options)
    assert result.returncode == 2 and re.search(words, result.stderr)


def test_terminal_gets_progress_but_no_dump(jvm, tmp_path):
    ours, terminal = os.openpty()
    command = [LULL, "dump", str(jvm.pid), "-o"]
    with open(ours, "rb", buffering=0) as screen, open(terminal, "wb"):
        assert subprocess.run([*command, "-"], stdout=terminal, stderr=terminal).returncode == 2
        assert b"not for a terminal" in screen.read(4096)
        subprocess.run([*command, tmp_path / "heap.hprof"], stderr=terminal, check=True)
        shown = b""
        while b"are null" not in shown:
            shown += screen.read(4096)
    assert re.search(rb"copying \[.*\r\x1b\[Klull: wrote a dump", shown)


def test_no_room_is_found_out_first(jvm, tmp_path):
    small = tmp_path / "small"
    small.mkdir()
    assert_refused(lull_on_tmpfs("20m", [small], "dump", jvm.pid, "-o", small / "heap.hprof"),
                   "dump needs about .* MiB.*room for 20.0 MiB", "--gzip")
    assert_refused(lull_on_tmpfs("20m", [small], "dump", jvm.pid, "-o", "-", "--spool", small),
                   "spool needs .* MiB.*room for 20.0 MiB", "--spool")


def test_disk_fills_up_while_writing(jvm, tmp_path):
    result = lull_on_tmpfs("1m", [tmp_path], "dump", jvm.pid, "-o", tmp_path / "heap.hprof.gz")
    assert_refused(result, "cannot write .*No space left", "free some space")


def test_disk_fills_up_while_spooling(jvm, output):
    result = lull("dump", jvm.pid, "-o", output, wrapper=["prlimit", f"--fsize={10 * MIB}"])
    assert_refused(result, "cannot spool .*File too large", "--spool")


def test_spool_is_on_a_tmpfs_only_if_told(jvm, tmp_path):
    def run(*options):
        return lull_on_tmpfs("256m", ["/var/tmp", "/tmp"], "dump", jvm.pid, "-o",
                             "/var/tmp/heap.hprof", *options)

    assert_refused(run(), "no disk to spool to.*tmpfs", "--spool")
    told = run("--spool", "/tmp")
    assert (told.returncode, told.stdout) == (0, "heap.hprof\n"), told.stderr
    assert_refused(lull("dump", jvm.pid, "-o", "-", "--spool", tmp_path / "missing"),
                   "cannot spool .*No such file", "--spool")


def test_no_dump_to_a_tmpfs_that_the_cgroup_cannot_spare(jvm, tmp_path, group):
    group.leave_room(60 * MIB)
    with LULL.open("rb") as program:
        result = subprocess.run(
            [*group.enter, *on_tmpfs("1g", tmp_path), "dump", str(jvm.pid), "-o",
             tmp_path / "heap.hprof"], stdin=program, capture_output=True, text=True,
            timeout=PATIENCE_S)
    assert_refused(result, "is on a tmpfs", "write to a disk")


def test_closed_pipe(jvm):
    process, _ = streaming(jvm)
    with process:
        process.stdout.close()
        assert re.fullmatch(rb"lull: cannot write standard output: Broken pipe.*\n",
                            process.stderr.read())
    assert process.returncode == 1


def test_interrupted_while_copying(jvm, output):
    with HalfDump(jvm, output, stop_at_spool=8 * MIB) as half:
        half.process.send_signal(signal.SIGINT)
        result = half.finish()
    assert result.returncode == -signal.SIGINT
    assert result.stderr == "lull: interrupted; nothing was written\n"


@pytest.mark.parametrize("options", [[], ["--gzip"]], ids=["plain", "gzip"])
def test_interrupted_stream_is_refused_by_its_reader(jvm, tmp_path, options):
    process, start = streaming(jvm, *options)
    process.send_signal(signal.SIGINT)
    rest, errors = process.communicate(timeout=PATIENCE_S)
    assert process.returncode == -signal.SIGINT
    assert errors == b"lull: interrupted; the dump is cut short\n"
    if options:
        with pytest.raises(EOFError):
            gzip.decompress(start + rest)
    else:
        (tmp_path / "heap.hprof").write_bytes(start + rest)
        assert "Invalid segment" in refusal(tmp_path / "heap.hprof")


def test_jvm_dies_while_it_is_copied(output):
    with Jvm(pairs.ANY, "Moving") as jvm:
        jvm.ask("add 600")
        with HalfDump(jvm, output, stop_at_spool=8 * MIB) as half:
            jvm.kill()
            assert_refused(half.finish(), "exited", "")


def test_jvm_dies_after_it_was_copied(tmp_path):
    with Jvm(pairs.ANY, "Moving") as jvm:
        jvm.ask("add 100")
        process, start = streaming(jvm)
    rest, errors = process.communicate(timeout=PATIENCE_S)
    assert process.returncode == 0, errors
    (tmp_path / "heap.hprof").write_bytes(start + rest)
    assert read("open", tmp_path / "heap.hprof")["Moving$Known"] == 100 * 1024


def assert_incomplete(result, path, cause):
    assert result.returncode == 3, result.stderr
    assert re.search(f"INCOMPLETE.*{cause}.*The dump holds", result.stderr, re.DOTALL)
    counts = read("open", path)
    assert "lull.IncompleteDump" in counts
    # Eclipse MAT shows only what a root leads to.
    assert read("reached", "all") == {name: count for name, count in counts.items() if count}
    return counts


def test_time_runs_out(jvm, tmp_path):
    result = lull("dump", jvm.pid, "-o", tmp_path / "heap.hprof",
                  wrapper=hindered(late_at_spool=8 * MIB))
    counts = assert_incomplete(result, tmp_path / "heap.hprof", "raise --timeout")
    assert 0 < counts["Moving$Known"] < KNOWN
    # What has its holder gets no root, which would take its bytes from that holder.
    assert read("roots", "Moving$Known") < counts["Moving$Known"] / 10


def test_collections_outrun_it(tmp_path):
    with Jvm(pairs.ANY, "Restless", flags=["-Xmn6m"]) as jvm:
        jvm.ask("cells 500000")
        result = lull("dump", jvm.pid, "-o", tmp_path / "heap.hprof", "--timeout", "2s",
                      wrapper=hindered(ns_per_spooled=200))
    assert_incomplete(result, tmp_path / "heap.hprof", "raise --timeout")
    assert "must be copied between two" in result.stderr


def test_memory(tmp_path):
    def peak_bytes(*options):
        result = lull("dump", jvm.pid, "--threads", "2", *options,
                      wrapper=["/usr/bin/time", "-f", "%M"])
        return result, int(result.stderr.split()[-1]) << 10

    with Jvm(pairs.ANY, "Moving", heap="1g", flags=["-Xmn600m"]) as jvm:
        jvm.ask("add 6000")
        used = capture(jvm)["heap"]["used"]
        result, peak = peak_bytes("-o", "/dev/null")
        assert result.returncode == 0 and peak < 0.12 * used

        cap = peak - MIB
        result, peak = peak_bytes("-o", tmp_path / "heap.hprof", "--max-memory", cap)
        assert peak <= cap
        assert_incomplete(result, tmp_path / "heap.hprof", "raise --max-memory")
