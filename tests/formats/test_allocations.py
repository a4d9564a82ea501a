"""Saved profiles of `lull alloc`, in each format."""

import json
import re
import subprocess

import pytest
from harness import lull
from samples import ODD_NAMES, SHOP, output, render, save, traced

MIB = 1 << 20
AGE_NS = 5 * 10**9
RUN = "java.lang.Thread.run:1583"
HANDLE = "com.example.Shop.handle:21"
RENDER = "com.example.Shop.render:17"
RECORD = "com.example.Audit.record:10"
# Frames from the outermost in, the class, and the mebibytes that were allocated and are alive.
STACKS = [
    ([RUN, HANDLE, RENDER, "java.lang.String.format:4390"], "[B", 600, 0),
    ([RUN, HANDLE, RENDER], "java.lang.StringBuilder", 100, 0),
    ([RUN, HANDLE, "com.example.Shop.render:18", "java.lang.String.<init>:9"], "[B", 200, 10),
    ([RUN, HANDLE, RECORD, "java.util.ArrayList.grow:237"], "[Ljava.lang.Object;", 100, 90),
]


def profile(stacks=STACKS, seconds=10, is_live=False, thread="exec-*"):
    names = list(dict.fromkeys(frame for frames, *_ in stacks for frame in frames))

    def amount(mebibytes):
        return {"samples": mebibytes, "instances": 100 * mebibytes, "bytes": mebibytes * MIB}

    def frame_of(name):
        method, _, line = name.rpartition(":")
        return {"method": method, "file": f"{method.split('.')[-2]}.java", "line": int(line)}
    classes = {}
    for _, name, made, alive in stacks:
        classes[name] = classes.get(name, 0) + (alive if is_live else made)
    allocations = {
        "duration_ns": seconds * 10**9, "sampled_ns": seconds * 10**9, "cost_ns": 4 * 10**7,
        "jvm_cpu_ns": 10**10, "samples_lost": 0, "frames": list(map(frame_of, names)),
        "stacks": [{"class": name, "thread": thread, **amount(made),
                    "frames": [names.index(frame) for frame in reversed(frames)],
                    **({"live": {**amount(alive), "age_ns": AGE_NS}} if is_live and alive else {})}
                   for frames, name, made, alive in stacks]}
    if is_live:
        allocations["live"] = {"collections": 60, "longest_pause_added_ns": 200_000,
                               "untried_bytes": 0, "lost_samples": 0, "lost_bytes": 0}
    return {**{key: traced(*SHOP)[key] for key in ("format", "version", "time", "jvm")},
            "quality": {"clock": "uprobe", "scope": "surviving" if is_live else "allocated"},
            "classes": [{"name": name, **amount(size)} for name, size in classes.items() if size],
            "allocations": allocations}


@pytest.fixture
def plain(tmp_path):
    return save(tmp_path / "plain.json", profile())


@pytest.fixture
def live(tmp_path):
    return save(tmp_path / "live.json", profile(is_live=True))


def words(text):
    return " ".join(text.split())


def test_text_opens_with_the_rate_and_names_the_applications_line(plain):
    text = output("report", plain)
    assert text.startswith("Allocates 100.0 MiB/s: ")
    assert ("70.0 MiB/s 70.0% Shop.render(Shop.java:17): 86% byte[], in String.format "
            "from Shop.handle(Shop.java:21) 20.0 MiB/s") in words(text)
    assert "100% exec-*" in words(text) and "took 0.4% of the JVM's CPU" in words(text)


def test_what_survives_leads_with_the_leak(live):
    text = words(output("report", live))
    assert "of which 100.0 MiB survived" in text and "a pause by at most 0.20 ms" in text
    assert "Site 90.0 MiB 90.0% 5.0 s Audit.record(Audit.java:10): Object[]" in text


def test_collapsed_stacks_begin_at_the_root_and_end_in_the_class(plain):
    lines = output("report", plain, "--format", "collapsed").splitlines()
    assert ("java.lang.Thread.run;com.example.Shop.handle;com.example.Shop.render;"
            f"java.lang.String.format;byte[] {600 * MIB}") in lines
    assert sum(int(line.split()[-1]) for line in lines) == 1000 * MIB


