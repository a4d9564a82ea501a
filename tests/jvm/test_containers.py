"""A JVM in a container is read from the host, through the very library that it runs."""

import os
import shutil

import pytest
from containers import (LIBJVM, NEW_PIDS, UID, USER_LULL, Container, assert_idle, libjvm_of,
                        pids_of, put)
from harness import Events, capture, lull


def collections_traced(jvm, trace):
    jvm.ask("gc")
    return [event["name"] for event in trace.finish() if event["event"] == "gc_end"]


def assert_probed(jvm):
    document = capture(jvm)
    assert_idle(document)
    assert (document["quality"]["clock"], document["quality"]["notes"]) == ("uprobe", [])
    assert (document["jvm"]["pid"], document["jvm"]["container"]) == (jvm.pid, jvm.namespace)
    with Events(jvm) as trace:
        assert collections_traced(jvm, trace) == ["G1 Old Generation"]


@pytest.mark.parametrize("depth", [1, 2], ids=["plain", "nested"])
def test_a_locked_down_container(depth):
    with Container(wrapper=NEW_PIDS * (depth - 1)) as jvm:
        assert pids_of(jvm.pid)[depth:] == [1]
        assert os.statvfs(jvm.root).f_flag & os.ST_RDONLY
        assert 'MODULES="java.base"' in (jvm.root / "jdk/release").read_text()
        assert os.stat(f"/proc/{jvm.pid}").st_uid == UID
        assert_probed(jvm)


@pytest.mark.parametrize("replaced", [False, True], ids=["deleted", "replaced"])
def test_the_library_changed_since_the_start(replaced):
    with Container(writable=True) as jvm:
        (jvm.root / "jdk" / LIBJVM).unlink()
        if replaced:
            shutil.copy(libjvm_of(17), jvm.root / "jdk" / LIBJVM)
        assert_probed(jvm)
        # Only root can reach the old file, and a user must not be given the new one instead.
        result = lull(jvm.pid, wrapper=USER_LULL)
        assert (result.returncode, result.stdout) == (1, "")
        assert "deleted or replaced" in result.stderr and "run as root" in result.stderr


def test_the_host_has_another_library_at_that_path(tmp_path):
    put(tmp_path, {f"/{LIBJVM}": libjvm_of(21)})
    with Container(home=str(tmp_path)) as jvm:
        assert f"{tmp_path}/{LIBJVM}\n" in (jvm.root.parent / "maps").read_text()
        assert_probed(jvm)
        assert_idle(capture(jvm, wrapper=USER_LULL))


def test_two_jvms_share_a_library():
    with Container() as one, Container() as other, Events(one) as its, Events(other) as others:
        other.ask("gc")
        other.ask("grow")
        assert_idle(capture(one))
        assert collections_traced(one, its).count("G1 Old Generation") == 1
        assert collections_traced(other, others).count("G1 Old Generation") == 2


def test_a_user_without_bpf_rights_polls_their_own_jvm():
    with Container() as jvm:
        document = capture(jvm, wrapper=USER_LULL)
        assert_idle(document)
        assert document["quality"]["clock"] == "poll"
        [note] = document["quality"]["notes"]
        assert note.startswith("Fell back to the poll clock: no rights to use BPF")
        result = lull("events", jvm.pid, wrapper=USER_LULL)
        assert result.returncode == 1 and "no rights to use BPF" in result.stderr
