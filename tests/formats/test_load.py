"""`lull report` takes files as people have them, and names what is wrong with the others."""

import gzip
import json
import os
import re
import subprocess

import pytest
from harness import LULL, lull
from samples import (ODD_NAMES, SHOP, V1, events_of, odd, output, save, server, totals, traced,
                     unpack)

CAPTURE = json.dumps(traced(*SHOP))
EVENTS = unpack(V1 / "zgc-events.lull")


def report(tmp_path, content, *options):
    (tmp_path / "file").write_bytes(content if isinstance(content, bytes) else content.encode())
    return lull("report", "file", *options, cwd=tmp_path)


def is_within(old, new):
    """Whether all that the old JSON said is still said. Keys may be added."""
    if isinstance(old, dict):
        return all(is_within(value, new[key]) for key, value in old.items())
    if isinstance(old, list):
        return len(old) == len(new) and all(map(is_within, old, new))
    return old == new


@pytest.mark.parametrize("file", sorted(V1.glob("*.lull")), ids=lambda file: file.name)
def test_version_1_loads_with_nothing_lost(file):
    again = output("report", file, "--format", "json")
    if "events" in file.name:
        assert is_within(events_of(file), list(map(json.loads, again.splitlines())))
    else:
        assert is_within(json.loads(unpack(file)), json.loads(again))
    with file.open("rb") as packed:
        assert output("report", "-", "--format", "json", stdin=packed) == again
    assert output("report", "--format", "json", input=unpack(file)) == again


def test_a_saved_focus_keeps_shares_of_the_whole():
    text = output("report", V1 / "zgc-regions.lull", "--focus", "OrderLine$")
    document = json.loads(unpack(V1 / "zgc-regions.lull"))
    whole = totals(document)[1] + document["focus"]["excluded_bytes"]
    assert re.search(rf"^{100 * 28800000 / whole:.1f}% .* total in focus$", text, re.MULTILINE)


def test_odd_names_survive_json_and_stay_text(tmp_path):
    file = save(tmp_path / "odd.json", odd())
    assert is_within(odd(), json.loads(output("report", file, "--format", "json")))
    empty = save(tmp_path / "other.json", traced(*SHOP))
    for command in (["report", file], ["report", file, "--by", "class"], ["diff", empty, file],
                    ["report", file, "--format", "histo"]):
        result = lull(*command, "--top", "all")
        assert not re.search("[\0\033\r\u202e]", result.stdout + result.stderr)
        assert all(f" {name}\n" in result.stdout for name in ODD_NAMES.values())


def test_odd_names_in_a_trace_stay_text():
    header, *_, summary = EVENTS.splitlines()
    lines = [json.dumps(dict(event=event, time_ns=10**15 + 2000 * i + late, name=name, cause=name))
             for i, name in enumerate(ODD_NAMES)
             for event, late in [("gc_begin", 0), ("gc_end", 1000)]]
    trace = "\n".join([header, *lines, summary])
    chrome = json.loads(output("report", "--format", "chrome", input=trace))
    assert [entry["name"] for entry in chrome if entry["ph"] == "X"] == list(ODD_NAMES.values())
    collapsed = output("report", "--format", "collapsed", input=trace).split("\n")[:-1]
    assert [bool(re.fullmatch(r"ZGC;[^;\0-\x1f]+ 1", line)) for line in collapsed] == \
        [True] * len(ODD_NAMES)
    assert output("report", "--format", "html", input=trace).count("</script") == 2


@pytest.mark.parametrize("approximate", [False, True])
def test_a_note_is_shown_once_and_a_doubt_outlives_a_pipe(tmp_path, approximate):
    document = traced(*SHOP)
    document["quality"].update(approximate=approximate, notes=["It was foggy."])
    warning = "lull: warning: the capture is approximate\n" * approximate
    text, histo = (report(tmp_path, json.dumps(document), "--format", name)
                   for name in ("text", "histo"))
    assert "Note: It was foggy.\n" in text.stdout and text.stderr == warning
    assert histo.stderr == warning + "lull: note: It was foggy.\n"


