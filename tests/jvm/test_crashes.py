"""What an OutOfMemoryError or a crash leaves behind, and what lull makes of it."""

import gzip
import json
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from console import assert_refused, first_screen
from crashes import (MAY_DUMP_CORE, SMALL_CORE, assert_same_owners, gcore, jcmd_dump, kernel_core,
                     owners_of, report, set_filter)
from harness import LULL, Jvm, capture, counts, jdk_home, lull
from owners import changed_owners
from pairs import named, on


@on([named("Parallel-8"), named("G1-25")])
def test_an_out_of_memory_error_names_the_leak_and_the_thread(pair, tmp_path):
    dump, core = tmp_path / "oom.hprof", tmp_path / "core"
    flags = ["-XX:+HeapDumpOnOutOfMemoryError", f"-XX:HeapDumpPath={dump}",
             "-XX:+CrashOnOutOfMemoryError", "-XX:-UseGCOverheadLimit"]
    with Jvm(pair, "Crashing", heap="96m", flags=flags, wrapper=MAY_DUMP_CORE) as jvm:
        kernel_core(jvm, core, end=lambda jvm: jvm.tell("leak"))
    for file in dump, core:
        assert re.search(r'Thread "importer" threw the OutOfMemoryError. at Crashing.leak\('
                         r'Crashing.java:\d+\) .*Owner [\d.]+ MiB [\d.]+% static Crashing.LEAK: '
                         r'[\d,]+ long\[\]', first_screen("report", file))
        assert not report(file)["quality"]["approximate"]
        file.unlink()


@pytest.mark.parametrize("name, owner", [("G1-21", "holder not in the dump"),
                                         ("G1-25", "virtual threads")])
def test_what_a_parked_virtual_thread_holds(name, owner, tmp_path):
    with Jvm(named(name), "Crashing", heap="64m") as jvm:
        jvm.ask("park")
        theirs = report(jcmd_dump(jvm, tmp_path / "jcmd.hprof"))
        living = capture(jvm, "--live")
        assert lull("dump", jvm.pid, "-o", tmp_path / "own.hprof").returncode == 0
    assert_same_owners(report(tmp_path / "own.hprof"), living)
    [held] = [each["retained_bytes"] for each in theirs["owners"] if each["name"] == owner]
    assert 4_064_000 < held < 4_600_000
    assert theirs["quality"]["approximate"] == (name == "G1-21")


@pytest.fixture(scope="module")
def left():
    """A JVM that lives on, with its dump, its gzipped dump and gcore's core. Anyone may read."""
    with tempfile.TemporaryDirectory() as name, \
            Jvm(named("G1-21"), "Crashing", heap="64m", flags=SMALL_CORE) as jvm:
        jvm.folder = folder = Path(name)
        jvm.ask("spin")
        jvm.dump = jcmd_dump(jvm, folder / "heap.hprof")
        jvm.packed = jcmd_dump(jvm, folder / "heap.hprof.gz", "-gz=1")
        jvm.living = capture(jvm, "--by", "waste", "--values")
        jvm.core = gcore(jvm, folder / "core")
        for path in folder, *folder.iterdir():
            path.chmod(0o755)
        yield jvm


def test_a_dump_is_the_same_however_it_comes(left):
    assert left.packed.read_bytes().count(b"\x1f\x8b\x08") > 10
    one_member = left.folder / "one.gz"
    one_member.write_bytes(gzip.compress(left.dump.read_bytes(), 1))
    with subprocess.Popen(["cat", left.dump], stdout=subprocess.PIPE) as pipe:
        assert_same_owners(report("-", stdin=pipe.stdout), left.living)
    for arguments in [left.packed], [one_member], [left.dump, "--threads", "1"]:
        assert_same_owners(report(*arguments), left.living)


def test_it_needs_no_root(left):
    program = shutil.copy(LULL, left.folder)
    result = subprocess.run([program, "report", left.packed, "--json"], user="nobody",
                            capture_output=True, check=True)
    assert_same_owners(json.loads(result.stdout), left.living)


@pytest.mark.parametrize("kind", ["dump", "core"])
def test_every_view(left, kind):
    def waste(document):
        return {(row["kind"], row["field"]): row["wasted_bytes"] for row in document["waste"]
                if row["wasted_bytes"] > 500_000}

    file = getattr(left, kind)
    document = report(file, "--by", "waste", "--values")
    assert_same_owners(document, left.living)
    assert ("duplicate_strings", "Crashing$Order.currency") in waste(document)
    assert waste(document) == pytest.approx(waste(left.living), rel=0.005)
    assert document["waste"][0].get("example") == left.living["waste"][0].get("example")
    assert re.search(r"customer \u0141 \d+", json.dumps(document["owners"][0]["examples"],
                                                        ensure_ascii=False))
    for name, method, size in ("exporter", "export", 4_064_000), ("spinner", "spin", 1_200_016):
        [frame] = [frame for thread in document["threads"] if thread["name"] == name
                   for frame in thread["frames"] if frame["method"] == f"Crashing.{method}"]
        assert frame["local_bytes"] == pytest.approx(size, rel=0.01)
    assert "/exports/1/december" in json.dumps(document["threads"])
    assert "/exports/" not in lull("report", file, "--json").stdout
    for view, text in [("holder", "Crashing$Link.body"), ("path", "static Crashing.SHOP"),
                       ("direct", "static Crashing.DIRECT"), ("loader", "AppClassLoader"),
                       ("class", "Crashing$Order"), ("thread", "Crashing.export(Crashing.java")]:
        assert text in lull("report", file, "--by", view, "--top", "all").stdout


