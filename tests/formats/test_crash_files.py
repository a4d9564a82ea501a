"""Heap dumps and cores that are old, odd, cut short or of another kind."""

import gzip
import json
import re
import struct
import subprocess

import made_dumps
import pytest
from console import assert_refused, on_terminal
from crashes import report
from harness import LULL, counts, lull
from made_dumps import BYTE, ITEMS, core, shop

WHOLE = shop().bytes()


def saved(tmp_path, content):
    (tmp_path / "file").write_bytes(content)
    return tmp_path / "file"


@pytest.mark.parametrize("layout, item_bytes, body_bytes, array_bytes", [
    (dict(), 24, 56, 64), (dict(id_bytes=4, header=8, version=1), 24, 56, 64),
    (dict(reference=8), 32, 56, 112), (dict(header=16, reference=8, version=1), 40, 64, 120)],
    ids=["usual", "32-bit", "wide references", "wide headers"])
def test_sizes_follow_from_the_addresses(tmp_path, layout, item_bytes, body_bytes, array_bytes):
    document = report(saved(tmp_path, shop(**layout).bytes()))
    owner = document["owners"][0]
    assert (owner["name"], owner["entries"], owner["retained_bytes"]) == (
        "static Shop.ITEMS", ITEMS, ITEMS * (item_bytes + body_bytes) + array_bytes)
    assert counts(document)["[La.Item;"] == (1, array_bytes)
    assert document["quality"]["notes"] == [
        f"Inferred: {layout.get('header', 12)}-byte headers, {layout.get('reference', 4)}-byte "
        "references, 8-byte alignment."]
    [thread] = document["threads"]
    assert (thread["name"], thread["frames"][0]["method"], thread["frames"][0]["line"]) == (
        "worker", "a.Shop.run", 7)


def test_ids_that_are_no_addresses_make_it_approximate(tmp_path):
    document = report(saved(tmp_path, shop(has_addresses=False).bytes()))
    assert document["quality"]["approximate"] and "assume" in document["quality"]["notes"][0]
    assert document["owners"][0]["entries"] == ITEMS


def test_an_object_without_a_class_makes_it_approximate(tmp_path):
    dump = shop()
    dump.instance(0x999)
    quality = report(saved(tmp_path, dump.bytes()))["quality"]
    assert quality["approximate"] and "1 objects have no class" in quality["notes"][0]


@pytest.mark.parametrize("ending", [b"", bytes(100)], ids=["cut", "zeroes"])
def test_a_dump_that_ends_anywhere_gives_what_it_has(tmp_path, ending):
    found = []
    for length in range(40, len(WHOLE) - 9, 61):
        result = lull("report", saved(tmp_path, WHOLE[:length] + ending), "--json")
        if result.returncode == 1:
            assert not found
            assert_refused(result, "before its first object", "copy it again")
            continue
        document = json.loads(result.stdout)
        assert result.returncode == 3 and not document["quality"]["complete"]
        assert document["heap"]["unreached_bytes"] == 0
        found.append(counts(document).get("a.Item", (0,))[0])
    assert found == sorted(found) and set(found) >= set(range(1, ITEMS + 1))


def test_a_jvm_that_died_before_it_wrote_the_length(tmp_path):
    dump = shop(version=1)
    head = struct.pack(">BII", 0x0c, 0, len(b"".join(dump.heap)))
    document = report(saved(tmp_path, dump.bytes().replace(head, b"\x1c" + bytes(8))), status=3)
    assert document["owners"][0]["entries"] == ITEMS


def test_zeroed_arrays_are_ordinary_and_take_no_room(tmp_path):
    plain = shop(body_bytes=4 << 20).bytes()
    packed = saved(tmp_path, gzip.compress(plain))
    assert len(plain) > 500 * packed.stat().st_size
    assert report(packed)["owners"][0]["retained_bytes"] > ITEMS * (4 << 20)


def test_a_gzip_stream_that_is_cut_short(tmp_path):
    dump = shop()
    dump.primitives(BYTE, bytes(range(256)) * 2000)
    document = report(saved(tmp_path, gzip.compress(dump.bytes())[:-100]), status=3)
    assert document["owners"][0]["entries"] == ITEMS


