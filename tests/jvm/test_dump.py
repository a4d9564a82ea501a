"""VisualVM's heap library finds in a dump what the fixture made, and what it finds in jcmd's."""

import base64
import gzip
import re
import struct
import subprocess
import zlib
from pathlib import Path

import pairs
import pytest
from dumps import dump, read, summary
from harness import LULL, PATIENCE_S, Events, Jvm, library, lull
from layouts import FLAGS
from watching import Watch

# The pairs that are not run in the default layout.
LAYOUTS = {
    "Serial-11": "base align16", "Serial-25": "compact", "Parallel-8": "wide-oops",
    "Parallel-21": "base no-cds", "CMS-11": "wide-oops", "G1-11": "wide-classes align64",
    "G1-25": "compact base", "Shenandoah-21": "wide-oops", "ZGC-17": "wide-classes",
    "ZGC-25": "compact", "Epsilon-25": "compact wide-oops",
}
# The command that plants each leak, the class of its objects, a step of its path, and its root.
LEAKS = {
    "map": ("Leaks$Cached", "class Leaks", None),
    "loader": ("Leaks$Hoard", "Leaks$PluginLoader", None),
    "thread-local": ("Leaks$PerThread", "java.lang.Thread", "thread object"),
    "local": ("Leaks$Local", "java.lang.Object[]", "Java frame"),
    "virtual": ("Leaks$VirtualLocal", "java.lang.Object[]", "unknown"),
    "jni": ("Leaks$Pinned", "java.lang.Object[]", "JNI global"),
}
COUNT = 100
VALUES = {
    "tiny": "-7", "wide": str(0x0102030405060708), "yes": "true", "letter": "\u4e16",
    "small": "-12345", "number": "123456789", "half": "0.5", "tenth": "0.1", "nothing": None,
    "arrays": [["true", "false", "true"], ["1", "-2", "3"], ["a", "\u4e16"], ["1", "-2", "300"],
               ["1", "-2", "70000"], ["1", "-2", str(1 << 40)], ["1.5", "-2.0"], ["1.5", "-2.0"],
               [], [["4"], None]],
}


def still_jvm(pair, *flags):
    """Nothing in it collects or compiles unasked."""
    quiet = {"ZGC": ["-XX:-ZProactive"], "Shenandoah": ["-XX:ShenandoahLearningSteps=0"]}
    return Jvm(pair, "Dumped", heap="1g", flags=[
        "-Xint", "-Xmn128m" if pair.collector != "ZGC" else "-Xms128m",
        *quiet.get(pair.collector, []), f"-Dlibrary={library('jni_global', 'libjni_global.so')}",
        *["--enable-native-access=ALL-UNNAMED"] * (pair.jdk > 21), *flags])


def text_of(string):
    if "coder" not in string:
        return "".join(string["value"])
    return bytes(int(byte) & 0xff for byte in string["value"]).decode(
        "utf-16-le" if string["coder"] == "1" else "latin-1")


def assert_values():
    values = read("show", "Dumped/VALUES")
    assert [text_of(values.pop(name)) for name in ("latin", "greek")] == [
        "caf\u00e9", "\u03b1\u03b2\u03b3"]
    assert values == VALUES
    assert read("show", "Dumped/answer") == "42"


@pairs.on_half(pairs.PAIRS)
def test_reader_finds_the_fixture_and_agrees_with_jcmd(pair, tmp_path):
    leaks = {name: leak for name, leak in LEAKS.items() if name != "virtual" or pair.jdk >= 21}
    with still_jvm(pair, *map(FLAGS.get, LAYOUTS.get(str(pair), "").split())) as jvm:
        for name in leaks:
            jvm.ask(f"{name} {COUNT}")
        jvm.ask("gc")
        jvm.jcmd("GC.heap_dump", "-all", tmp_path / "jcmd.hprof")  # first: attaching allocates
        figures = dump(jvm, tmp_path / "lull.hprof")
    counts = read("open", tmp_path / "lull.hprof")
    assert sum(counts.values()) == figures["objects"]
    assert counts["Dumped$Item"] == 1001
    assert_values()
    for name, step, root in leaks.values():
        *steps, kinds = read("path", name)
        assert counts[name] == COUNT and step in steps and root in [None, *kinds], name

    jcmd = read("compare", tmp_path / "jcmd.hprof")
    assert jcmd["objects"] > 8000
    # No Java code can reach the lock under which a class is initialised.
    assert [place for place in jcmd["differences"] if "init_lock" not in place] == []
    own = {name: count for name, count in jcmd["counts"].items() if name.startswith("Dumped")}
    assert {name: counts[name] for name in own} == own
    # These keep the dead objects of their last cycle, whose references lead nowhere.
    assert figures["unresolved"] == 0 or pair.collector in ("ZGC", "Shenandoah")


@pytest.fixture(scope="module")
def jvm():
    with still_jvm(pairs.ANY) as jvm:
        yield jvm


def test_large_arrays(jvm, tmp_path):
    dump(jvm, tmp_path / "heap.hprof")
    read("open", tmp_path / "heap.hprof")
    assert read("show", "Dumped/squares") == [str(i * i) for i in range(35_001)]
    assert read("show", "Dumped/items") == [
        None if i % 70 else {"index": str(i)} for i in range(70_001)]