@pytest.mark.parametrize("view", ["site", "stack", "class", "package", "thread"])
def test_each_view_has_the_total(live, view):
    lines = output("report", live, "--by", view, "--format", "collapsed").splitlines()
    assert sum(int(line.split()[-1]) for line in lines) == 100 * MIB
    assert ("100%  5.0 s  exec-*" if view == "thread" else "90.0 MiB") in output(
        "report", live, "--by", view)
    document = json.loads(output("report", live, "--by", view, "--format", "speedscope"))
    assert sum(document["profiles"][0]["weights"]) == 100 * MIB


def test_pprof_has_what_was_allocated_and_what_is_in_use(plain, live, tmp_path):
    def totals(source):
        raw = subprocess.check_output(
            ["go", "tool", "pprof", "-raw", render(source, tmp_path / "a.pb.gz")], text=True)
        types = re.findall(r"(\w+)/(?:count|bytes)", raw.partition("Samples:")[2].split("\n")[1])
        rows = [map(int, row.split()) for row in re.findall(r"^([ \d]+): [\d ]+$", raw, re.M)]
        return dict(zip(types, map(sum, zip(*rows))))
    allocated = {"alloc_objects": 100_000, "alloc_space": 1000 * MIB}
    assert totals(plain) == allocated
    assert totals(live) == {**allocated, "inuse_objects": 10_000, "inuse_space": 100 * MIB}


def test_a_focus_takes_a_method_or_a_class(plain):
    for pattern, mebibytes in ("Audit", 100), ("byte[]", 800):
        document = json.loads(output("report", plain, "--focus", pattern, "--json"))
        assert document["allocations"]["bytes"] == mebibytes * MIB
        assert document["focus"]["excluded_bytes"] == (1000 - mebibytes) * MIB


def test_it_saves_as_it_was_loaded(live, tmp_path):
    again = render(live, tmp_path / "again.lull")
    assert output("report", again, "--json") == output("report", live, "--json")
    assert output("report", again) == output("report", live)


def test_a_diff_compares_rates_and_not_durations(plain, tmp_path):
    doubled = [(frames, name, made * (4 if RECORD in frames else 2), alive)
               for frames, name, made, alive in STACKS]
    longer = save(tmp_path / "longer.json", profile(doubled, seconds=20))
    document = json.loads(output("diff", plain, longer, "--json"))
    assert document["growth"]["bytes"] == 100 * MIB
    assert "scaled" in document["warnings"][0]
    assert re.search(r"\+100.0 MiB .* com.example.Audit.record", output("diff", plain, longer))


def test_survivors_are_not_subtracted_from_allocations(plain, live):
    document = json.loads(output("diff", plain, live, "--json"))
    assert (document["before"]["bytes"], document["growth"]["bytes"]) == (1000 * MIB, 0)


def test_a_profile_is_not_compared_with_a_heap(plain, tmp_path):
    result = lull("diff", plain, save(tmp_path / "heap.json", traced(*SHOP)))
    assert result.returncode == 1 and "plain.json is of allocations" in result.stderr


def test_a_frame_that_is_not_there_is_refused(tmp_path):
    document = profile()
    document["allocations"]["stacks"][1]["frames"].append(99)
    result = lull("report", save(tmp_path / "bad.json", document))
    assert result.returncode == 1 and "no index of a frame" in result.stderr


def odd_profile():
    return profile([([f"a.{name}.{name}:1"], name, 1, 0) for name in ODD_NAMES], thread="\033[2J\n")


@pytest.mark.parametrize("view", ["site", "stack", "thread"])
@pytest.mark.parametrize("format", ["text", "collapsed"])
def test_names_stay_text(view, format, tmp_path):
    text = output("report", save(tmp_path / "odd.json", odd_profile()), "--by", view, "--format",
                  format, "--top", "all")
    assert not re.search("[\0\033\r\u202e]", text)
    assert format == "text" or len(text.splitlines()) == len(ODD_NAMES)


def test_the_page_opens_with_the_rate_and_the_sites(page, plain, live, tmp_path):
    page.open(plain)
    assert "100.0 MiB/s" in page["#tiles"].text
    assert page.rows("#sites")[0][0].startswith("Shop.render(Shop.java:17)")
    assert page["#flame-title"].text == "The stacks that allocated"
    page.open(live)
    assert page.rows("#sites")[0][:2] == [
        "Audit.record(Audit.java:10): Object[], in ArrayList.grow\n\n"
        "from Shop.handle(Shop.java:21)", "90.0 MiB"]
    page.open(save(tmp_path / "odd.json", odd_profile()))
    page.click(page["#more-sites"])
    assert len(page.rows("#sites")) == len(ODD_NAMES)
    page.compare(plain, plain)
    assert "Allocated" in page["#tiles"].text
