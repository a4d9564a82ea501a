"""What is saved from a real JVM, by lull or by the JDK's tools, and read back."""

import gzip
import json
import signal
import subprocess
import time

import pairs
from harness import Events, Jvm, capture, counts, lull


def output(*arguments, **options):
    result = lull(*arguments, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout


def assert_read_back(file):
    assert output("report", file, "--format", "json") == gzip.decompress(file.read_bytes()).decode()


def test_each_suffix_gives_its_format(tmp_path):
    starts = {"capture a.html": b"<!doctype html>", "capture a.speedscope.json": b'{"$schema"',
              "capture a.pb.gz": b"\n", "capture a.pprof": b"\n",
              "events b.html": b"<!doctype html>", "events b.trace.json": b'[{"ph"'}
    with Jvm(pairs.ANY, "Idle") as jvm:
        for case, start in starts.items():
            command, name = case.split()
            output(command, jvm.pid, "-o", tmp_path / name, *["-d", "1ms"] * (command == "events"))
            content = (tmp_path / name).read_bytes()
            assert (gzip.decompress(content) if ".p" in name else content).startswith(start)
        output("events", jvm.pid, "-d", "1ms", "-o", tmp_path / "gc.lull")
        assert_read_back(tmp_path / "gc.lull")
        for view in "region", "age":
            output("capture", jvm.pid, "--by", view, "-o", tmp_path / "heap.lull")
            assert_read_back(tmp_path / "heap.lull")


@pairs.on([pairs.ANY, pairs.named("ZGC-25")])
def test_a_collection_ends_with_the_heaps_size(pair):
    with Jvm(pair, "Idle") as jvm, Events(jvm) as events:
        # A look that lull was scheduled too late for is left out.
        for _ in range(20):
            jvm.ask("gc")
            while "Pauses" in (end := events.wait_for("gc_end"))["name"]:
                pass
            if "heap_used" in end:
                break
        heap = capture(jvm)["heap"]
    assert abs(end["heap_used"] - heap["used"]) <= 4 << 20
    assert 20 << 20 < end["heap_used"] <= end["heap_capacity"]


def test_a_late_look_at_the_heap_leaves_out_what_was_allocated_since():
    with Jvm(pairs.ANY, "Growing", heap="1g", flags=["-Xmn256m"]) as jvm, Events(jvm) as events:
        events.process.send_signal(signal.SIGSTOP)
        jvm.ask("gc")
        jvm.ask("keep 32")
        time.sleep(0.03)
        events.process.send_signal(signal.SIGCONT)
        end = events.wait_for("gc_end")
        used = capture(jvm)["heap"]["used"]
    assert abs(end["heap_used"] + (32 << 20) - used) <= 12 << 20


@pairs.on([pairs.named("G1-8"), pairs.named("G1-25")])
def test_histograms_of_jcmd_and_jmap(pair, tmp_path):
    with Jvm(pair, "Idle") as jvm:
        (tmp_path / "before").write_text(text := jvm.jcmd("GC.class_histogram"))
        wide = jvm.histogram()["Idle$Wide"]
        jvm.ask("grow")
        (tmp_path / "after").write_bytes(
            subprocess.check_output([jvm.home / "bin/jmap", "-histo:live", str(jvm.pid)]))
    loaded = json.loads(output("report", tmp_path / "before", "--format", "json"))
    assert loaded["jvm"]["pid"] == jvm.pid and counts(loaded)["Idle$Wide"] == wide
    assert sum(row["bytes"] for row in loaded["classes"]) + (loaded["heap"]["filler_bytes"] or 0) \
        == int(text.split()[-1])
    diff = json.loads(output("diff", "before", "after", "--format", "json", cwd=tmp_path))
    growth = {row["name"]: row["growth"] for row in diff["classes"]}
    assert growth["Idle$Wide"] == wide._asdict()