def test_every_way_to_write_gives_the_same_dump(jvm, tmp_path):
    def piped(*options):
        result = subprocess.run([LULL, "dump", str(jvm.pid), "-o", "-", *options],
                                capture_output=True, timeout=PATIENCE_S)
        assert result.returncode == 0 and b"to standard output" in result.stderr
        return result.stdout

    def timeless(data):
        return data[:23] + data[31:]

    jvm.stop()
    try:
        for name in ("heap.hprof", "heap.hprof.gz"):
            dump(jvm, tmp_path / name, "--threads", "1")
        others = [gzip.decompress((tmp_path / "heap.hprof.gz").read_bytes()),
                  piped("--threads", "1"), gzip.decompress(piped("--gzip", "--threads", "1"))]
    finally:
        jvm.resume()
    plain = (tmp_path / "heap.hprof").read_bytes()
    assert plain.startswith(b"JAVA PROFILE 1.0.2\0\0\0\0\x08")
    assert [timeless(other) == timeless(plain) for other in others] == [True] * 3
    assert {file.name: file.stat().st_mode & 0o777 for file in tmp_path.iterdir()} == {
        "heap.hprof": 0o600, "heap.hprof.gz": 0o600}
    assert (tmp_path / "heap.hprof.gz").stat().st_size < len(plain) / 2


def test_the_file_can_follow_the_pid(jvm, tmp_path):
    summary(lull("dump", jvm.pid, "heap.hprof", cwd=tmp_path))
    read("open", tmp_path / "heap.hprof")
    assert_values()
    assert lull("dump", jvm.pid, jvm.pid, cwd=tmp_path).returncode == 2


def spool_of(jvm, folder, *options):
    """What a dump has put on the disk by the time that it begins to write."""
    with subprocess.Popen([LULL, "dump", str(jvm.pid), "-o", "-", "--spool", folder, *options],
                          stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        assert process.stdout.read(4) == b"JAVA"
        [spool] = [file for file in Path(f"/proc/{process.pid}/fd").iterdir()
                   if str(folder) in str(file.readlink())]
        return spool.read_bytes()


def test_gzip_members_are_as_eclipse_mat_needs_them(tmp_path):
    with Jvm(pairs.ANY, "Names") as jvm:
        for number in range(20):  # their names alone take more than a member
            jvm.ask("define " + base64.b64encode(b"x" * 60000 + b"%d" % number).decode())
        dump(jvm, tmp_path / "heap.hprof.gz")
    packed, sizes = (tmp_path / "heap.hprof.gz").read_bytes(), []
    limit = int(re.match(rb"\x1f\x8b\x08\x10.{6}HPROF BLOCKSIZE=(\d+)\0", packed, re.DOTALL)[1])
    while packed:
        member = zlib.decompressobj(wbits=31)
        sizes.append(len(member.decompress(packed)))
        packed = member.unused_data
    assert min(sizes) > 0 and max(sizes) == limit


@pairs.on([pairs.named(name) for name in ("Parallel-8", "G1-21", "ZGC-25")])
def test_canaries_are_only_in_a_plain_dump(pair, tmp_path):
    text, number = "Tr0ub4dor", 0x5eC2e7_c0ffee_00

    def canaries_in(data):
        data = gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data
        words = {word for word in (f"{text}-string", f"{text}-letters", text)
                 for encoding in ("ascii", "utf-16-be", "utf-16-le")
                 if word.encode(encoding) in data}
        return words | {each for each in range(number, number + 4) for form in (
            struct.pack(">q", each), struct.pack("<q", each), b"%d" % each, b"%x" % each)
            if form in data}

    def output_of(*arguments):
        result = lull(*arguments, "-o", tmp_path / "output")
        assert result.returncode == 0, result.stderr
        return (tmp_path / "output").read_bytes() + result.stderr.encode()

    with still_jvm(pair) as jvm:
        jvm.ask(f"hide {text} {number}")
        with Events(jvm) as events:
            jvm.ask("gc")
            others = [repr([events.header, *events.finish()]).encode()]
        plain = dump(jvm, tmp_path / "plain.hprof")
        assert len(canaries_in(spool_of(jvm, tmp_path))) == 7
        others.append(spool_of(jvm, tmp_path, "--redact"))
        result = lull("dump", jvm.pid, "--redact", "-o", tmp_path / "redacted.hprof")
        others += [result.stderr.encode(), (tmp_path / "redacted.hprof").read_bytes(),
                   lull("doctor", jvm.pid).stdout.encode()]
        for options in (["--by", "age"], ["--by", "region"], ["--sample", "50"], ["--live"]):
            others.append(output_of("capture", jvm.pid, "--format", "json", *options))
        (tmp_path / "output").rename(tmp_path / "live.json")
        with Watch(tmp_path / "store", jvm.pid, "--interval", "200ms") as watch:
            watch.reach(1, "heap_live_bytes")
            others += map(watch.get, ["/", "/metrics", "/targets", "/debug/pprof/heap?live=1"])
            others += [watch.finish().encode(), *map(Path.read_bytes, watch.store.glob("*/*/*"))]
    others += [output_of("report", watch.store, "--format", "html"),
               output_of("diff", watch.captures()[0], tmp_path / "live.json", "--format", "json")]
    for form in ("text", "histo", "collapsed", "pprof", "speedscope", "html"):
        others.append(output_of("report", tmp_path / "live.json", "--format", form))

    assert len(canaries_in((tmp_path / "plain.hprof").read_bytes())) == 7
    assert [canaries_in(data) for data in others] == [set()] * len(others)
    assert summary(result)["objects"] == plain["objects"]
    assert read("open", tmp_path / "plain.hprof") == read("open", tmp_path / "redacted.hprof")
    secrets = read("show", "Dumped/secrets")
    assert secrets == {"field": "0", "few": ["0"] * 3, "many": ["0"] * 100_000,
                       "letters": ["\0"] * len(f"{text}-letters")}
    assert "class Dumped" in read("path", "Dumped$Secrets")
