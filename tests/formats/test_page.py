"""The HTML page, driven in Chromium."""

import json
import re

import pytest
from pages import FRAME_HEIGHT
from samples import (ODD_NAMES, SHOP, V1, events_of, output, render, save, totals, traced,
                     with_buffers)
from selenium.webdriver import ActionChains, Keys


def assert_totals(page, document):
    instances, size = totals(document)
    assert page["#classes-status"].text.endswith(f": {size:,} bytes, {instances:,} objects")
    assert page["#flame-status"].text.endswith(f"100%, {instances:,} objects")


def test_zoom_and_tooltips(page, captures):
    page.open(captures["shop"][0])
    assert_totals(page, captures["shop"][1])
    assert page.tip(0.1, 1) == "static Shop.ORDERS\n800.0 MiB, 80.0%, 8,000 objects"
    page.frame(0.9, 1).click().perform()
    assert page["#flame-status"].text == "thread main: 150.0 MiB, 15.0%, 1,000 objects"
    assert page.tip(0.1, 2).startswith("Cart.items\n")
    page.click(page["#flame-reset"])
    assert page.tip(0.1, 2).endswith("A click unfolds HashMap.table > HashMap$Node[]")


def test_back_undoes_each_zoom_and_change_of_view(page, captures):
    page.open(captures["shop"][0])
    seen = []
    for act in (lambda: page.frame(0.1, 1).click().perform(),
                lambda: page.keys(Keys.DOWN, Keys.ENTER), lambda: page.press("Package"),
                lambda: page.click(page.links("#classes")[0]), lambda: page.keys(Keys.ESCAPE)):
        seen.append((page["#flame-title"].text, page.status()))
        act()
    assert len(set(seen)) == len(seen)
    for state in reversed(seen):
        page.back()
        assert (page["#flame-title"].text, page.status()) == state


def test_a_reload_keeps_the_place_as_far_as_the_new_file_has_it(page, captures):
    page.open(captures["server"][0])
    page.click(page.links("#owners")[1])
    selected = page.status()
    page.browser.refresh()
    assert page.status() == selected
    render(captures["shop"][0], page.file)
    page.browser.refresh()
    assert_totals(page, captures["shop"][1])


def test_a_class_has_its_own_bytes_and_not_what_its_arrays_hold(page, captures):
    page.open(captures["live"][0])
    row = page.names().index("java.lang.Object[]")
    assert page.rows("#classes")[row][1:4] == ["2.3 MiB", "3.3%", "41,077"]
    page.click(page.links("#classes")[row])
    assert page.tip(0.1, 1).startswith("Shop$Customer.orders\n")
    for view in "Holder", "Path", "Package", "Loader", "Generation":
        page.press(view)
        assert page.status() == "java.lang.Object[]: 2.3 MiB, 3.3%, 41,077 objects"
        assert not page.tip(0.1, 1).startswith("(unknown)")
    page.press("Clear selection")
    page["#search"].send_keys("java.lang.Object[]")
    assert page["#matches"].text.endswith(": 2.3 MiB, 3.3%")


def test_a_class_of_a_census_is_shown_in_the_view_at_hand(page, captures):
    page.open(captures["real"][0], "--by", "age")
    name, size, share, objects, _ = page.rows("#classes")[0]
    page.click(page.links("#classes")[0])
    assert page["#flame-title"].text.endswith(" by age")
    assert page.status() == f"{name}: {size}, {share}, {objects} objects"
    assert not page["#owners-section"].is_displayed()


