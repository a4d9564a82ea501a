"""On a JVM that holds still, `--live` agrees with jcmd and names the right holders."""

import json
import os
import pty
import statistics
import subprocess
from pathlib import Path

import pairs
import pytest
from harness import LULL, HalfCapture, Jvm, capture, counts, hindered, library, lull
from paths import bytes_by_root, holders, instances_by_root, trace
from tomcat import Tomcat

COUNT = 20_000

# The command that plants each leak, the class of its objects, and its root.
LEAKS = {
    "map": ("Leaks$Cached", "static Leaks.CACHE"),
    "thread-local": ("Leaks$PerThread", "thread pool \u00e9\u4e16"),
    "listeners": ("Leaks$Listener", "static Leaks.LISTENERS"),
    "executor": ("Leaks$Task", "static Leaks.EXECUTOR"),
    "loader": ("Leaks$Hoard", "static Leaks.plugin"),
    "local": ("Leaks$Local", "thread parked"),
    "virtual": ("Leaks$VirtualLocal", "virtual threads"),
    "jni": ("Leaks$Pinned", "JNI global"),
}
OWNERS = {leak: root for leak, (_, root) in LEAKS.items()} | {
    "thread-local": "thread-local Leaks.CONTEXT", "executor": "ThreadPoolExecutor.workQueue",
    "loader": "static Leaks$Hoard.ITEMS"}


def leaks_on(pair):
    return {name: leak for name, leak in LEAKS.items() if name != "virtual" or pair.jdk >= 21}


def leaky(pair, *flags, heap="1g"):
    return Jvm(pair, "Leaks", heap=heap, flags=[
        f"-Dlibrary={library('jni_global', 'libjni_global.so')}", *flags,
        *["--enable-native-access=ALL-UNNAMED"] * (pair.jdk > 21)])


def assert_agrees_with_jcmd(pair, ours, theirs, earlier=None):
    """A server changes by itself, so it may be anywhere from an `earlier` histogram to `theirs`."""
    total = sum(count.bytes for count in theirs.values())
    # A full collection leaves dead runs in place, as int[] or as fillers, and jcmd counts them.
    large = {name: count for name, count in theirs.items()
             if count.bytes > total / 100 and (name != "[I" or pair.jdk >= 21)
             and "Filler" not in name}
    assert len(large) > 5
    readings = ours, theirs, earlier or theirs
    nearest = {name: statistics.median(each[name].bytes for each in readings) for name in large}
    assert {name: ours[name].bytes for name in large} == pytest.approx(nearest, rel=0.005)


@pairs.on_half(pairs.PAIRS)
def test_holders_and_counts(pair):
    def assert_holders(document, soft=True):
        for name, root in [*leaks_on(pair).values(), ("Leaks$Shared", "static Leaks.shared"),
                           *[("Leaks$Soft", "(softly reachable)")] * soft]:
            assert counts(document)[name].instances == COUNT
            assert instances_by_root(document, name)[root] >= COUNT, name
        assert not {"Leaks$Garbage", "Leaks$Weak"} & set(counts(document))

    roomy = ["-Xms256m", "-Xmn128m"] if pair.collector != "Shenandoah" else []
    with leaky(pair, *roomy, heap="2g") as jvm:
        for command in [*leaks_on(pair), "shared", "soft", "weak", "garbage"]:
            jvm.ask(f"{command} {COUNT}")
        jvm.ask("tree 400000")
        for clock in pair.clocks:
            document = trace(jvm, "--clock", clock)
            assert_holders(document)
        garbage = counts(capture(jvm))["Leaks$Garbage"]
        assert not jvm.collections() and garbage.instances == COUNT
        assert document["heap"]["unreached_bytes"] > garbage.bytes
        if pair not in pairs.COLLECTING:
            return

        # Now the objects are old, and under ZGC the references to them are stale.
        jvm.jcmd("VM.version")  # attaching makes objects of its own
        jvm.ask("gc")
        document = trace(jvm)
        assert_holders(document, soft=pair.collector != "Shenandoah")  # which cleared them
        assert_agrees_with_jcmd(pair, counts(document), jvm.histogram())


