"""`--live` and dumps name the frame that holds memory, and `--values` the request."""

import contextlib
import gzip
import http.client
import json
import re
import tempfile

import dumps
import pairs
import pytest
from console import on_terminal
from harness import HalfCapture, Jvm, capture, counts, lull
from owners import COLUMNS, Findings, about
from pairs import named, on
from servers import QUICK_START
from stacks import COMPILERS, line_with
from tomcat import Tomcat

JDKS = [pair for pair in pairs.PAIRS if pair.collector == "G1"]
ROWS = 20_000


def screen(document, *options):
    with tempfile.NamedTemporaryFile("w", suffix=".json") as file:
        json.dump(document, file)
        file.flush()
        lines = on_terminal(COLUMNS, "report", file.name, *options)
    assert max(map(len, lines)) <= COLUMNS
    return "\n".join(lines)


@pytest.mark.parametrize("pair, compiler", [
    (named("G1-8"), "c2"), (named("Parallel-11"), "interpreted"), (named("G1-17"), "c1"),
    (named("Shenandoah-21"), "c2"), (named("ZGC-25"), "c2")], ids=str)
def test_a_local_is_named_by_its_thread_method_and_line(pair, compiler):
    line = line_with("java8/Stacks.java", "the line of export")
    with Jvm(pair, "Stacks", flags=COMPILERS[compiler]) as jvm:
        jvm.ask(f"export {ROWS}")
        findings = Findings(jvm)
        flame = lull("capture", jvm.pid, "--by", "thread", "--format", "collapsed").stdout
    stack, thread = findings.owners[0]["stack"], findings.document["threads"][0]
    assert (stack["thread"], stack["frame"]) == (
        "exporter", {"method": "Stacks.export", "file": "Stacks.java", "line": line})
    assert f"on the stack of exporter, at Stacks.export(Stacks.java:{line})" in findings.screen
    heaviest = max(thread["frames"], key=lambda frame: frame["local_bytes"])
    assert (heaviest["method"], heaviest["local_bytes"]) == ("Stacks.export", about(ROWS * 844))
    assert re.search(rf"exporter, WAITING\n(.*\n)+\S+ MiB +at Stacks.export\(Stacks.java:{line}\)",
                     screen(findings.document, "--by", "thread"))
    assert f";Stacks.export(Stacks.java:{line}) {heaviest['local_bytes']}\n" in flame


def test_each_owner_in_a_pool_names_its_own_thread():
    with Jvm(pairs.ANY, "Stacks") as jvm:
        jvm.ask(f"pool {ROWS}")
        owners = capture(jvm, "--live")["owners"][:2]
    assert [(owner["stack"]["thread"], owner["stack"]["frame"]["method"]) for owner in owners] == [
        ("worker-1", "Stacks.report"), ("worker-2", "Stacks.export")]
    assert [owner["largest_thread"] for owner in owners] == ["worker-1", "worker-2"]
    assert owners[0]["threads"] == 1


@on(JDKS)
@pytest.mark.parametrize("command", ["discard", "smear"], ids=["compiled", "native"])
def test_a_stale_word_in_a_frame_keeps_nothing(pair, command):
    with Jvm(pair, "Stacks", flags=COMPILERS["c2"]) as jvm:
        jvm.ask(f"{command} {ROWS}")
        assert "[LStacks$Row;" not in counts(capture(jvm, "--live"))
        assert "[LStacks$Row;" not in jvm.histogram()


@on([named("G1-11"), named("Serial-25")])
def test_a_blocked_finalizer_is_shown_with_what_waits_for_it(pair):
    with Jvm(pair, "Stacks") as jvm:
        jvm.ask("finalizer")
        findings = Findings(jvm)
    assert findings.owners[0]["retained_bytes"] == about(2000 * 10_032)
    assert re.search(r"waits for the Finalizer thread, which is BLOCKED in\s+"
                     r"Stacks\$Statement.finalize\(Stacks.java:\d+\)", findings.screen)


def test_a_slow_page_is_named_with_its_url():
    with Tomcat(pairs.ANY, flags=QUICK_START) as tomcat, \
            contextlib.closing(http.client.HTTPConnection("127.0.0.1", tomcat.port)) as connection:
        tomcat.visit(20)
        connection.request("GET", "/export.jsp?year=2031&token=SECRET")
        assert connection.getresponse().readline() == b"built\n"
        documents = [capture(tomcat, option) for option in ("--live", "--values")]
    plain, valued = map(screen, documents)
    for text in plain, valued:
        assert re.search(r"Owner\n.*50,000 long\[\],\s.*\n +on the stack of http-nio-\S+-exec-\d+,"
                         r"\s+at export_jsp._jspService\(export_jsp.java:\d+\)", text), text
    assert len(set(re.findall(r"exec-\d+", plain))) == 1, plain
    assert '"/export.jsp"' in valued and "/export.jsp" not in plain, valued
    assert "/cart.jsp" not in valued and "SECRET" not in json.dumps(documents)


