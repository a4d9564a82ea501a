"""What people type from habit does what it looks like, and what lull says back is of use."""

import gzip
import json
import subprocess

import pytest
from harness import LULL, lull
from samples import SHOP, V1, output, save, server, traced, with_buffers

CENSUS = V1 / "g1-ages.lull"


def test_a_bare_file_is_reported(tmp_path):
    assert output(CENSUS) == output("report", CENSUS)
    (tmp_path / "7-histogram").write_text(output(CENSUS, "--format", "histo"))
    assert "total" in output("7-histogram", cwd=tmp_path)
    assert "No such file" in lull("missing.lull").stderr


@pytest.mark.parametrize("options", [["--json"], ["-n", 2], ["-n2"], ["--by=age", "--top", 3]])
def test_options_may_come_before_a_bare_file(options):
    assert output(*options, CENSUS) == output("report", CENSUS, *options)


def test_a_diff_and_a_profile_name_their_clock(tmp_path):
    assert "\nClock:  uprobe\n" in output("diff", CENSUS, CENSUS)
    output(CENSUS, "-o", tmp_path / "heap.pb.gz")
    assert b"clock: uprobe" in gzip.decompress((tmp_path / "heap.pb.gz").read_bytes())


def test_json_and_n():
    assert output("report", CENSUS, "--json") == output("report", CENSUS, "--format", "json")
    assert output("report", CENSUS, "-n", 5) == output("report", CENSUS, "--top", 5)


@pytest.mark.parametrize("word, pointer", [
    ("histo", "lull capture PID"), ("heapdump", "lull dump PID"), ("leaks", "--live"),
    ("top", "lull ps")])
def test_the_words_of_other_tools_get_a_pointer(word, pointer):
    result = lull(word, 4242)
    assert result.returncode == 2 and pointer in result.stderr


@pytest.mark.parametrize("pattern, is_found", [
    ("hashmap$node", True), (r"\Whashmap\W", True), ("HashMap$Node", True), ("Hashmap", False)])
def test_focus_ignores_case_unless_it_has_a_capital(pattern, is_found):
    classes = json.loads(lull("report", CENSUS, "--json", "--focus", pattern).stdout)["classes"]
    assert ("java.util.HashMap$Node" in [row["name"] for row in classes]) == is_found


def test_no_hint_points_to_the_command_that_printed_it(tmp_path):
    file = save(tmp_path / "heap.json", with_buffers())
    assert "outweigh the heap: see --live --by direct" in output("report", file, "--by", "class")
    text = output("report", file, "--by", "direct")
    assert "outweigh the heap." in text and "--by direct" not in text
    owners = save(tmp_path / "owners.json", server())
    assert "(--top all shows them)" in output("report", owners, "--top", 1)


@pytest.mark.parametrize("limit", [None, 1 << 30])
def test_a_cgroup_is_shown_only_with_a_limit(tmp_path, limit):
    document = with_buffers()
    document["memory"].update(cgroup_usage=1 << 29, cgroup_limit=limit)
    file = save(tmp_path / "heap.json", document)
    for command in ["report", file], ["report", file, "--by", "class"], ["diff", file, file]:
        assert ("Cgroup" in lull(*command).stdout) == bool(limit)


def test_a_warning_is_printed_once(tmp_path):
    live, saved = save(tmp_path / "live.json", traced(*SHOP)), tmp_path / "diff.txt"
    command = [LULL, "diff", CENSUS, live]
    piped = subprocess.check_output(command, stderr=subprocess.STDOUT, text=True)
    assert piped.count("The scopes differ") == 1
    # One who reads the file later has not seen standard error.
    with saved.open("w") as file:
        errors = subprocess.run(command, stdout=file, stderr=subprocess.PIPE, text=True).stderr
    assert [text.count("The scopes differ") for text in (saved.read_text(), errors)] == [1, 1]
