"""The command line as a user meets it: formats, views, options, files and signals."""

import base64
import gzip
import json
import os
import re
import signal
import stat
import zlib
from pathlib import Path

import pytest
from console import on_terminal
from containers import NEW_PIDS
from harness import LULL, PATIENCE_S, Child, Events, Jvm, capture, counts, lull, wait_until
from pairs import ANY, named

VIEWS = ["class", "package", "generation", "region", "age", "lock-state"]
NO_SUCH_PID = 2**22 + 1  # beyond the kernel's highest

# The bytes in the class file, then the name in JSON, in text and in a flame graph.
ODD_NAMES = [
    (b'Odd"\\', 'Odd"\\', 'Odd"\\', 'Odd"\\'),
    (b"Odd;x", "Odd;x", "Odd;x", r"Odd\u003bx"),
    (b"Odd 12", "Odd 12", "Odd 12", r"Odd\u002012"),
    (b"Odd\r\nx", "Odd\r\nx", r"Odd\u000d\u000ax", r"Odd\u000d\u000ax"),
    (b"Odd\033c", "Odd\033c", r"Odd\u001bc", r"Odd\u001bc"),
    (b"Odd\xc0\x80x", "Odd\0x", r"Odd\u0000x", r"Odd\u0000x"),
    (b"Odd\xed\xa0\xbd\xed\xb8\x80", "Odd\U0001f600", "Odd\U0001f600", "Odd\U0001f600"),
    (b"Odd\xed\xa0\xbdx", "Odd\ufffdx", r"Odd\ud83dx", r"Odd\ud83dx"),
    (b"Odd\xffy", "Odd\ufffdy", r"Odd\xffy", r"Odd\xffy"),
]
LONG_NAME = "long." * 30 + "Name"


@pytest.fixture(scope="module")
def jvm():
    with Jvm(ANY, "Names", flags=["-XX:-BytecodeVerificationRemote"]) as jvm:
        for name in [*(row[0] for row in ODD_NAMES), b"Twin", b"Twin",
                     LONG_NAME.replace(".", "/").encode()]:
            jvm.ask("define " + base64.b64encode(name).decode())
        yield jvm


def output(*arguments, **options):
    result = lull(*arguments, **options)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout


def assert_refused(result, status, words):
    assert (result.returncode, result.stdout) == (status, "")
    assert re.fullmatch(r"lull: [ -~]+; [ -~]+\n", result.stderr)
    assert words in result.stderr


def objects_in(text):
    """The Objects column of a text view, by name."""
    rows = re.findall(r"^ *<?[\d.]+% +[\d.]+ \w+ +([\d,]+) +(.+)$", text, re.MULTILINE)
    return {name: int(count.replace(",", "")) for count, name in rows}


def weights(collapsed):
    rows = [line.rsplit(" ", 1) for line in collapsed.splitlines()]
    assert len(dict(rows)) == len(rows), "a stack appears twice"
    return {stack: int(weight) for stack, weight in rows}


def test_help_has_examples_that_parse(tmp_path):
    assert re.fullmatch(r"lull \d+\.\d+\.\d+\n", output("--version"))
    for command in "", "capture", "events", "dump", "report", "diff", "watch", "ps", "doctor":
        text = output(*command.split(), "--help")
        assert max(map(len, text.splitlines())) <= 80
        examples = re.findall(r"^  (?:ssh .*)?lull (.+?)(?: [|>]|  |$)", text, re.MULTILINE)
        assert len(examples) >= 3
        for example in examples:
            own = ["--dir", "store", "--listen", "off", "-d", "1ms"] * example.startswith("watch")
            result = lull(*example.replace("/var/lib/lull", "store").split(), *own, cwd=tmp_path,
                          wrapper=NEW_PIDS)
            assert result.returncode in (0, 1), result.stderr


