"""A program that poses as a JVM gets a refusal, or no more than is true, under tight caps."""

import json
import os
import re
import struct
import subprocess

import pytest
from containers import mounted
from harness import ROOT, Child, counts, lull

# A sanitizer reserves terabytes, and is several times slower.
CAPS = [] if os.environ.get("LULL_SANITIZED") else ["prlimit", f"--data={192 << 20}", "--cpu=5"]
CLASSES = 24
HELD = "mock.Plain23"
PAST_LIMIT = "past lull's limit"


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("impostor")
    cc = ["cc", "-D_GNU_SOURCE", "-iquote", ROOT / "user", "-iquote", ROOT]
    subprocess.run([*cc, "-shared", "-fPIC", "-Wl,-soname,libjvm.so", "-o", folder / "libjvm.so",
                    ROOT / "tests/mock/jvm.c"], check=True)
    subprocess.run([*cc, "-o", folder / "impostor", ROOT / "tests/mock/impostor.c",
                    folder / "libjvm.so", f"-Wl,--enable-new-dtags,-rpath,{folder}"], check=True)
    return folder


@pytest.fixture
def run(built):
    """Runs a command of lull on an impostor with those arguments."""
    def run(pose, command, *options, wrapper=()):
        with Child(*wrapper, built / "impostor", *pose) as impostor:
            assert impostor.read_line() == "ready"
            threads = ["--threads", 2] if command == "capture" else []
            return lull(command, impostor.pid, *threads, *options, wrapper=CAPS)
    return run


def document_of(result, status=0):
    assert result.returncode == status, result.stderr
    return json.loads(result.stdout)


def assert_refused(result, cause):
    assert (result.returncode, result.stdout) == (1, ""), result.stderr
    [line] = result.stderr.splitlines()
    assert re.search(f"{cause}.*; ", line)


@pytest.mark.parametrize("jdk", [8, 25])
def test_without_a_fault_it_passes_for_a_jvm(run, jdk):
    census = document_of(run([jdk, "none"], "capture", "--by", "loader", "--format", "json"))
    assert [count.instances for count in counts(census).values()] == [1] * CLASSES
    assert census["loaders"][0]["instances"] == CLASSES
    assert (census["memory"]["metaspace"] is None) == (jdk == 8)
    assert list(counts(document_of(run([jdk, "none"], "capture", "--live", "--format", "json")))) \
        == [HELD]


@pytest.mark.parametrize("jdk, fault, options, cause", [
    (25, "endless_table", [], f"vmStructs.*{PAST_LIMIT}"),
    (25, "wild_name", [], "vmStructs.*Bad address"),
    (25, "unended_name", [], "no Klass::_name"),
    (25, "huge_offset", [], "unknown layout"),
    (25, "huge_flag_count", [], f"flags.*{PAST_LIMIT}"),
    (25, "huge_thread_count", [], PAST_LIMIT),
    (25, "huge_heap", [], "16 TiB"),
    (8, "cyclic_threads", [], PAST_LIMIT),
    (25, "cyclic_subclasses", ["--live"], PAST_LIMIT),
    (25, "cyclic_loaders", ["--by", "loader"], "class loaders"),
    (25, "cyclic_classes", ["--by", "loader"], "class loaders"),
])
def test_refused(run, jdk, fault, options, cause):
    assert_refused(run([jdk, fault], "capture", *options), cause)


@pytest.mark.parametrize("fault", ["absent_heap", "huge_array", "huge_class_names"])
@pytest.mark.parametrize("options", [[], ["--live"]], ids=" ".join)
def test_what_is_no_object_is_owned_up_to(run, fault, options):
    document = document_of(
        run([25, fault], "capture", *options, "--focus", "mock", "--format", "json"), 3)
    assert document["quality"]["scope"] == "present"
    assert document["quality"]["bytes_skipped"] > 0
    assert counts(document)["mock.Plain8"].instances == 1


@pytest.mark.parametrize("fault", ["cyclic_loaders", "cyclic_chunks"])
def test_a_broken_list_gives_no_figure(run, fault):
    document = document_of(run([25, fault], "capture", "--format", "json"))
    assert len(counts(document)) == CLASSES
    assert document["memory"]["metaspace"] is None


@pytest.mark.parametrize("jdk, fault", [(25, "repeated_handles"), (8, "cyclic_handles")])
def test_a_root_counts_once(run, jdk, fault):
    document = document_of(run([jdk, fault], "capture", "--live", "--format", "json"))
    assert {name: count.instances for name, count in counts(document).items()} == {HELD: 1}


@pytest.mark.parametrize("fault", ["huge_field_names", "huge_field_table", "cyclic_superclasses"])
def test_a_class_whose_fields_cannot_be_read_is_owned_up_to(run, fault):
    document = document_of(run([25, fault], "capture", "--live", "--format", "json"))
    assert HELD not in counts(document)
    assert document["quality"]["approximate"]
    assert "fields" in " ".join(document["quality"]["notes"])