@pytest.mark.parametrize("width", [390, 1280])
def test_the_selected_frame_and_its_figures_stay_in_sight(page, tmp_path, width):
    steps = [f"com.example.very.long.name.of.a.package.Link.next{depth}" for depth in range(60)]
    stacks = [([*steps[:depth], "Leaf"], 1, int(2**30 * 0.95**depth)) for depth in range(1, 61)]
    page.resize(width, 600)
    page.open(save(tmp_path / "deep.json", traced(*stacks)))

    def assert_in_sight(row):
        assert page.is_in_sight("#flame-status") and page.status().endswith(" objects")
        top, bar = page.browser.execute_script(
            "return [arguments[0].getBoundingClientRect().top, "
            "arguments[1].getBoundingClientRect().bottom]", page["#flame"], page["#flame-bar"])
        assert bar - 1 <= top + row * FRAME_HEIGHT <= 600 - FRAME_HEIGHT

    page.keys("/", Keys.TAB, *[Keys.DOWN] * 40)
    assert page.status().startswith(f"{steps[39]}: ")
    assert_in_sight(40)
    page.keys(*[Keys.UP] * 38)
    assert_in_sight(2)
    page.keys(Keys.ESCAPE, "/", "next45", Keys.ENTER)
    assert_in_sight(46)
    page.press("Reset zoom")
    assert_in_sight(0)


@pytest.mark.parametrize("name", ["server", "live", "real", "odd", "events", "diff"])
def test_nothing_is_wider_than_a_phone(page, captures, name):
    page.resize(390, 844)
    if name == "diff":
        page.compare(captures["live"][0], captures["server"][0])
    else:
        page.open(V1 / "zgc-events.lull" if name == "events" else captures[name][0])
    assert page.browser.execute_script("""
        const shown = [...document.querySelectorAll(".card *")].filter(it => it.offsetWidth);
        const edge = node => node.getBoundingClientRect().right;
        return shown.filter(it => edge(it) > edge(it.closest(".card"))).map(it => it.outerHTML)
        """) == []
    assert page.browser.execute_script(
        "return document.documentElement.scrollWidth - document.documentElement.clientWidth") == 0


@pytest.mark.parametrize("kind", ["capture", "diff"])
def test_a_file_that_is_cut_short_says_so_and_shows_no_figures(page, captures, kind):
    path = captures["server"][0]
    page.open(path) if kind == "capture" else page.compare(path, path)
    assert "cut short" not in page["body"].text
    whole = page.file.read_text()
    data = whole.index('<script id="data"')
    ends_of_lines = [at + 1 for at in range(data, whole.rindex('["end"]')) if whole[at] == "\n"]
    for length in (whole.index("<main>"), whole.index(":root"), whole.index("class Flame"), data,
                   data + 100, *ends_of_lines[::4], ends_of_lines[-1] - 5, ends_of_lines[-1]):
        page.file.write_text(whole[:length])
        page.open()
        text = page["body"].text
        assert text.startswith("This file is cut short") and "MiB" not in text, length


def test_search_counts_nested_matches_once(page, captures):
    page.open(captures["shop"][0])
    plain = page.picture("#flame")
    for text, result in [("hashmap$node", "2 matches: 800.0 MiB, 80.0%"), ("(", "No match"),
                         ("^(Entry|Note)$", "3 matches: 800.0 MiB, 80.0%"),
                         ("cart", "1 match: 150.0 MiB, 15.0%")]:
        page["#search"].clear()
        page["#search"].send_keys(text)
        assert page["#matches"].text == result
        assert page.picture("#flame") != plain
    page["#search"].send_keys(Keys.ENTER)
    assert page["#flame-status"].text.startswith("Cart.items: ")


def test_memory_outside_the_heap(page, tmp_path):
    page.open(save(tmp_path / "outside.json", with_buffers()))
    assert [row[:3] for row in page.rows("#memory")[1:3]] == [
        ["Direct buffers", "300.0 MiB", "60.0%"], ["Metaspace", "unknown", "\u2013"]]
    assert [row[:3] for row in page.rows("#memory")[-2:]] == [
        ["Not heap, in all", "400.0 MiB", "80.0%"], ["RSS", "500.0 MiB", "100%"]]
    assert "Not heap\n400.0 MiB\ndirect buffers 300.0 MiB\nRSS\n500.0 MiB" in page["#tiles"].text
    assert page["#memory-pointer"].location["y"] < page["#flame"].location["y"]
    assert page["#memory-status"].text.endswith("uses 900.0 MiB, with a limit of 1.0 GiB")
    assert page["#memory-pointer"].text.startswith("Direct buffers (300.0 MiB) outweigh")
    assert page.rows("#loaders")[0][:4] == [
        "Note, held by static Shop.ORDERS (3,000 of 4,000), with 4,000 copies of <b>Plugin",
        "4,000", "4,000", "50.0 MiB"]
    page.press("Direct")
    assert page.tip(0.1, 1).startswith("static Shop.LOG\n300.0 MiB, 93.8%")