@pytest.mark.parametrize("content", [
    "\ufeff" + json.dumps(traced(*SHOP), indent=4, sort_keys=True).replace("\n", "\r\n"),
    json.dumps({"later": [{"key": 1}], **traced(*SHOP)}),
    re.sub(r"(\": \d+)", r"\1.0", CAPTURE),
    CAPTURE.replace("03:04:05.678Z", "08:34:05.678+05:30"),
    CAPTURE.encode("utf-16"),
], ids=["reformatted", "new key", "reals", "time zone", "utf-16"])
def test_json_that_other_tools_have_rewritten(tmp_path, content):
    result = report(tmp_path, content, "--format", "json")
    assert is_within(traced(*SHOP), json.loads(result.stdout))


@pytest.mark.parametrize("content", [
    EVENTS[:EVENTS.rindex('{"event"')], EVENTS[:len(EVENTS) // 2],
    (V1 / "zgc-events.lull").read_bytes()[:2000],
], ids=["no summary", "mid-line", "mid-gzip"])
def test_a_trace_that_was_cut_short_gives_what_it_has(tmp_path, content):
    result = report(tmp_path, content, "--format", "json")
    events = list(map(json.loads, result.stdout.splitlines()))
    assert result.returncode == 3 and "cut short" in result.stderr
    assert len(events) > 20 and is_within(events_of(V1 / "zgc-events.lull")[:len(events)], events)


def test_owners_survive_json(tmp_path):
    result = report(tmp_path, json.dumps(server()), "--format", "json")
    assert is_within(server(), json.loads(result.stdout))


def changed(list_name, index, **members):
    document = traced(*SHOP) if list_name in ("classes", "paths") else server()
    document[list_name][index].update(members)
    return json.dumps(document)


def bomb(start, filler, megabytes):
    return gzip.compress(start) + gzip.compress(filler * ((1 << 20) // len(filler))) * megabytes


PACKED = gzip.compress(CAPTURE.encode())
BAD = {
    "empty": (b"", "is empty"),
    "blank": (gzip.compress(b" \n"), "is empty"),
    "cut": (CAPTURE[:-40], "is cut short"),
    "cut gzip": (PACKED[:-30], "is cut short"),
    "no gzip trailer": (PACKED[:-4], "is cut short"),
    "corrupt gzip": (PACKED[:-8] + bytes(8), "does not unpack"),
    "page": ("<!DOCTYPE html>", "web page"),
    "foreign json": ('{"name": "x"}', 'no "format": "lull-capture"'),
    "two documents": (CAPTURE + "\n" + CAPTURE, "not valid JSON in line 2"),
    "newer": (CAPTURE.replace('"version": 1', '"version": 2'), "version 2.*newer lull"),
    "newer trace": (EVENTS.replace('"version": 1', '"version": 2'), "version 2.*newer lull"),
    "negative": (changed("classes", 1, bytes=-1), r'"bytes" in classes\[1\] is negative'),
    "text for a number": (changed("classes", 0, bytes="1"), "not a whole number"),
    "overflow": (changed("classes", 0, bytes=2**63 - 1), "more than the heap holds"),
    "cycle": (changed("paths", 1, parent=1), r'"parent" in paths\[1\] is out of range'),
    "no such class": (changed("paths", 1, **{"class": 9}), '"class".* out of range'),
    "paths outweigh": (changed("paths", 1, bytes=1), "more than the heap holds"),
    "no such owner": (changed("retained", 1, owner=8), r'"owner" in retained\[1\] is out of range'),
    "retained outweighs": (changed("retained", 0, bytes=1), "more than the heap holds"),
    "owners outweigh": (changed("owners", 1, retained_bytes=1 << 29), "more than the heap holds"),
    "part outweighs": (changed("owners", 0, soft_bytes=1 << 30), '"soft_bytes".* the whole'),
    "no fields": (changed("owners", 2, fields=[]), r'"fields" in owners\[2\] is missing'),
    "number for a frame": (changed("dead_loaders", 0, path=[1]), '"path".* is not text'),
    "long owner path": (changed("owners", 0, path=["a"] * 257), "limit of 256"),
    "owners alone": (json.dumps({**server(), "retained": None}), '"retained" is missing'),
    "deep path": (json.dumps(traced((["a"] * 257, 1, 8))), "limit of 256"),
    "long name": (changed("classes", 0, name="x" * 300000), "limit of 256 KiB"),
    "nesting": ('{"a":' + "[" * 100000, "nests deeper than the limit"),
    "many values": (b'{"a":[' + b"," * 40000000 + b"]}", "limit of 40,000,000 values"),
    "bomb": (bomb(b'{"a":', b" ", 4096), "limit of 200 times"),
    "bomb in a trace": (bomb(EVENTS.encode()[:EVENTS.index("\n") + 1], b"x", 4096), "200 times"),
    "two traces": (EVENTS * 2, "second trace"),
    "broken event": (EVENTS.replace('"size": 2', '"size": x', 1), r"not valid JSON in line \d+"),
}


@pytest.mark.parametrize("name", BAD)
def test_a_bad_file_gets_one_line_and_leaves_the_old_output(tmp_path, name):
    content, cause = BAD[name]
    (tmp_path / "out.html").write_text("old")
    result = report(tmp_path, content, "-o", "out.html")
    [line] = result.stderr.splitlines()
    assert result.returncode == 1 and re.search(cause, line) and "file" in line and "; " in line
    assert sorted(path.name for path in tmp_path.iterdir()) == ["file", "out.html"]
    assert (tmp_path / "out.html").read_text() == "old"


def test_a_bomb_through_a_pipe_is_refused_early():
    result = subprocess.run(["/usr/bin/time", "-f", "%M", LULL, "report"], input=BAD["bomb"][0],
                            capture_output=True)
    assert b"limit of 200 times" in result.stderr
    assert int(result.stderr.split()[-1]) < 64 << 10 or os.environ.get("LULL_SANITIZED")


def test_an_endless_stream_is_refused():
    with subprocess.Popen(["yes"], stdout=subprocess.PIPE) as endless:
        result = lull("report", stdin=endless.stdout)
        endless.kill()
    assert result.returncode == 1 and "limit of 512.0 MiB" in result.stderr


@pytest.mark.parametrize("arguments, status, words", [
    ("report missing.lull", 1, "No such file"),
    ("report .", 1, "has no history of `lull watch`"),
    ("report g1-ages.lull --by path", 1, "lull capture --live"),
    ("report zgc-regions.lull --by age", 1, "lull capture --by age"),
    ("report g1-ages.lull --format chrome", 2, "is for traces"),
    ("report zgc-events.lull --format pprof", 2, "is for captures"),
    ("report zgc-events.lull --by class", 2, "are for captures"),
    ("report g1-ages.lull out.html", 2, "one file too many"),
    ("report g1-ages.lull -o ./g1-ages.lull", 2, "both read and written"),
    ("diff g1-ages.lull", 2, "two files"),
    ("diff g1-ages.lull missing.lull", 1, "No such file"),
    ("diff - -", 2, "named twice"),
    ("diff g1-ages.lull zgc-events.lull", 1, "is a trace"),
    ("diff g1-ages.lull g1-ages.lull --by region", 2, "cannot show"),
    ("diff g1-ages.lull g1-ages.lull --fail-above 5%", 2, "--fail-above cannot be"),
])
def test_what_cannot_be_done(tmp_path, arguments, status, words):
    for file in V1.iterdir():
        (tmp_path / file.name).write_bytes(file.read_bytes())
    result = lull(*arguments.split(), cwd=tmp_path)
    [line] = result.stderr.splitlines()
    assert (result.returncode, result.stdout) == (status, "") and words in line


def test_it_needs_no_rights():
    # By descriptor, since that user may not be able to reach the program from the root.
    with LULL.open("rb") as program:
        text = subprocess.check_output(
            ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups",
             f"/proc/self/fd/{program.fileno()}", "report"],
            input=CAPTURE, pass_fds=[program.fileno()], text=True)
    assert re.search(r"80\.0% +800\.0 MiB", text)
