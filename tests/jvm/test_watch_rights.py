"""The rights that `lull watch` keeps, and those that the files in deploy/ give it."""

import os
import re
import subprocess
from pathlib import Path

import pairs
import pytest
from containers import LIBJVM, UID, USER_LULL, Container, lasting_folder
from harness import LULL, ROOT, lull
from watching import ONLY_TRIGGERS, Watch, children, growing, load, status_of

NUMBERS = dict(dac_override=1, dac_read_search=2, sys_ptrace=19, sys_admin=21, perfmon=38, bpf=39,
               checkpoint_restore=40)
READING = {"sys_ptrace", "dac_read_search", "checkpoint_restore"}
PROBING = READING | {"bpf", "perfmon"}
UNIT = (ROOT / "deploy/lull-watch.service").read_text()
HAS_MULTI_LINKS = tuple(map(int, re.findall(r"\d+", os.uname().release)[:2])) >= (6, 10)


def assert_has_only(pid, names):
    status = status_of(pid)
    assert int(status["CapPrm"], 16) == int(status["CapEff"], 16) == \
        sum(1 << NUMBERS[name] for name in names)
    assert int(status["CapInh"], 16) == int(status["CapAmb"], 16) == 0
    assert status["NoNewPrivs"] == "1"


def confined(names):
    return ["setpriv", "--no-new-privs", "--bounding-set=-all" + "".join(f",+{n}" for n in names)]


@pytest.mark.parametrize("options, wrapper, owner, kept, clock", [
    ([], [], 0, PROBING | (set() if HAS_MULTI_LINKS else {"sys_admin"}), "uprobe"),
    ([], ["env", "LULL_SINGLE_PROBES=1"], 0, PROBING | {"sys_admin"}, "uprobe"),
    (["--clock", "poll"], [], 0, READING, "poll"),
    (["--clock", "poll"], [], UID, READING | {"dac_override"}, "poll"),
], ids=["default", "older kernel", "polling", "another's store"])
def test_root_keeps_only_what_it_needs(options, wrapper, owner, kept, clock, tmp_path):
    os.chown(tmp_path, owner, owner)
    with growing(pairs.ANY) as jvm, \
            Watch(tmp_path, jvm.pid, *ONLY_TRIGGERS, *options, wrapper=wrapper) as watch:
        watch.reach(1, "captures_total")
        assert_has_only(watch.pid, kept)
        assert watch.metric("jvm_info", clock=clock) == len(watch.captures()) == 1
        server = children(watch.pid)[0]
        assert_has_only(server, [])
        status = status_of(server)
        assert {id for key in ("Uid", "Gid", "Groups") for id in status[key].split()} == {"65534"}
        held = [os.readlink(fd) for fd in Path(f"/proc/{server}/fd").iterdir() if fd.exists()]
        assert not re.search(f"bpf|pidfd|libjvm|/proc/|{tmp_path}", " ".join(held))


def test_without_the_right_to_become_nobody_root_does_not_serve(tmp_path):
    with growing(pairs.ANY) as jvm:
        result = lull("watch", jvm.pid, "--dir", tmp_path, "--listen", "127.0.0.1:0",
                      wrapper=confined(PROBING))
    assert result.returncode == 1 and "the HTTP process cannot give up its rights" in result.stderr


def test_a_user_watches_their_own_jvm_without_any():
    store = lasting_folder()
    os.chown(store, UID, UID)
    with Container() as jvm, Watch(store, jvm.pid, *ONLY_TRIGGERS, wrapper=USER_LULL) as watch:
        watch.wait_for("on the poll clock, which does not tell of an OutOfMemoryError: no rights")
        watch.reach(1, "captures_total")
        assert watch.samples("out_of_memory_errors_total") == [] and watch.captures()


def in_unit(key):
    return " ".join(re.findall(rf"^{key}=(.*)", UNIT, re.M)).split()


def granted_by(file):
    if file == "unit":
        return [name[4:].lower() for name in in_unit("CapabilityBoundingSet")]
    listed = re.search(r"add: \[(.*)\]", (ROOT / "deploy/daemonset.yaml").read_text())[1]
    return listed.lower().split(", ") + ["sys_admin"] * (not HAS_MULTI_LINKS)


def system_calls(name):
    if not name.startswith("@"):
        return {name}
    listed = subprocess.check_output(["systemd-analyze", "syscall-filter", name], text=True)
    return set().union(*map(system_calls, re.findall(r"^ +([@\w-]+)$", listed, re.M)))


@pytest.mark.parametrize("file", ["unit", "daemonset"])
def test_the_rights_in_deploy_reach_a_deleted_library_in_a_container(file, tmp_path):
    with Container(writable=True) as jvm:
        (jvm.root / "jdk" / LIBJVM).unlink()
        with Watch(tmp_path, jvm.pid, "--interval", "100ms",
                   wrapper=confined(granted_by(file))) as watch:
            watch.reach(1, "captures_total", kind="trace")
            assert watch.metric("jvm_info", clock="uprobe") == 1
            assert watch.metric("memory_resident_bytes", part="heap") > 0
            assert {load(each)["quality"]["clock"] for each in watch.captures()} == {"uprobe"}


def test_the_unit_is_valid_and_allows_every_call_that_lull_makes(tmp_path):
    (tmp_path / "lull-watch.service").write_text(UNIT.replace("/usr/bin/lull", str(LULL)))
    result = subprocess.run(["systemd-analyze", "verify", tmp_path / "lull-watch.service"],
                            capture_output=True, text=True)
    assert (result.returncode, result.stdout + result.stderr) == (0, "")
    with growing(pairs.ANY) as jvm, Watch(
            tmp_path / "store", jvm.pid, "--interval", "100ms", "--threads", 2,
            wrapper=["strace", "--follow-forks", "--output", tmp_path / "calls"]) as watch:
        watch.reach(1, "captures_total", kind="trace")
        jvm.kill()
        watch.finish(stop=False)
    made = set(re.findall(r"^\d+ +(\w+)\(", (tmp_path / "calls").read_text(), re.M))
    allowed = set().union(*map(system_calls, in_unit("SystemCallFilter")))
    assert {"bpf", "process_vm_readv", "accept4"} <= made and made - allowed == set()
