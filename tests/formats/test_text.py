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


def test_a_long_path_loses_its_middle_but_no_step_that_explains_a_leak(tmp_path):
    links = [f"com.example.Link.next{i}" for i in range(20)]
    frames = ["thread main", "static com.example.Shop.ORDERS", *MAP[1:], *links[:7],
              "java.lang.Thread.contextClassLoader", *links[7:], "java.util.WeakHashMap.table",
              "java.util.WeakHashMap$Entry[]", "java.util.WeakHashMap$Entry.value", "Order"]
    file = save(tmp_path / "heap.json", traced((frames, 1, 1 << 20)))
    lines = on_terminal(80, "report", file)
    assert max(map(len, lines)) <= 80
    assert (" static Shop.ORDERS > (7 steps) > Thread.contextClassLoader > (13 steps)"
            " > WeakHashMap$Entry.value > Order ") in " ".join(" ".join(lines).split())
    assert output("report", file, "--format", "collapsed") == f"{';'.join(frames)} {1 << 20}\n"
    assert all(f"  {frame}\n" in output("report", file, "--top", "all") for frame in frames)


def test_threads_are_grouped_on_every_number(tmp_path):
    file = save(tmp_path / "heap.json", traced(
        *(([f"thread pool-{i}-thread-1", "Local"], 1, 1024) for i in range(1500))))
    assert "  thread pool-*-thread-1 (1,500 threads)  Local" in output("report", file)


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
