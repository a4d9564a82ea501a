"""Without symbols lull takes a matching debug file, else USDT, else polls, and says which."""

import json
import re
import subprocess

import pairs
import pytest
from console import assert_refused
from containers import (LIBJVM, Container, assert_idle, image, libjvm_of, objcopy, put, stripped,
                        with_library)
from harness import Events, HalfCapture, Jvm, capture, lull, wait_until
from moving import assert_known, restless_flags
from paths import bytes_by_root

NO_BUILD_ID = "--remove-section=.note.gnu.build-id"
STRIPPED = "libjvm.so is stripped of the symbols that uprobes need; install the JDK's debug symbols"


def by_build_id(library):
    notes = subprocess.check_output(["readelf", "--notes", library], text=True)
    return "/usr/lib/debug/.build-id/%s/%s.debug" % re.search(r"ID: (..)(\w+)", notes).groups()


def on_host(folder, files):
    """A wrapper for lull, in whose root /usr/lib has these files too."""
    return ["unshare", "--mount", "sh", "-c", 'mount -t overlay overlay -o "$0" /usr/lib && "$@"',
            f"lowerdir={put(folder, files)}/usr/lib:/usr/lib"]


@pytest.mark.parametrize("root, path", [
    ("the JVM's", "build id"),
    ("the JVM's", "/jdk/lib/server/libjvm.debuginfo"),
    ("the JVM's", "/jdk/lib/server/.debug/libjvm.debuginfo"),
    ("lull's", "build id"),
    ("lull's", "/usr/lib/debug/jdk/lib/server/libjvm.debuginfo"),
])
def test_a_matching_debug_file_gives_uprobes(root, path, tmp_path):
    whole = image() / "jdk" / LIBJVM
    debug = put(tmp_path, {"/libjvm.debuginfo": objcopy(whole, "--only-keep-debug")})
    if path == "build id":
        path, library = by_build_id(whole), stripped(whole)
    else:
        library = stripped(whole, NO_BUILD_ID, "--remove-section=.gnu_debuglink",
                           f"--add-gnu-debuglink={debug}/libjvm.debuginfo")
    files = {path: debug / "libjvm.debuginfo"}
    wrapper = on_host(tmp_path / "host", files) if root == "lull's" else ()
    with Container(files={f"/jdk/{LIBJVM}": library} | ({} if wrapper else files)) as jvm:
        document = capture(jvm, wrapper=wrapper)
        assert_idle(document)
        assert document["quality"]["clock"] == "uprobe"
        assert f"from {path}, in {root} root\n" in lull("doctor", jvm.pid, wrapper=wrapper).stdout


@pytest.mark.parametrize("options", [(), (NO_BUILD_ID,)], ids=["build id", "checksum"])
def test_the_debug_file_of_another_build_is_not_used(options):
    whole, other = image() / "jdk" / LIBJVM, objcopy(libjvm_of(8), "--only-keep-debug")
    link = f"--add-gnu-debuglink={objcopy(whole, '--only-keep-debug')}"
    library = stripped(whole, *options, "--remove-section=.gnu_debuglink", link)
    with Container(files={f"/jdk/{LIBJVM}": library, by_build_id(whole): other,
                          "/jdk/lib/server/.debug/libjvm.so": other}) as jvm:
        document = capture(jvm)
        assert_idle(document)
        assert document["quality"]["notes"] == [f"Fell back to the poll clock: {STRIPPED}."]
        for arguments, words in [(["events"], STRIPPED), (["--clock=uprobe"], STRIPPED),
                                 (["--clock=usdt"], "no usable USDT notes")]:
            result = lull(*arguments, jvm.pid)
            assert (result.returncode, result.stdout) == (1, "") and words in result.stderr


def assert_exact_while_moving(jvm, clock, *options):
    """A short form of test_moving.py."""
    known = int(jvm.ask("add 200"))
    jvm.ask("gc")
    jvm.ask("thin 200")
    with HalfCapture(jvm, *options, megabytes=5) as half:
        jvm.ask("gc")
        jvm.ask("allocate 30")
        document = half.document()
    assert document["quality"]["collections_during"] >= 1
    assert document["quality"]["clock"] == clock
    assert_known(jvm, document, known)
    jvm.ask("churn")
    for delay_ms in 10, 30:
        known = int(jvm.ask("add 8"))
        jvm.ask(f"gc-in {delay_ms}")
        assert_known(jvm, capture(jvm, *options), known)


