"""Each format, read back by the tool that it is for."""

import base64
import collections
import gzip
import html
import json
import re
import subprocess

import pytest
from harness import LULL, wait_until
from samples import (MAP, ODD_NAMES, SHOP, V1, events_of, output, render, save, totals, traced,
                     with_buffers)

FLAMEGRAPH = "/usr/share/perl5/Devel/NYTProf/flamegraph.pl"
SPEEDSCOPE = LULL.parent / "npm/node_modules/speedscope/dist/release/index.html"
TRACE = V1 / "zgc-events.lull"

each_view = pytest.mark.parametrize("name, view", [
    ("shop", "path"), ("odd", "path"), ("large", "path"), ("odd", "package"), ("live", "path"),
    ("server", "owner"), ("server", "holder"),
    *(("real", view) for view in ("class", "package", "generation", "age", "lock-state"))])


def run(*command, text=None):
    result = subprocess.run(command, input=text, capture_output=True, encoding="utf-8", check=True)
    assert result.stderr == ""
    return result.stdout


def flame_titles(collapsed):
    svg = run("perl", FLAMEGRAPH, "--countname", "bytes", text=collapsed)
    return [html.unescape(title) for title in re.findall(r"<title>(.*?)</title>", svg)]


def pprof(profile, *options):
    return run("go", "tool", "pprof", *options, profile)


def pprof_samples(profile):
    """Each as (frames from the root, instances, bytes), and the whole dump."""
    raw = pprof(profile, "-raw")
    names = dict(re.findall(r"^ *(\d+): 0x\w+ M=1 (.*) :0(?::0)? s=0(?:\(\))?$", raw, re.MULTILINE))
    assert list(names) == [str(number) for number in range(1, len(names) + 1)]
    return [([names[number] for number in reversed(stack.split())], int(instances), int(size))
            for instances, size, stack
            in re.findall(r"^ *(-?\d+) +(-?\d+): ([\d ]+)$", raw, re.MULTILINE)], raw


def speedscope(browser, file):
    """Opens the file as speedscope's command does, and returns what its Export button gives."""
    script = file.with_name("load.js")
    script.write_text(f"speedscope.loadFileFromBase64('{file.name}', "
                      f"'{base64.b64encode(file.read_bytes()).decode()}')")
    browser.get("about:blank")
    browser.get(f"{SPEEDSCOPE.as_uri()}#localProfilePath={script}")
    wait_until(lambda: "Export" in browser.find_element("tag name", "body").text, "speedscope")
    return json.loads(browser.execute_async_script("""
        URL.createObjectURL = blob => (blob.text().then(arguments[0]), "javascript:");
        HTMLAnchorElement.prototype.click = () => {};
        document.evaluate("//*[text()='Export']", document).iterateNext().click();"""))


@each_view
def test_flamegraph_pl_has_the_total(captures, name, view):
    path, document = captures[name]
    titles = flame_titles(output("report", path, "--format", "collapsed", "--by", view))
    assert f"all ({totals(document)[1]:,} bytes, 100%)" in titles
    if name == "odd":
        assert len([title for title in titles if "(1,048,576 bytes" in title]) >= len(ODD_NAMES)


@each_view
def test_pprof_has_the_totals_within_pyroscopes_limits(captures, name, view, tmp_path):
    path, document = captures[name]
    profile = render(path, tmp_path / "heap.pb.gz", "--by", view)
    stacks, raw = pprof_samples(profile)
    assert tuple(sum(stack[i] for stack in stacks) for i in (1, 2)) == totals(document)
    assert len(stacks) <= 16000 and len(gzip.decompress(profile.read_bytes())) <= 4 << 20
    assert "PeriodType: space bytes\n" in raw and "Duration" not in raw
    assert "\ninuse_objects/count inuse_space/bytes[dflt]\n" in raw
    if name == "shop":
        assert stacks == SHOP
    if (name, view) == ("odd", "path"):
        assert sorted(stack[0] for stack in stacks) == sorted([n] * 3 for n in ODD_NAMES.values())
    if name == "large":
        assert len(stacks) > 8000 and max(len(stack[0]) for stack in stacks) == 64


def test_pprof_samples_can_be_told_apart_by_their_addresses(captures, tmp_path):
    """Grafana Alloy knows a sample by nothing else, within a profile and from one to the next."""
    def addresses(name):
        _, raw = pprof_samples(render(captures[name][0], tmp_path / "heap.pb.gz", "--by", "class"))
        return {name: int(address, 16)
                for address, name in re.findall(r"\d+: (0x\w+) M=1 (.*) :0", raw)}

    one, other = addresses("real"), addresses("live")
    assert len(one) > 100 and len({0, *one.values()}) == len(one) + 1
    common = one.keys() & other.keys()
    assert len(common) > 100 and all(one[name] == other[name] for name in common)


def test_pprof_of_long_names_is_pruned_to_its_size_limit(tmp_path):
    document = traced(*(([f"static {i}" + "x" * 60000, "A"], 1, 1000 + i * i) for i in range(100)))
    profile = render(save(tmp_path / "heap.json", document), tmp_path / "heap.pprof")
    stacks, _ = pprof_samples(profile)
    assert 2 << 20 < len(gzip.decompress(profile.read_bytes())) <= 4 << 20
    assert sum(stack[2] for stack in stacks) == totals(document)[1]
    assert stacks[-1][0] == ["(other)"]