@pairs.on([pairs.named("G1-21"), pairs.named("ZGC-25")])
@pytest.mark.parametrize("leak", LEAKS)
def test_leak_is_on_top_with_its_bytes(pair, leak):
    name, root = LEAKS[leak]
    with leaky(pair, heap="256m") as jvm:
        before = jvm.live_bytes()
        jvm.ask(f"{leak} 400000")
        planted = jvm.live_bytes() - before
        document = trace(jvm)
        text = lull("capture", jvm.pid, "--by", "path").stdout
    assert bytes_by_root(document).most_common(1) == [(root, pytest.approx(planted, 0.02))]
    owner = document["owners"][0]
    assert (owner["name"], owner["entries"], owner["entry_class"]) == (OWNERS[leak], 400_000, name)
    assert owner["retained_bytes"] == pytest.approx(planted, 0.02)
    assert root in next(line for line in text.splitlines() if "%" in line and "heap" not in line)


@pairs.on([pairs.named("G1-17"), pairs.named("Parallel-11"), pairs.named("ZGC-25")])
def test_tomcat(pair):
    with Tomcat(pair) as tomcat:
        tomcat.visit(300)
        tomcat.histogram()
        tomcat.ask("gc")  # a second one, for what the first left to cleaners
        earlier = tomcat.histogram()
        document = trace(tomcat)
        assert_agrees_with_jcmd(pair, counts(document), tomcat.histogram(), earlier)
    hidden = {name for name in earlier if "$$Lambda" in name and "java.util.regex" in name}
    assert hidden and hidden <= set(counts(document))
    assert len(document["paths"]) < 60_000


@pytest.fixture(scope="module")
def structures():
    with leaky(pairs.ANY, "-XX:+UseCountedLoopSafepoints") as jvm:
        for command in ("chain 10000000", "rally 100000", "tree 100000", "map 100000",
                        f"loader {COUNT}", f"soft {COUNT}", "gc"):
            jvm.ask(command)
        yield jvm


def test_paths_read_well_and_repeats_fold(structures):
    document = trace(structures)
    assert holders(document, "Leaks$Link") == {("static Leaks.chain",): 10_000_000}
    # Their fields are of type Object, so it takes a second round to tell that they repeat.
    first = ("static Leaks.rally", "Leaks$Ping.pong")
    assert holders(document, "Leaks$Pong") == {
        first: 1, (*first, "Leaks$Pong.ping", "Leaks$Ping.pong"): 99_999}
    assert holders(document, "Leaks$Sorted") == {
        ("static Leaks.TREE", "java.util.TreeMap.root", "java.util.TreeMap$Entry.value"): 100_000}
    assert holders(document, "Leaks$Cached") == {
        ("static Leaks.CACHE", "java.util.HashMap.table", "java.util.HashMap$Node[]",
         "java.util.HashMap$Node.value"): 100_000}
    [hoard] = holders(document, "Leaks$Hoard")
    assert hoard[:3] == ("static Leaks.plugin", "Leaks$Plugin.class", "static Leaks$Hoard.ITEMS")
    [soft] = holders(document, "Leaks$Soft")
    assert soft[:2] == ("(softly reachable)", "static Leaks.REFERENCES")


def test_a_list_of_the_applications_own_is_one_owner(structures):
    owner = trace(structures)["owners"][0]
    assert (owner["name"], owner["entries"], owner["entry_class"], owner["inner_field"]) == (
        "static Leaks.chain", 10_000_000, "Leaks$Link", "Leaks$Link.next")
    assert owner["retained_bytes"] == 16 * 10_000_000


def test_the_heads_of_two_indexes_are_not_the_entries():
    with leaky(pairs.ANY) as jvm:
        jvm.ask("indexed 100000")
        owner = trace(jvm)["owners"][0]
    assert (owner["name"], owner["entries"], owner["entry_class"]) == (
        "static Leaks.shared", 100_000, "Leaks$Row")