@pytest.mark.parametrize("arguments, words", [
    ("", "no command"),
    ("capturr PID", "'capturr'"),
    ("capture PID --container=", "--container is empty"),
    ("capture 0", "'0' is not a pid"),
    ("capture 4294967297", "is not a pid"),
    ("capture PID -p PID", "name one"),
    ("capture PID --nonsense", "'--nonsense'"),
    ("capture PID --top", "requires an argument"),
    ("capture PID --top -1", "--top cannot be"),
    ("capture PID --by \033c", r"no view '\u001bc'"),
    ("capture PID --format xml", "text, json, histo, collapsed"),
    ("capture PID --format histo --by age", "cannot show --by age"),
    ("capture PID --focus (", "not a regular expression"),
    ("capture PID --focus x --by region", "--by region"),
    ("capture PID --clock sundial", "auto, uprobe, usdt, poll"),
    ("capture PID --timeout soon", "--timeout cannot be"),
    ("capture PID --threads 0", "from 1 to 64"),
    ("capture PID --max-memory 1x", "--max-memory cannot be"),
    ("capture PID -o collapsed", "--format collapsed"),
    ("capture PID -o heap.svg", ".svg"),
    ("capture PID --output=", "-o is empty"),
    ("events PID --format histo", "one of text, json, collapsed"),
    ("events PID -o gc.histo", "does not write histo"),
    ("events PID -d 0", "--duration cannot be"),
])
def test_wrong_usage(arguments, words, tmp_path):
    result = lull(*arguments.replace("PID", str(NO_SUCH_PID)).split(), cwd=tmp_path)
    assert_refused(result, 2, words)
    assert not any(tmp_path.iterdir())


def test_text_names_the_jvm_the_heap_and_the_scope(jvm):
    for arguments in [jvm.pid], ["-p", jvm.pid, "--threads", 1], ["capture", jvm.pid]:
        lines = output(*arguments).splitlines()
        assert re.fullmatch(rf"Names \(pid {jvm.pid}\): JDK {ANY.jdk}\S+, G1, up .+", lines[0])
        assert re.search(r"Heap: .+ used, .+ max\nyoung: .+; old: ", "\n".join(lines[:6]))
        assert lines[-1].startswith("Complete census, garbage included (uprobe clock")
        assert len(lines) <= 24


def assert_views_fit(jvm, views):
    for view in views:
        lines = on_terminal(80, jvm.pid, "--by", view)
        assert 8 <= len(lines) <= 24 and max(map(len, lines)) <= 80, "\n".join(lines)


def test_views_fit_a_terminal(jvm):
    assert_views_fit(jvm, VIEWS)
    with Jvm(named("ZGC-25"), "Idle") as other:
        other.ask("gc")
        assert_views_fit(other, ["region"])


def test_only_a_terminal_shortens_names(jvm):
    assert objects_in(output(jvm.pid, "--focus", "^long"))[LONG_NAME] == 1000
    [row] = [line for line in on_terminal(110, jvm.pid, "--focus", "^long") if "Name" in line[9:]]
    assert len(row) == 110 and "..." in row


def test_formats_agree_on_the_totals(jvm):
    classes = capture(jvm)["classes"]
    instances, size = (sum(row[key] for row in classes) for key in ("instances", "bytes"))
    for view in set(VIEWS) - {"region"}:
        assert sum(weights(output(jvm.pid, "--format", "collapsed", "--by", view)).values()) == size
        assert re.search(rf" {instances:,}  total\n", output(jvm.pid, "--by", view))
    _, _, *rows, total = output(jvm.pid, "--format", "histo").splitlines()
    assert total.split() == ["Total", str(instances), str(size)]
    assert [row.split()[:3] for row in rows] == [
        [f"{rank}:", str(row["instances"]), str(row["bytes"])]
        for rank, row in enumerate(classes, 1)]


def test_top_cuts_rows_but_not_the_total(jvm):
    few, every = (objects_in(output(jvm.pid, "--top", top)) for top in (3, "all"))
    assert len(few) == 5 and list(few)[:3] == list(every)[:3]
    assert list(few)[3] == f"({len(every) - 4} more)"
    assert sum(few.values()) == sum(every.values()) == 2 * few["total"]
    histo = output(jvm.pid, "--format", "histo", "--top", 3).splitlines()
    assert len(histo) == 6 and int(histo[-1].split()[1]) == few["total"]


def test_names_merge_for_people_and_stay_apart_for_programs(jvm):
    names = [row["name"] for row in capture(jvm)["classes"]]
    assert names.count("Twin") == 2 and "[Ljava.lang.String;" in names
    assert any(re.fullmatch(r"Names\$\$Lambda.*/0x[0-9a-f]+", name) for name in names)
    shown = objects_in(output(jvm.pid, "--top", "all"))
    assert shown["Twin"] == 2000 and "java.lang.String[]" in shown
    assert not any("/" in name for name in shown)
    assert max(count for name, count in shown.items() if name.startswith("Names$$Lambda")) >= 700