@pytest.mark.parametrize("fault", ["terminal_codes", "unended_texts"])
@pytest.mark.parametrize("command", [["capture"], ["capture", "--live"], ["doctor"]], ids=" ".join)
def test_text_stays_text(run, fault, command):
    result = run([25, fault], *command)
    assert result.returncode == 0, result.stderr
    assert "Plain" in result.stdout or command == ["doctor"]
    for line in (result.stdout + result.stderr).split("\n"):
        assert line.isprintable() and len(line) < 1000


SYMTAB, STRTAB, NOTE = 2, 3, 7
FAR = 1 << 20  # where the sections' contents begin


def section(kind, offset, size, *, link=0, info=0, name=0):
    return struct.pack("<IIQQQQIIQQ", name, kind, 0, 0, offset, size, link, info, 4,
                       24 * (kind == SYMTAB))


def write_elf(path, sections, contents=b"", *, size=0, machine=62, segments=1, count=None,
              first=section(0, 0, 0)):
    """Section 1 has the sections' names. `size` makes it larger, but takes no room."""
    count = len(sections) + 1 if count is None else count
    header = b"\x7fELF\2\1\1" + bytes(9) + struct.pack(
        "<HHIQQQIHHHHHH", 3, machine, 1, 0, 64, 128, 0, 64, 56, segments, 64, count, 1)
    segment = struct.pack("<IIQQQQQQ", 1, 5, 0, 0, 0, FAR, FAR, 4096)
    start = (header + segment).ljust(128, b"\0") + first + b"".join(sections)
    path.write_bytes(start.ljust(FAR, b"\0") + contents)
    os.truncate(path, max(size, path.stat().st_size))


def endless_names(path):
    symbols = struct.pack("<IBBHQQ", 1, 0x12, 0, 1, 0, 0) * 100_000
    write_elf(path, [section(STRTAB, FAR + len(symbols), 8 << 20),
                     section(SYMTAB, FAR, len(symbols), link=1)],
              symbols + b"x" * ((8 << 20) - 1) + b"\0")


def with_debug_link(path):
    names, link = b"\0.gnu_debuglink\0", b"symbols\0\1\2\3\4"
    write_elf(path, [section(STRTAB, FAR, len(names)),
                     section(1, FAR + len(names), len(link), name=1)], names + link)
    return path.parent / "symbols"


NO_LIBRARY, NO_TABLES = "no x86-64 library", "no vmStructs"
LIBRARIES = {
    "empty": (NO_LIBRARY, lambda path: path.touch()),
    "text": (NO_LIBRARY, lambda path: path.write_text("no library\n" * 100)),
    "another machine's": (NO_LIBRARY, lambda path: write_elf(path, [], machine=2)),
    "cut short": (NO_LIBRARY, lambda path: (write_elf(path, []), os.truncate(path, 70))),
    "billions of sections": (NO_LIBRARY, lambda path: write_elf(
        path, [], size=1 << 37, count=0, first=section(0, 0, 1 << 30))),
    "billions of segments": (NO_LIBRARY, lambda path: write_elf(
        path, [], size=1 << 37, segments=0xffff, first=section(0, 0, 0, info=1 << 30))),
    "huge tables": (NO_TABLES, lambda path: write_elf(
        path, [section(STRTAB, FAR, 1 << 36), section(SYMTAB, FAR, 24 << 31, link=1)],
        size=1 << 37)),
    "huge notes": (NO_TABLES, lambda path: write_elf(
        path, [section(NOTE, FAR, 3 << 20)] * 10_000, size=1 << 37)),
    "endless names": (NO_TABLES, endless_names),
    "a FIFO for a debug file": (NO_TABLES, lambda path: os.mkfifo(with_debug_link(path))),
    "a huge debug file": (NO_TABLES, lambda path: write_elf(
        with_debug_link(path), [section(SYMTAB, FAR, 0)], size=1 << 37)),
}


@pytest.mark.parametrize("kind", LIBRARIES)
def test_malformed_library(run, kind, tmp_path):
    cause, make = LIBRARIES[kind]
    make(tmp_path / "libjvm.so")
    assert_refused(run(["library", tmp_path / "libjvm.so"], "capture"), cause)


def test_a_debug_link_does_not_reach_the_hosts_files(run, built, tmp_path):
    """The target has its library at a path at which the host has a matching file beside it."""
    own, host = tmp_path / "own", tmp_path / "host"
    for folder in own, host:
        folder.mkdir()
    subprocess.run(["objcopy", "--only-keep-debug", built / "libjvm.so", host / "symbols"],
                   check=True)
    subprocess.run(["objcopy", "--strip-all", f"--add-gnu-debuglink={host}/symbols",
                    built / "libjvm.so", own / "libjvm.so"], check=True)

    def finds_symbols():
        wrapper = [*mounted(own, host), "env", f"LD_LIBRARY_PATH={host}"]
        result = run([25, "none"], "doctor", wrapper=wrapper)
        assert f"{host}/libjvm.so" in result.stdout
        return f"{host}/symbols" in result.stdout

    assert not finds_symbols()
    (host / "symbols").rename(own / "symbols")
    assert finds_symbols()
