"""`lull report DIR`, on a history that `lull watch` wrote."""

import json

import pytest
from harness import lull
from samples import ODD_NAMES, V1, output

SAVED = (V1 / "g1-history.json").read_text()
RUN = "Growing/20300101T000000Z-7"
SUSPECTS = ["direct buffers", "Names$Loader", "static Growing.leaked > Growing$Leaked"]


def put(store, text=SAVED, run=RUN):
    (store / run).mkdir(parents=True)
    (store / run / "history.json").write_text(text)
    return store


def runs(folder, *options):
    return json.loads(output("report", folder, "--format", "json", *options))["runs"]


@pytest.mark.parametrize("folder", ["", "Growing/", RUN])
def test_version_1_loads_with_nothing_lost(folder, tmp_path):
    [run] = runs(f"{put(tmp_path)}/{folder}")
    saved = json.loads(SAVED)
    assert (saved.pop("format"), saved.pop("version")) == ("lull-history", 1)
    assert {key: run[key] for key in saved} == saved
    assert [suspect["name"] for suspect in run["suspects"]] == SUSPECTS
    assert run["suspects"][2]["bytes_per_hour"] == pytest.approx(3600 * 200 << 10, rel=0.02)


def test_the_text_has_the_end_and_the_suspects(tmp_path):
    text = " ".join(output("report", put(tmp_path)).split())
    assert "it was killed by SIGKILL." in text and "Judged by 9 traces." in text
    assert "static Growing.leaked > Growing$Leaked 4.1 MiB, growing by 706.1 MiB an hour" in text
    assert "is full in" not in text


def test_a_run_with_no_end_has_a_forecast(tmp_path):
    text = output("report", put(tmp_path, json.dumps({**json.loads(SAVED), "ending": None})))
    assert "706.1 MiB an hour; the heap is full in 8 min 32 s" in " ".join(text.split())


def test_the_latest_runs_come_first_and_a_damaged_one_is_left_out(tmp_path):
    for pid in 1, 2, 3:
        saved = json.loads(SAVED)
        saved["jvm"]["pid"] = pid
        put(tmp_path, json.dumps(saved), f"W{pid % 2}/2030010{pid}T000000Z-{pid}")
    assert [run["jvm"]["pid"] for run in runs(tmp_path)] == [3, 2, 1]
    assert "the latest 2 of 3 runs" in lull("report", tmp_path, "--top", 2).stderr
    result = lull("report", put(tmp_path, SAVED[:500]), "--format", "json")
    assert result.returncode == 3 and f"{RUN}/history.json is not a history" in result.stderr
    assert len(json.loads(result.stdout)["runs"]) == 3


@pytest.mark.parametrize("change, words", [
    (lambda saved: saved.update(version=2), "is of version 2"),
    (lambda saved: saved["present"]["points"].reverse(), "out of order"),
    (lambda saved: saved["present"]["points"].extend([{}] * 100), "is too long"),
    (lambda saved: saved["reachable"]["series"][0]["bytes"].pop(), "a figure for each point"),
])
def test_a_wrong_history_is_refused(change, words, tmp_path):
    change(saved := json.loads(SAVED))
    result = lull("report", put(tmp_path, json.dumps(saved)))
    assert (result.returncode, result.stdout) == (1, "") and words in result.stderr


@pytest.mark.parametrize("arguments, status, words", [
    (". --format pprof", 2, "name one of its .lull files"),
    (". --by package", 2, "name one of its .lull files"),
    (f"{RUN}/history.json", 1, "give `lull report` its directory"),
])
def test_what_cannot_be_done(arguments, status, words, tmp_path):
    result = lull("report", *arguments.split(), cwd=put(tmp_path))
    assert (result.returncode, result.stdout) == (status, "") and words in result.stderr


def drawn_lines(browser, canvas):
    """What the chart hands to the renderer that all pages share."""
    return browser.execute_script("""
        const chart = new LineChart(document.getElementById(arguments[0])), lines = [];
        chart.line = (_, points) => lines.push(points);
        chart.draw();
        return lines;""", canvas)


def test_the_chart_has_every_point_and_names_stay_text(browser, tmp_path):
    saved = json.loads(SAVED)
    odd = "".join(ODD_NAMES)
    saved["jvm"].update(main=odd, version=odd, collector=odd, container=odd)
    [direct] = [series for series in saved["reachable"]["series"] if series["kind"] == "direct"]
    direct["name"] = odd
    output("report", put(tmp_path, json.dumps(saved)), "-o", tmp_path / "page.html")
    browser.get((tmp_path / "page.html").as_uri())

    def each(selector, expression):
        return browser.execute_script(
            f"return [...document.querySelectorAll('{selector}')].map(it => {expression})")

    shown = "".join(ODD_NAMES.values())
    assert each(".suspect strong", "it.textContent") == \
        [shown, f"metaspace of {SUSPECTS[1]}", SUSPECTS[2]]
    assert each("summary", "it.textContent") == [shown]
    assert each("img, main script", "it.tagName") == [] and browser.get_log("browser") == []
    present, reachable = drawn_lines(browser, "heap-0")
    first, _, _ = drawn_lines(browser, "parts-0")
    assert (len(present), len(reachable)) == (len(saved["present"]["points"]), 9)
    assert [x for x, _ in first] == [x for x, _ in reachable]
    heights = [first[0][1] - y for _, y in first]
    growth = [size - direct["bytes"][0] for size in direct["bytes"]]
    assert heights[-1] > 100
    assert heights == pytest.approx([heights[-1] * size / growth[-1] for size in growth], abs=0.2)


def test_a_chart_shows_gaps_as_gaps(browser, tmp_path):
    saved = json.loads(SAVED)
    for point in saved["reachable"]["points"][5:]:
        point["time"] = "2099" + point["time"][4:]
    saved["reachable"]["series"][0]["bytes"][1] = None
    output("report", put(tmp_path, json.dumps(saved)), "-o", tmp_path / "page.html")
    browser.get((tmp_path / "page.html").as_uri())
    _, reachable = drawn_lines(browser, "heap-0")
    assert [index for index, point in enumerate(reachable) if point is None] == [1, 5]