def test_odd_names_stay_text(jvm):
    _, in_json, in_text, in_flames = map(set, zip(*ODD_NAMES))
    focus = [jvm.pid, "--focus", "^Odd", "--top", "all"]
    assert set(counts(capture(jvm, "--focus", "^Odd"))) == in_json
    assert set(objects_in(output(*focus))) == in_text | {"total in focus"}
    histo = output(*focus, "--format", "histo").split("\n")[2:-2]
    assert {row.split(None, 3)[3] for row in histo} == in_text
    assert weights(output(*focus[:3], "--format", "collapsed")) == {
        f"(default package);{name}": 16000 for name in in_flames}


def test_focus_that_matches_nothing_warns(jvm):
    result = lull(jvm.pid, "--focus", "NoSuchClass", "--format", "collapsed")
    assert (result.returncode, result.stdout) == (0, "")
    assert "no class matches 'NoSuchClass'" in result.stderr


def test_views_add_their_data_to_json(jvm):
    plain, ranges, marks = (capture(jvm, "--by", view) for view in ("class", "region", "age"))
    assert "ages" not in plain and not any("ranges" in region for region in plain["regions"])
    assert all("ranges" in region for region in ranges["regions"])
    total = sum(row["bytes"] for row in marks["classes"])
    for groups in "generations", "ages", "lock_states":
        shares = [share for group in marks[groups] for share in group["classes"]]
        assert sum(share["bytes"] for share in shares) == total
        assert all(marks["classes"][share["class"]]["name"] == share["name"] for share in shares)
    text = output(jvm.pid, "--by", "lock-state", "--focus", "Names$Hashed")
    assert objects_in(text.split("total in focus")[1]) == {
        "with an identity hash, in any state": 700, "Names$Hashed": 700}


@pytest.mark.parametrize("name, options, start", [
    ("heap.lull", [], b'{\n  "format": "lull-capture"'),
    ("heap.JSON", [], b'{\n  "format": "lull-capture"'),
    ("heap.folded", [], b"java;java.lang;"),
    ("heap.histo.gz", [], b" num "),
    ("heap.json", ["--format", "text"], b"Names (pid"),
    ("heap", [], b"Names (pid"),
])
def test_the_suffix_picks_the_format(jvm, tmp_path, name, options, start):
    path = tmp_path / name
    path.write_text("old")
    assert output(jvm.pid, "-o", name, *options, cwd=tmp_path) == ""
    data = path.read_bytes()
    assert (gzip.decompress(data) if name.endswith((".lull", ".gz")) else data).startswith(start)
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert list(tmp_path.iterdir()) == [path]


def test_streams_are_written_in_place(jvm, tmp_path):
    # Stand-ins for /dev/stdout and /dev/null, which a faulty rename would destroy.
    link, null, fifo, log = (tmp_path / name for name in ("stdout", "null", "fifo", "log"))
    link.symlink_to("/proc/self/fd/1")
    null.symlink_to("/dev/null")
    os.mkfifo(fifo)
    assert output(jvm.pid, "-o", "-", cwd=tmp_path).startswith("Names (pid")
    assert output(jvm.pid, "-o", link).startswith("Names (pid")
    assert output(jvm.pid, "-o", null) == ""
    with Child("cat", fifo) as reader:
        assert output(jvm.pid, "-o", fifo) == ""
        assert reader.read_line().startswith("Names (pid")
    log.write_text("earlier\n")
    output(jvm.pid, "-o", link, wrapper=["sh", "-c", f'exec "$@" >> {log}', "sh"])
    assert log.read_text().startswith("earlier\nNames (pid")
    assert_refused(lull(jvm.pid, "-o", link, wrapper=["sh", "-c", 'exec "$@" >&-', "sh"]),
                   1, "cannot write")
    assert link.is_symlink() and null.is_symlink() and fifo.is_fifo()


def test_a_link_to_a_file_is_not_followed(jvm, tmp_path):
    (tmp_path / "other").write_text("precious")
    (tmp_path / "heap").symlink_to("other")
    output(jvm.pid, "-o", tmp_path / "heap")
    assert (tmp_path / "other").read_text() == "precious"
    assert (tmp_path / "heap").read_text().startswith("Names (pid")