def test_a_generic_wrapper_hides_no_field_and_an_average_no_huge_entry():
    with leaky(pairs.ANY) as jvm:
        jvm.ask("wrapped 5000")
        owner = trace(jvm)["owners"][0]
        text = lull("capture", jvm.pid, "--live").stdout
    assert (owner["name"], owner["entries"]) == ("Leaks$Billing.invoices", 5001)
    assert owner["path"] == ["static Leaks.shared", "Leaks$Lazy.instance", "Leaks$Billing.invoices"]
    assert owner["largest_entry_bytes"] == (20 << 20) + 16
    assert "Leaks$Billing.invoices: 5,001 Leaks$Cached\n" in text and "in one entry" in text


def test_same_answer_whatever_the_threads(structures):
    first, *others = (trace(structures, "--threads", count) for count in (1, 2, 7))
    for key in "paths", "retained", "owners", "classes":
        assert all(other[key] == first[key] for other in others), key


def test_focus_says_who_holds_them(structures):
    def stacks(view):
        return lull("capture", structures.pid, "--by", view, "--focus", "Sorted", "--format",
                    "collapsed").stdout

    assert stacks("owner") == "static Leaks.TREE;Leaks$Sorted 6400000\n"
    assert stacks("path") == ("static Leaks.TREE;java.util.TreeMap.root;"
                              "java.util.TreeMap$Entry.value;Leaks$Sorted 6400000\n")


def only_a_census(result, *cures):
    """The document of a capture that had to do without its graph."""
    document = json.loads(result.stdout)
    quality, notes = document["quality"], " ".join(document["quality"]["notes"])
    assert result.returncode == 3 and not quality["complete"] and quality["scope"] == "present"
    assert all(words in notes for words in (*cures, "only a census")), notes
    assert not document.get("owners") and not document.get("paths")
    return document


def test_out_of_time_it_gives_the_census_so_far(structures):
    only_a_census(lull("capture", structures.pid, "--live", "--format", "json", "--timeout", "1s",
                       wrapper=hindered(ns_per_byte=10)), "--timeout")


def test_past_the_cap_the_references_go_to_a_file_with_no_name(structures, tmp_path):
    options = "--max-memory", "48m", "--spool", tmp_path
    with HalfCapture(structures, "--live", *options, megabytes=400) as half:
        files = [os.readlink(fd) for fd in Path(f"/proc/{half.pid}/fd").iterdir()]
        assert [file for file in files if file.startswith(str(tmp_path))
                and file.endswith("(deleted)")] and not list(tmp_path.iterdir())
        capped = half.document()
    free = trace(structures)
    assert all(capped[key] == free[key] for key in ("owners", "retained", "paths", "classes"))


@pytest.mark.parametrize("wrapper, cause", [
    (["prlimit", "--fsize=8000000", "env", "--ignore-signal=XFSZ"], "File too large"),
    ([], "No such file")])
def test_with_no_room_for_that_file_it_gives_the_census(structures, tmp_path, wrapper, cause):
    document = only_a_census(
        lull("capture", structures.pid, "--live", "--format", "json", "--max-memory", "48m",
             "--spool", tmp_path if wrapper else tmp_path / "absent", wrapper=wrapper),
        cause, "--spool", "--max-memory")
    assert counts(document)["Leaks$Link"].instances == 10_000_000


def test_progress_bar_only_on_a_terminal(structures):
    command = [*hindered(ns_per_byte=2), LULL, "capture", str(structures.pid), "--live", "-o",
               os.devnull]
    screen, terminal = pty.openpty()
    subprocess.run(command, stderr=terminal, check=True)
    shown = os.read(screen, 1 << 16)
    os.close(screen)
    os.close(terminal)
    assert b"copying [" in shown and shown.endswith(b"\r\x1b[K")
    assert subprocess.run(command, stderr=subprocess.PIPE, check=True).stderr == b""