def test_every_format_and_a_saved_copy(left, tmp_path):
    for name in "a.html", "a.pb.gz", "a.collapsed", "a.speedscope.json", "a.lull":
        assert lull("report", left.dump, "-o", tmp_path / name).returncode == 0
        content = (tmp_path / name).read_bytes()
        assert b"Shop.orders" in (gzip.decompress(content) if content[0] == 0x1f else content)
    assert owners_of(report(tmp_path / "a.lull")) == owners_of(report(left.dump))
    assert "reachable only (heap dump, " in lull("report", tmp_path / "a.lull").stdout


def test_a_redacted_dump_has_owners_but_no_waste(left, tmp_path):
    assert lull("dump", left.pid, "--redact", "-o", tmp_path / "a.hprof").returncode == 0
    text = lull("report", tmp_path / "a.hprof").stdout
    assert "Shop.orders" in text and "u0000" not in text
    for options in ["--values"], ["--by", "waste"]:
        assert_refused(lull("report", tmp_path / "a.hprof", *options), "is redacted", "--redact")


def test_the_threads_of_a_core(left):
    assert re.search(r'"spinner".*\n.*RUNNABLE\n\s+at Crashing.spin\(Crashing.java',
                     lull("threads", left.core).stdout)


def test_a_dump_that_is_cut_short_still_shows_what_fills_it(left, tmp_path):
    content = left.dump.read_bytes()
    (tmp_path / "cut").write_bytes(content[:len(content) * 2 // 3])
    document = report(tmp_path / "cut", status=3)
    assert "cut short" in document["quality"]["notes"][0]
    assert sum(count.bytes for count in counts(document).values()) > 0.95 * document["heap"]["used"]
    assert document["heap"]["used"] > left.living["heap"]["used"] / 4


def test_a_core_whose_jdk_is_elsewhere(left, tmp_path):
    hide = ["unshare", "--mount", "sh", "-c", 'mount --bind "$0" "$1" && mount -t tmpfs none "$0" '
            '&& shift && exec "$@"']
    home = left.home.resolve()
    in_root = tmp_path / "root" / home.relative_to("/")
    in_root.mkdir(parents=True)
    moved = [*hide, home, in_root]
    assert_refused(lull("report", left.core, wrapper=moved), "needs .*libjvm.so", "--jdk")
    for folder in in_root, tmp_path / "root":
        assert_same_owners(report(left.core, "--jdk", folder, wrapper=moved), left.living)
    assert_refused(lull("report", left.core, "--jdk", jdk_home(17)), "different build", "--jdk")


def test_diff_between_a_dump_a_core_and_the_jvm(left):
    assert changed_owners(left.dump, left.core) == {}
    left.ask("grow 500")
    for before in left.dump, left.core:
        assert changed_owners(before, left.pid) == {
            "static Crashing.LEAK": pytest.approx(500 * 8016, rel=0.005)}


@pytest.mark.parametrize("name, bits, missing", [("Serial-8", 0x12, "0x1 .private"),
                                                 ("ZGC-21", 0x31, "0x2 .shared")])
def test_a_core_without_its_heap_names_the_filter(name, bits, missing, tmp_path):
    with Jvm(named(name), "Crashing", heap="96m", wrapper=MAY_DUMP_CORE) as jvm:
        set_filter(jvm, bits)
        core = kernel_core(jvm, tmp_path / "core")
    assert_refused(lull("report", core), f"lacks its heap, which needed {missing}", "0x33")
    core.unlink()


def test_a_core_with_only_anonymous_memory_and_one_that_is_cut_short(tmp_path):
    with Jvm(named("Serial-17"), "Crashing", heap="64m", wrapper=MAY_DUMP_CORE) as jvm:
        living = capture(jvm, "--live")
        set_filter(jvm, 0x1)
        core = kernel_core(jvm, tmp_path / "core")
    assert_same_owners(report(core), living)
    assert_refused(lull("report", core, "--jdk", jdk_home(21)), "different build", "--jdk")
    os.truncate(core, core.stat().st_size // 2)
    assert_refused(lull("report", core), "cut short after", "ulimit -c")
    core.unlink()