@pairs.on_half(pairs.PAIRS)
def test_polling_without_symbols(pair):
    library = stripped(libjvm_of(pair.jdk))
    options = {"log": "class+unload"} if pair.stripped == "approximate" else {}
    with with_library(pair, library, "Moving", flags=restless_flags(pair), **options) as jvm:
        if pair not in pairs.COLLECTING:
            known = int(jvm.ask("add 200"))
            assert_known(jvm, capture(jvm), known)
        elif pair.stripped == "exact":
            known = int(jvm.ask("add 8"))
            assert_known(jvm, capture(jvm, "--live"), known)
            assert_exact_while_moving(jvm, "poll")
        elif pair.stripped == "approximate":
            known = int(jvm.ask("add 200"))
            # System.gc() can return at the end of a young cycle, which unloads nothing.
            wait_until(lambda: jvm.ask("gc") and "unloading class" in jvm.log(), "unloading")
            document = json.loads(lull(jvm.pid, "--format", "json").stdout)
            assert document["quality"]["approximate"]
            assert_known(jvm, document, known)
        else:
            result = lull(jvm.pid)
            assert (result.returncode, result.stdout) == (1, "")
            assert "install the JDK's debug symbols" in result.stderr


@pairs.on([pairs.named(name) for name in ("G1-17", "Parallel-21", "ZGC-25")])
def test_the_jvms_own_handles_are_found_without_symbols(pair):
    with Jvm(pair, "Idle") as whole, \
            with_library(pair, stripped(libjvm_of(pair.jdk)), "Idle") as bare:
        expected, found = (bytes_by_root(capture(jvm, "--live"))["JVM internal"]
                           for jvm in (whole, bare))
    assert found == pytest.approx(expected, 0.05)


def test_allocations_cannot_be_sampled_without_symbols():
    with with_library(pairs.ANY, stripped(libjvm_of(pairs.ANY.jdk)), "Idle") as jvm:
        assert_refused(lull("alloc", jvm.pid), "stripped of the symbols", "debug symbols")


def test_usdt_is_next_after_uprobes():
    with Container(files={f"/jdk/{LIBJVM}": stripped(image() / "jdk" / LIBJVM, usdt=True)}) as jvm:
        document = capture(jvm)
        assert_idle(document)
        assert document["quality"]["clock"] == "usdt"
        assert document["quality"]["notes"] == [f"Fell back to the usdt clock: {STRIPPED}."]
        with Events(jvm) as trace:
            assert trace.header["clock"] == "usdt"
            jvm.ask("gc")
            assert [event["name"] for event in trace.finish()] == ["G1 Old Generation"] * 2


def test_a_tracepoint_that_is_not_at_a_nop_is_left_alone(tmp_path):
    """A breakpoint in the middle of an instruction would crash the JVM."""
    data = bytearray(stripped(image() / "jdk" / LIBJVM, usdt=True).read_bytes())
    data[data.index(b"hotspot\0mem__pool__gc__end\0") - 24] ^= 2  # in the note's address
    (tmp_path / "libjvm.so").write_bytes(data)
    with Container(files={f"/jdk/{LIBJVM}": tmp_path / "libjvm.so"}) as jvm:
        assert capture(jvm)["quality"]["clock"] == "poll"


def collections_in(events):
    """Less the pauses within a concurrent cycle, which have no tracepoints."""
    return [(event["event"], event["name"]) for event in events
            if "name" in event and not re.search("Pauses|G1 Concurrent", event["name"])]


# conda-forge's JDK 8 has a tracepoint's arguments on the stack, Debian's 17 in registers.
@pairs.on([pair for pair in pairs.COLLECTING if pair.jdk in (8, 17)])
def test_usdt_tells_what_uprobes_do(pair):
    with (Jvm(pair, "Moving", flags=["-Xms256m", "-Xmn16m"]) if pair.jdk == 8 else
          Container(pair, start=["-cp", "/app", "Moving"])) as jvm:
        with Events(jvm, "--clock", "usdt") as usdt, Events(jvm, "--clock", "uprobe") as uprobe:
            jvm.ask("allocate 100")
            jvm.ask("gc")
            jvm.ask("gc")
            assert uprobe.header["all_pauses"]
            assert usdt.header["all_pauses"] == (pair.collector in ("Serial", "Parallel"))
            told, expected = collections_in(usdt.finish()), collections_in(uprobe.finish())
        # A concurrent collector can go on between the ends of the two traces.
        assert len(told) >= 3 and told == expected[:len(told)] and len(expected) <= len(told) + 2
        assert_exact_while_moving(jvm, "usdt", "--clock", "usdt")


def test_a_newer_jdk_is_tried_with_a_warning(tmp_path):
    library = tmp_path / "libjvm.so"
    library.write_bytes(re.sub(rb"\b25(\.\d+\.\d+[-+])", rb"99\1", libjvm_of(25).read_bytes()))
    with with_library(pairs.named("G1-25"), library, "Idle", flags=["-Xshare:off"]) as jvm:
        document = capture(jvm)
        assert_idle(document)
        [note] = document["quality"]["notes"]
        assert re.match(r"JDK 99\S+ is newer than any that lull is tested on", note)
        assert note in lull("events", jvm.pid, "-d", "1ms").stderr