def test_intervals_of_a_sample(page, tmp_path):
    classes = [{"name": name, "instances": 1, "instances_ci95": [1, 2], "bytes": size << 20,
                "bytes_ci95": [low << 20, high << 20]}
               for name, size, low, high in [("A", 5, 4, 7), ("B", 4, 3, 6), ("B", 2, 1, 3)]]
    quality = {"scope": "sampled", "sample_percent": 0.5, "sample_unseen_bytes": 1 << 20}
    file = tmp_path / "sample.json"
    file.write_text(json.dumps(
        {"format": "lull-capture", "version": 1, "quality": quality, "classes": classes}))
    page.open(file)
    assert [row[:3] for row in page.rows("#classes")] == [
        ["B", "6.0 MiB", "4.0 MiB to 9.0 MiB"], ["A", "5.0 MiB", "4.0 MiB to 7.0 MiB"]]
    assert "0.5% of the heap. A class of up to 1.0 MiB may be missing" in page["body"].text


def test_keyboard(page, captures):
    page.open(captures["shop"][0])
    ActionChains(page.browser).send_keys("/", Keys.TAB, Keys.DOWN, Keys.RIGHT, Keys.DOWN).perform()
    assert page["#flame-status"].text.startswith("Cart.items: ")
    assert not page["#flame-reset"].is_enabled()
    page["#flame"].send_keys(Keys.ENTER)
    assert page.tip(0.1, 1).startswith("thread main\n")
    page["#flame"].send_keys(Keys.ESCAPE)
    assert page["#flame-status"].text.startswith("all: ")


def test_sort_and_filter(page, captures):
    page.open(captures["shop"][0])
    assert page.names() == ["Note", "java.util.HashMap$Node", "Entry"]
    page.press("Objects")
    assert page.names() == ["Entry", "java.util.HashMap$Node", "Note"]
    page.press("Objects")
    assert page["[aria-sort=ascending]"].text == "Objects" and page.names()[0] == "Note"
    page["#filter"].send_keys("map$n")
    assert page.rows("#classes") == [
        ["java.util.HashMap$Node", "200.0 MiB", "20.0%", "5,000", "41.0 KiB"]]


def test_a_real_capture_with_regions_ages_and_both_themes(page, captures):
    path, document = captures["real"]
    page.open(path)
    for view in "Generation", "Age", "Lock state", "Package":
        page.press(view)
        assert page["#flame-title"].text == f"Memory by {view.lower()}"
        assert_totals(page, document)
    assert "Garbage" in page["#quality"].text
    assert [row[0] for row in page.rows("#ages")] == [age["name"] for age in document["ages"]]
    assert sum(int(row[1]) for row in page.rows("#kinds")) == len(document["regions"])
    page["#regions"].send_keys(Keys.RIGHT)
    assert document["regions"][1]["start"] in page["#regions-status"].text

    def look():
        return page["body"].value_of_css_property("background-color"), page.picture("#flame")

    before = look()
    page.click(page["#theme"])
    assert all(old != new for old, new in zip(before, look()))


def test_fifty_thousand_frames(page, captures):
    path, document = captures["large"]
    assert len(document["paths"]) > 50000
    page.open(path)
    assert_totals(page, document)
    page["#search"].send_keys("Part23999.", Keys.ENTER)
    assert page["#flame-status"].text.startswith("com.example.Part23999.item: 562.5 KiB")
    page.press("Show more")
    assert len(page.names()) == 100