@pytest.mark.parametrize("path, words", [
    ("missing/heap", "create its directory"),
    (".", "Is a directory"),
    ("new/", "Is a directory"),
    ("locked/heap", "Permission denied"),
    ("kept", "Permission denied"),
    ("x" * 300, "too long"),
])
def test_an_unwritable_output_is_refused_before_all_else(path, words, tmp_path):
    (tmp_path / "locked").mkdir(0o500)
    (tmp_path / "kept").touch(0o400)
    result = lull(NO_SUCH_PID, "-o", path, cwd=tmp_path,
                  wrapper=["setpriv", "--bounding-set", "-dac_override"])
    assert_refused(result, 1, words)
    assert sorted(os.listdir(tmp_path)) == ["kept", "locked"]


def test_a_failed_write_keeps_the_old_file(jvm, tmp_path):
    path = tmp_path / "heap.json"
    path.write_text("old")
    assert_refused(lull(jvm.pid, "-o", path, wrapper=["prlimit", "--fsize=1000"]), 1, "too large")
    assert path.read_text() == "old" and list(tmp_path.iterdir()) == [path]
    full = ["sh", "-c", 'exec "$@" > /dev/full', "sh"]
    assert_refused(lull(jvm.pid, wrapper=full), 1, "No space left")
    assert_refused(lull("events", jvm.pid, wrapper=full), 1, "No space left")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_capture_leaves_no_file(jvm, tmp_path, number):
    # strace sends the signal at lull's first read of the JVM.
    strace = ["strace", "-o", "/dev/null", "-e", "trace=process_vm_readv",
              "-e", f"inject=process_vm_readv:signal={number.name}:when=1"]
    result = lull(jvm.pid, "-o", tmp_path / "heap.lull", wrapper=strace)
    assert result.returncode == -number
    assert not any(tmp_path.iterdir())


def test_lull_is_the_first_to_go_when_memory_runs_out(jvm):
    with Events(jvm) as events:
        assert Path(f"/proc/{events.pid}/oom_score_adj").read_text() == "1000\n"


@pytest.mark.parametrize("ending", ["SIGINT", "SIGTERM", "exit"])
def test_text_events_come_at_once_and_end_with_a_summary(ending):
    with Jvm(ANY, "Names") as jvm, Child(LULL, "events", jvm.pid) as events:
        assert events.read_line().startswith(f"Names (pid {jvm.pid})")
        jvm.ask("gc")
        lines = [events.read_line()]
        while "System.gc()" not in lines[-1]:
            lines.append(events.read_line())
        assert re.fullmatch(r" +\d+\.\d{3} +[\d.]+ m?s +[\d.]+ .iB .+\(System.gc\(\)\)", lines[-1])
        if ending == "exit":
            jvm.kill()
        else:
            events.process.send_signal(signal.Signals[ending])
        *lines, summary = [*lines, *iter(events.read_line, None)]
        assert events.process.wait(PATIENCE_S) == 0
        count = sum(bool(re.match(r" +\d+\.\d{3}  ", line)) for line in lines)
        assert re.fullmatch(rf"{count} collections? in .+; \d+ events, 0 lost.*", summary)
        assert ("exited" in summary) == (ending == "exit")


def test_events_stop_after_the_duration(jvm):
    header, summary = map(json.loads, output("events", jvm.pid, "-d", "300ms", "--format",
                                             "json").splitlines())
    assert (header["event"], header["format"], header["version"]) == ("header", "lull-events", 1)
    assert header["jvm"]["pid"] == jvm.pid
    assert (summary["event"], summary["events"], summary["events_lost"]) == ("summary", 0, 0)
    assert summary["time_ns"] - header["time_ns"] >= 300e6


def test_a_saved_trace_can_be_read_while_it_grows(tmp_path):
    path = tmp_path / "gc.lull"
    with Jvm(ANY, "Names") as jvm, Child(LULL, "events", jvm.pid, "-o", path) as events:
        wait_until(path.exists, "the header")
        jvm.ask("gc")
        wait_until(lambda: b"gc_end" in zlib.decompressobj(31).decompress(path.read_bytes()),
                   "the collection")
        events.process.terminate()
        assert events.process.wait(PATIENCE_S) == 0
    header, *lines, summary = map(json.loads, gzip.decompress(path.read_bytes()).splitlines())
    assert header["event"] == "header" and summary["events"] == len(lines) >= 2
    assert list(tmp_path.iterdir()) == [path]