def test_native_bytes_as_the_weight(browser, tmp_path):
    path, total = save(tmp_path / "heap.json", with_buffers()), 320 << 20
    titles = flame_titles(output("report", path, "--format", "collapsed", "--by", "direct"))
    assert f"all ({total:,} bytes, 100%)" in titles
    stacks, _ = pprof_samples(render(path, tmp_path / "heap.pb.gz", "--by", "direct"))
    assert sum(stack[2] for stack in stacks) == total
    loaded = speedscope(browser, render(path, tmp_path / "heap.speedscope.json", "--by", "direct"))
    assert loaded["profiles"][0]["endValue"] == total


@each_view
def test_speedscope_has_the_total(browser, captures, name, view, tmp_path):
    path, document = captures[name]
    loaded = speedscope(browser, render(path, tmp_path / "heap.speedscope.json", "--by", view))
    [profile] = loaded["profiles"]
    frames = [frame["name"] for frame in loaded["shared"]["frames"]]
    assert (profile["unit"], profile["endValue"]) == ("bytes", totals(document)[1])
    if name == "shop":
        assert [frames[event["frame"]] for event in profile["events"][:6]] == SHOP[0][0]
    if (name, view) == ("odd", "path"):
        assert set(frames) == set(ODD_NAMES.values())


def test_diffs_in_flamegraph_pl_and_pprof(tmp_path):
    before = save(tmp_path / "before.json", traced(*SHOP))
    after = save(tmp_path / "after.json", traced((SHOP[0][0], 4500, 900 << 20), *SHOP[1:3]))
    titles = flame_titles(output("diff", before, after, "--format", "collapsed"))
    assert f"Note ({900 << 20:,} bytes, 72.00%; +24.00%)" in titles
    output("diff", before, after, "-o", tmp_path / "diff.pb.gz")
    top = pprof(tmp_path / "diff.pb.gz", "-top", "-unit=MB")
    assert "of 1000MB total" in top
    assert re.search(rf" 300MB +30\.00% +{re.escape(MAP[0])}\n", top)
    assert re.search(r" -50MB +5\.00% +Entry\n", top)


def durations_ns():
    """Of the trace's collections, by name."""
    began, spans = {}, collections.defaultdict(list)
    for event in events_of(TRACE):
        if event["event"] == "gc_begin":
            began[event["name"]] = event["time_ns"]
        elif event["event"] == "gc_end" and event["name"] in began:
            spans[event["name"]].append(event["time_ns"] - began.pop(event["name"]))
    assert {"ZGC Major Cycles", "ZGC Minor Cycles", "ZGC Minor Pauses"} <= set(spans)
    return spans


def test_time_per_phase_adds_up_to_each_cycle():
    collapsed = output("report", TRACE, "--format", "collapsed")
    titles = flame_titles(collapsed)
    for cycle in "ZGC Major Cycles", "ZGC Minor Cycles":
        [title] = [title for title in titles if title.startswith(cycle)]
        weight = int(re.search(r"\(([\d,]+)", title)[1].replace(",", ""))
        assert weight == pytest.approx(sum(durations_ns()[cycle]) / 1e3, abs=4)
    stacks = {line.rsplit(" ", 1)[0] for line in collapsed.splitlines()}
    assert {"ZGC;ZGC Major Cycles;mark old", "ZGC;ZGC Major Cycles;mark young",
            "ZGC;ZGC Minor Cycles;ZGC Minor Pauses"} <= stacks
    assert not re.search("Minor Cycles;.*(old|Major)|Major Cycles;.*Minor", collapsed)


def test_chrome_trace_has_slices_that_never_overlap_pages_and_counters(browser, tmp_path):
    file = render(TRACE, tmp_path / "gc.trace.json")
    entries, events = json.loads(file.read_text()), events_of(TRACE)
    ends = collections.defaultdict(float)
    for entry in sorted((entry for entry in entries if entry["ph"] == "X"), key=lambda e: e["ts"]):
        assert entry["ts"] >= ends[entry["tid"]]
        ends[entry["tid"]] = entry["ts"] + entry["dur"]

    def args(name):
        return [entry["args"] for entry in entries if entry["name"] == name]

    freed = [event for event in events if event["event"] == "page_free"]
    assert [page["start"] for page in args("page_free")] == [page["start"] for page in freed]
    assert args("freed so far")[-1] == {"bytes": sum(page["size"] for page in freed)}
    used = [{"bytes": event["heap_used"]} for event in events if "heap_used" in event]
    assert args("heap used") == used != []

    # speedscope reads this format too, and makes a profile of each track.
    profiles = speedscope(browser, file)["profiles"]
    for name, spans in durations_ns().items():
        [profile] = [profile for profile in profiles if name in profile["name"]]
        times = [event["at"] for event in profile["events"]]
        assert [1e3 * (end - start) for start, end in zip(times[::2], times[1::2])] == \
            pytest.approx(spans, abs=2)