def test_standard_input_that_starts_within_a_file(tmp_path):
    with saved(tmp_path, b"junk" + WHOLE).open("rb", buffering=0) as file:
        file.seek(4)
        assert report("-", stdin=file)["owners"][0]["entries"] == ITEMS


def test_names_stay_text(tmp_path):
    dump = shop(thread_name="a\x1b[2Jb")
    assert "a\\u001b[2Jb" in lull("report", saved(tmp_path, dump.bytes()), "--by", "thread").stdout


def test_a_progress_bar_on_a_terminal(tmp_path):
    shown = "\n".join(on_terminal(80, "report", saved(tmp_path, shop(body_bytes=1 << 20).bytes())))
    assert re.search(r"indexing \[#* *\] .* of at most 12.0 MiB", shown)


def deep():
    dump, parent = shop(), 0
    for depth in range(300):
        parent = dump.add_class(f"a/C{depth}", parent)
    return dump.bytes()


BAD = {
    "android": (WHOLE.replace(b"1.0.2", b"1.0.3"), "an Android heap dump", "Android Studio"),
    "openj9": (b"\0\x12portable heap dump\0\0\0\6", "an OpenJ9 heap dump", "MAT"),
    "openj9 as text": (b"// Version: JRE 17 Linux amd64-64\n", "an OpenJ9 heap dump", "MAT"),
    "openj9 core": (core("/jdk/libj9vm29.so"), "core of an OpenJ9 VM", "jdmpview"),
    "header alone": (WHOLE[:25], "cut short within its header", "copy it again"),
    "odd ids": (WHOLE.replace(b"\0\0\0\0\x08", b"\0\0\0\0\x03", 1), "ids of 4 or 8", "binary"),
    "powershell": (WHOLE.decode("latin-1").encode("utf-16"), "saved as text", "binary"),
    "through a terminal": (WHOLE.replace(b"\n", b"\r\n"), "damaged", "binary"),
    "zstd": (b"\x28\xb5\x2f\xfd\0\0", "packed with zstd", "zstd -dc"),
    "tar": (gzip.compress(b"heap.hprof".ljust(257, b"\0") + b"ustar"), "a tar archive", "unpack"),
    "deep": (deep(), "256 superclasses", "check"),
    "no jvm": (core("/bin/sh"), "not the core of a JVM", "give"),
    "no library": (core("/gone/libjvm.so"), "needs /gone/libjvm.so", "--jdk"),
    "other processor": (core("/libjvm.so", machine=21), "not the core of an", "processor"),
    "cut core": (core("/libjvm.so")[:300], "cut short", "ulimit -c"),
    "a program": (LULL.read_bytes()[:4096], "no core", "give a capture"),
}


@pytest.mark.parametrize("name", BAD)
def test_refusals(tmp_path, name):
    content, cause, cure = BAD[name]
    assert_refused(lull("report", saved(tmp_path, content)), cause, cure)


def test_options_that_do_not_fit_the_file(tmp_path):
    dump = saved(tmp_path, WHOLE)
    assert_refused(lull("report", dump, "--by", "age"), "no data for --by age", "core")
    assert_refused(lull("dump", dump, "-o", tmp_path / "out.hprof"), "is no core", "lull report")
    assert_refused(lull("report", "-", "--spool", tmp_path / "none", input="JAVA PROFILE 1.0.2"),
                   "cannot spool", "--spool")
    subprocess.run([LULL, "report", dump, "-o", tmp_path / "a.lull"], check=True)
    assert_refused(lull("report", tmp_path / "a.lull", "--values"), "--values is for", "leave")


def test_the_page_names_the_thread_that_threw(tmp_path, page):
    dump = made_dumps.shop(thread_name="<b>worker")
    document = report(saved(tmp_path, dump.bytes()))
    document["threads"][0]["threw_out_of_memory"] = True
    page.open(saved(tmp_path, json.dumps(document).encode()))
    assert page["#thrower"].text == (
        'Thread "<b>worker" threw the OutOfMemoryError at a.Shop.run(A.java:7)')
    assert "from a heap dump" in page["#facts"].text and page.is_in_sight("#owners")
