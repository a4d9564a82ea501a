"""The first screen names the right holder, and says what it does not know."""

import re

import pytest
from console import on_terminal
from samples import MAP, V1, output, save, traced, with_buffers


def test_the_threads_of_a_pool_are_one_holder(tmp_path):
    file = save(tmp_path / "heap.json", traced(
        (["static Shop.SMALL", "Entry"], 1, 8 << 20), (["thread Timer-0", "Task"], 1, 4 << 20),
        *(([f"thread pool-1-thread-{i}", "Local"], 1, 1 << 20) for i in range(20))))
    assert re.search(r"Holder.*\n62\.5% +20\.0 MiB +20 +thread pool-1-thread-\* ",
                     output("report", file))
    assert output("report", file, "--format", "collapsed").splitlines() == [
        f"thread pool-1-thread-*;Local {20 << 20}", f"static Shop.SMALL;Entry {8 << 20}",
        f"thread Timer-0;Task {4 << 20}"]
    assert "thread pool-1-thread-19" in output("report", file, "--format", "json")


@pytest.mark.parametrize("loaders, holder", [
    (4000, "static Shop.ORDERS (3,000 of 4,000)"), (9000, "not reached (5,000 of 9,000)")])
def test_a_holder_of_some_loaders_is_not_blamed_for_all(tmp_path, loaders, holder):
    document = with_buffers()
    document["loaders"][0]["loaders"] = loaders
    file = save(tmp_path / "heap.json", document)
    assert f" {loaders:,}  {holder} " in output("report", file)
    assert f"held by static Shop.ORDERS (3,000 of {loaders:,})\n" in \
        output("report", file, "--by", "loader")


def test_a_shortened_path_keeps_the_class_of_a_static_field(tmp_path):
    file = save(tmp_path / "heap.json", traced(
        (["thread main", "static com.example.Shop.ORDERS", *MAP[1:], "Order"], 1, 1 << 20)))
    assert "  static Shop.ORDERS > ... > Order" in "\n".join(on_terminal(80, "report", file))


def test_a_tall_terminal_gets_more_paths():
    assert len(on_terminal(80, "report", V1 / "g1-live.lull")) <= 23
    assert 24 < len(on_terminal(80, "report", V1 / "g1-live.lull", rows=40)) <= 39


@pytest.mark.parametrize("change, words", [
    ({"direct": None}, "could not read its counter"), ({"swap": 1 << 30}, "may be in swap"),
    ({"resident": {}}, "pagemap")])
def test_an_unknown_part_has_its_reason(tmp_path, change, words):
    document = with_buffers()
    assert " unknown" not in output("report", save(tmp_path / "known.json", document))
    del document["memory"]["resident"]["direct"]
    document["memory"].update(change)
    assert words in output("report", save(tmp_path / "heap.json", document))


def test_a_focus_narrows_the_heap_of_loaders_but_not_their_metaspace(tmp_path):
    file = save(tmp_path / "heap.json", with_buffers())
    options = "--by", "loader", "--focus", "Entry"
    assert re.search("Metaspace +In focus", output("report", file, *options))
    assert re.findall("total.*", output("diff", file, file, *options)) == [
        "total", "total in focus"]