@pytest.mark.parametrize("pair, compiler", [(named("G1-8"), "interpreted"), (named("G1-17"), "c2"),
                                            (named("Serial-25"), "c1")], ids=str)
def test_a_dump_has_the_stacks_and_frame_roots_of_jcmds(pair, compiler, tmp_path):
    with Jvm(pair, "Stacks", flags=COMPILERS[compiler]) as jvm:
        for command in ("export 100", "wait", "deadlock"):
            jvm.ask(command)
        jvm.jcmd("GC.heap_dump", tmp_path / "jcmd.hprof")
        dumps.dump(jvm, tmp_path / "lull.hprof")
    found = []
    for name in "jcmd", "lull":
        dumps.read("open", tmp_path / f"{name}.hprof")
        found.append(dumps.read("stacks", "exporter|waiter|takes-.*|Finalizer"))
    assert len(found[0]) == 5 and "java.util.ArrayList" in str(found[0]["exporter"])
    for name, frames in found[0].items():
        assert found[1][name] == frames


def values_of(example):
    return {value["name"]: value["value"] for value in example["values"]}


def assert_tells_them_apart(document):
    owners = {owner["name"]: owner for owner in document["owners"]}
    caches = owners["Named$Cache.entries"]["examples"]
    assert [values_of(each)["name"] for each in caches if each["kind"] == "instance"] == [
        "canary-orders", "canary-prices", "canary-users"]
    assert values_of(caches[0])["policy"] == "NEVER"
    assert values_of(caches[-1])["key"].startswith("canary-")
    [queues] = [owner for name, owner in owners.items() if "queue" in name.lower()]
    assert any(values_of(each).get("topic", "").startswith("canary-topic-17")
               for each in queues["examples"][:1])
    assert owners["thread query"]["stack"]["frame"]["values"][0]["value"] == \
        "select canary from orders"


@on([named(name) for name in ("Parallel-8", "G1-17", "ZGC-25")])
def test_values_tell_which_one_is_large(pair, tmp_path):
    with Jvm(pair, "Named") as jvm:
        jvm.ask("fill")
        document = capture(jvm, "--values")
    assert_tells_them_apart(document)
    (tmp_path / "heap.json").write_text(json.dumps(document))
    assert json.loads(lull("report", tmp_path / "heap.json", "--json").stdout) == document
    text = screen(document)
    assert text.startswith("This capture has values from the heap.")
    assert re.search(r'Cache.entries: .*\n +largest, \S+ MiB: name="canary-orders"', text), text


@on([named(name) for name in ("Serial-17", "G1-25")])
def test_values_of_objects_that_have_moved_since_the_graph_was_read(pair):
    with Jvm(pair, "Named", flags=["-Xms256m", "-Xmn128m"]) as jvm:
        jvm.ask("fill")
        with HalfCapture(jvm, "--values", stop_at_text="select canary from orders") as half:
            jvm.ask("gc")
            assert_tells_them_apart(half.document())


def test_no_output_has_a_value_unasked_or_a_secret_at_all(tmp_path):
    def outputs(*options):
        saved = tmp_path / "heap.lull"
        assert lull("capture", jvm.pid, *options, "-o", saved).returncode == 0
        texts = [gzip.decompress(saved.read_bytes())]
        for view in "owner", "thread", "path":
            for name in "a.txt", "a.html", "a.collapsed", "a.speedscope.json", "a.pb.gz":
                assert lull("report", saved, "--by", view, "--top", "all", "-o", tmp_path / name
                            ).returncode == 0
                data = (tmp_path / name).read_bytes()
                texts.append(gzip.decompress(data) if name.endswith(".gz") else data)
        return b"".join(texts)

    with Jvm(pairs.ANY, "Named") as jvm:
        jvm.ask("fill")
        plain, valued = outputs("--live"), outputs("--values")
        plain += "".join(lull("threads", jvm.pid, "--format", name).stdout
                         for name in ("text", "json", "collapsed")).encode()
    assert b"canary" not in plain and b"SECRET" not in plain
    assert b"canary-orders" in valued and b"(masked)" in valued
    assert b"SECRET" not in valued and b"\x1b[2J" not in valued and b"[2J<b>\"" in valued
