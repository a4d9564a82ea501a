"""Waste, and native memory that no field holds, in each format."""

import json

import pytest
from harness import lull
from samples import output, save, server

MARKUP = "<img src=x onerror=alert(1)>\x1b[2J"
WASTE = [
    {"kind": "duplicate_strings", "field": "shop.Cart$Line.currency",
     "fields": ["shop.Cart$Line.currency"], "class": "java.lang.String", "objects": 179_999,
     "wasted_bytes": 8 << 20, "example": MARKUP, "example_copies": 180_000},
    {"kind": "object_headers", "field": None, "fields": [], "class": None, "objects": 9,
     "wasted_bytes": 1 << 20, "bytes_alone": 2 << 20}]
UNOWNED = [{"kind": "netty_buffers", "threads": None, "count": None, "bytes": 64 << 20},
           {"kind": "stacks", "threads": "pool-*" + MARKUP, "count": 1500, "bytes": 32 << 20}]


@pytest.fixture
def saved(tmp_path):
    return save(tmp_path / "waste.json", {**server(), "waste": WASTE, "unowned_native": UNOWNED})


def test_both_are_read_back_and_a_kind_of_a_later_release_is_left_out(saved):
    document = json.loads(saved.read_text())
    for key in "waste", "unowned_native":
        document[key].append({**document[key][0], "kind": "new"})
    again = json.loads(output("report", save(saved, document), "--json"))
    assert (again["waste"], again["unowned_native"]) == (WASTE, UNOWNED)


def test_text_from_the_heap_stays_text(saved):
    text = output("report", saved, "--by", "waste")
    assert "onerror" in text and "\x1b" not in text
    assert "2.0 MiB with no other change" in text


def test_a_figure_past_any_heap_is_refused(tmp_path):
    waste = [{**WASTE[0], "wasted_bytes": 1 << 62}]
    result = lull("report", save(tmp_path / "huge.json", {**server(), "waste": waste}))
    assert result.returncode == 1 and "wasted_bytes" in result.stderr


@pytest.mark.parametrize("width", [390, 1280])
def test_the_page_opens_with_the_waste(page, saved, width):
    page.resize(width, 700)
    page.open(saved, "--by", "waste")
    assert page.is_in_sight("#waste tbody tr:first-child")
    assert page["#flame-title"].text == "What could be saved, by field"
    (words, size, *_), _ = page.rows("#waste")
    assert "Cart$Line.currency: 179,999 duplicate String" in words and "<img" in words
    assert size.strip() == "8.0 MiB"
    assert [size.strip() for _, size in page.rows("#unowned")] == ["64.0 MiB", "32.0 MiB"]