def test_what_several_hold_is_named_by_all():
    """A thread's task has them too. The soft reference that also leads there has no share."""
    with leaky(pairs.ANY) as jvm:
        jvm.ask("shared 200000")
        jvm.ask("twice 50000")
        owner, other = trace(jvm)["owners"][:2]
    assert other["fields"] == ["static Leaks.chain", "static Leaks.rally"]
    assert other["shared_bytes"] == 50_000 * (64 + 4) + 16
    assert owner["fields"] == ["static Leaks.roundabout", "static Leaks.shared", "thread sharing"]
    assert (owner["entries"], owner["entry_class"]) == (200_000, "Leaks$Shared")
    assert owner["shared_bytes"] == 200_000 * (64 + 4) + 16


@pairs.on([pairs.named("Parallel-8"), pairs.named("G1-25")])
def test_what_only_a_finalizer_holds(pair):
    with leaky(pair, "-Xmn128m") as jvm:
        jvm.ask(f"finalizable {COUNT}")
        assert instances_by_root(trace(jvm), "Leaks$Doomed") == {"(awaiting finalization)": COUNT}


def test_local_deep_in_a_thread_that_is_running():
    with leaky(pairs.ANY) as jvm:
        jvm.ask(f"busy {COUNT}")
        assert instances_by_root(trace(jvm), "Leaks$Busy") == {"thread busy": COUNT}


@pytest.mark.parametrize("largest, named", [(10_000, None), (400_000, "job-7-part-2")])
def test_threads_are_grouped_and_one_that_has_most_is_named(largest, named):
    with leaky(pairs.ANY) as jvm:
        jvm.ask(f"group {largest}")
        owner = trace(jvm)["owners"][0]
    assert (owner["name"], owner["threads"]) == ("thread job-*-part-*", 8)
    assert (owner["entries"], owner["largest_thread"]) == (70_000 + largest, named)


def test_a_subclass_does_not_rename_its_thread():
    with leaky(pairs.ANY) as jvm:
        jvm.ask(f"subclass {COUNT}")
        assert instances_by_root(trace(jvm), "Leaks$Local") == {"thread worker": COUNT}


def test_half_of_a_native_pointer_is_no_reference():
    """In a stack that lull does not decode, half of any other word may be one."""
    with leaky(pairs.named("G1-21")) as jvm:
        jvm.ask(f"disguised {COUNT}")
        document = trace(jvm)
    assert instances_by_root(document, "Leaks$Local") == {"virtual threads": COUNT}
    assert "Leaks$Garbage" not in counts(document)


@pairs.on([pair for pair in pairs.PAIRS if pair.collector == "G1"] + [pairs.named("ZGC-11")])
def test_an_interpreted_frame_holds_what_the_jvm_says_it_holds(pair):
    with Jvm(pair, "Locals", flags=["-Xms256m", "-Xmn128m"]) as jvm:
        present, live = counts(capture(jvm)), counts(trace(jvm))
        assert not jvm.collections()
        theirs = jvm.histogram()
    planted = {name for name in present if name.startswith(("Locals$Held", "Locals$Dead"))}
    assert len(planted) == 10
    assert planted & set(live) == planted & set(theirs) == {
        name for name in planted if "Held" in name}


@pairs.on([pairs.named("G1-8"), pairs.named("G1-25")])
def test_what_lies_above_the_java_frames_is_no_root(pair):
    """The C library keeps random words there. This one is in the thread's local storage."""
    with leaky(pair) as jvm:
        jvm.ask(f"stashed {COUNT}")
        assert counts(capture(jvm))["Leaks$Garbage"].instances == COUNT
        assert "Leaks$Garbage" not in counts(trace(jvm))


@pytest.mark.parametrize("options, cure", [
    (["--live", "--sample", "1"], "--live or --sample"),
    (["--by", "path", "--sample", "1"], "--live or --sample"),
    (["--live", "--by", "age"], "leave out")])
def test_options_that_do_not_go_together(options, cure):
    result = lull("capture", os.getpid(), *options)
    assert result.returncode == 2 and cure in result.stderr