def test_odd_names_stay_text(page, captures):
    page.open(captures["odd"][0])
    shown = "".join(ODD_NAMES.values())
    assert sorted(page.names()) == sorted(ODD_NAMES.values())
    assert [row[0] for row in page.rows("#kinds")] == list(ODD_NAMES.values())
    assert page["#title"].text == shown and shown in page["#quality"].text
    assert page.browser.execute_script("return [document.scripts.length, document.images.length]") \
        == [2, 0]


def test_quality_in_words(page, tmp_path):
    document = traced(*SHOP)
    document["quality"].update(complete=False, bytes_skipped=3 << 20, notes=["The time ran out."])
    output("report", save(tmp_path / "heap.json", document), "--focus", "Entry", "-o", page.file,
           status=3)
    page.open()
    for words in "Incomplete.", "3.0 MiB of the heap was not read", "time ran out", "matches Entry":
        assert words in page["#quality"].text
    assert page.rows("#classes")[0][:3] == ["Entry", "50.0 MiB", "5.0%"]


def test_a_histogram_and_an_empty_focus(page, tmp_path):
    (tmp_path / "jcmd.txt").write_text("1: 2 48 [B\nTotal 2 48\n")
    page.open(tmp_path / "jcmd.txt")
    assert page.names() == ["byte[]"] and "does not say" in page["#quality"].text
    page.open(V1 / "zgc-regions.lull", "--focus", "NoSuchClass")
    assert page["#classes-status"].text == "0 classes: 0 bytes, 0 objects"


def test_timeline(page):
    page.open(V1 / "zgc-events.lull")
    counts = {row[0]: int(row[1]) for row in page.rows("#spans")}
    assert counts["ZGC Major Cycles"] == sum(
        (event["event"], event.get("name")) == ("gc_begin", "ZGC Major Cycles")
        for event in events_of(V1 / "zgc-events.lull"))
    assert page["#timeline-status"].text == "Showing 6.0 s"
    page.point("#timeline", 0.5, 10).click_and_hold().move_by_offset(100, 0).release().perform()
    assert page["#timeline-status"].text.endswith(" ms")
    page["#timeline"].send_keys(Keys.ESCAPE, Keys.RIGHT, Keys.ENTER)
    assert "ZGC Minor Pauses" in page["#timeline-status"].text
    assert page["#timeline-reset"].is_enabled()
    page.back()
    assert page["#timeline-status"].text.startswith("Showing 6.0 s")


def test_the_page_of_a_trace_leads_to_the_longest_pauses(page, tmp_path):
    header, *_, summary = events_of(V1 / "zgc-events.lull")
    events = [dict(event=event, time_ns=header["time_ns"] + at * 10**8 + late, name="Copy",
                   cause=f"cause {took_ms}")
              for at, took_ms in enumerate([3, 50, 1, 20, 2, 9, 7])
              for event, late in [("gc_begin", 0), ("gc_end", took_ms * 10**6)]]
    (tmp_path / "gc.jsonl").write_text("\n".join(map(json.dumps, [header, *events, summary])))
    page.open(tmp_path / "gc.jsonl")
    assert [row[1] for row in page.rows("#pauses")] == [f"cause {ms}" for ms in (50, 20, 9, 7, 3)]
    page.click(page.links("#pauses")[1])
    assert "Copy (cause 20): 20.0 ms" in page["#timeline-status"].text


def test_pauses_that_the_clock_cannot_see_are_unknown(page, tmp_path):
    """As the release saved them, whose header does not say so."""
    header, *events = [event for event in events_of(V1 / "zgc-events.lull")
                       if "Pauses" not in event.get("name", "")]
    lines = map(json.dumps, [{**header, "clock": "usdt"}, *events])
    (tmp_path / "gc.jsonl").write_text("\n".join(lines))
    page.open(tmp_path / "gc.jsonl")
    assert re.search(r"Pauses\s+unknown", page["main"].text) and "Complete" not in page["main"].text
    assert "usdt clock" in page["#facts"].text


def test_the_page_of_a_trace_that_was_killed(page):
    whole = render(V1 / "zgc-events.lull", page.file).read_text()
    page.file.write_text(whole[:-1000])
    page.open()
    assert "cut short" in page["#quality"].text and page.rows("#spans")
