"""`lull diff` with a JVM as one of its sides."""

import json

import pytest
from containers import NEW_PIDS
from harness import Jvm, lull
from pairs import ANY


@pytest.fixture(scope="module")
def jvm():
    with Jvm(ANY, "Outside") as jvm:
        yield jvm


@pytest.mark.parametrize("taken, options, scope", [
    (["--live"], [], "reachable"), ([], [], "present"),
    (["--by", "age"], ["--by", "age"], "present")])
def test_the_jvm_is_captured_as_the_file_was(jvm, tmp_path, taken, options, scope):
    lull(jvm.pid, *taken, "-o", tmp_path / "before.lull", check=True)
    result = lull("diff", tmp_path / "before.lull", jvm.pid, *options, "--format", "json",
                  cwd=tmp_path, check=True)
    document = json.loads(result.stdout)
    assert (document["after"]["jvm"]["pid"], document["after"]["quality"]["scope"]) == \
        (jvm.pid, scope)
    assert document["after"]["time"] > document["before"]["time"]
    assert ("groups" in document) == bool(options)


def test_a_file_wins_over_a_pid(jvm, tmp_path):
    (tmp_path / str(jvm.pid)).write_text("1: 1 16 Only\nTotal 1 16\n")
    result = lull("diff", jvm.pid, jvm.pid, "--format", "json", cwd=tmp_path, check=True)
    assert [row["name"] for row in json.loads(result.stdout)["classes"]] == ["Only"]


def test_a_name_that_is_neither(tmp_path):
    (tmp_path / "before").write_text("1: 1 16 Only\nTotal 1 16\n")
    result = lull("diff", "before", "after", cwd=tmp_path, wrapper=NEW_PIDS)
    [line] = result.stderr.splitlines()
    assert result.returncode == 1 and "No such file" in line and "JVM" in line
