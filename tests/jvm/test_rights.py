"""The rights in docs/deployment.md are enough for each clock, and none of them can be left out."""

import os
import re

import pytest
from containers import LIBJVM, UID, Container, assert_idle
from harness import capture, lull

STRANGER = UID + 1
KERNEL = tuple(map(int, re.findall(r"\d+", os.uname().release)[:2]))
OLD_KERNEL = ["env", "LULL_SINGLE_PROBES=1"]  # attaches as lull must before Linux 6.10


def only(capabilities, uid):
    """A wrapper for lull. It opens the program first, since the user may not reach it."""
    kept = ",+".join(["-all", *capabilities])
    return ["sh", "-c", f"exec setpriv --reuid={uid} --regid={uid} --clear-groups --inh-caps={kept}"
            f' --bounding-set={kept} --ambient-caps={kept} /proc/self/fd/9 "$@" 9<"$0"']


@pytest.fixture(scope="module")
def jvm():
    with Container() as container:
        yield container


@pytest.mark.parametrize("uid", [UID, STRANGER, 0], ids=["owner", "stranger", "root"])
@pytest.mark.parametrize("clock, kernel, needed", [
    ("poll", [], []),
    *((clock, kernel, needed) for clock in ("uprobe", "usdt") for kernel, needed in [
        (OLD_KERNEL, ["sys_admin"]),
        ([], ["bpf", "perfmon"] if KERNEL >= (6, 10) else ["sys_admin"])]),
], ids=["poll", "uprobe-old", "uprobe", "usdt-old", "usdt"])
def test_least_rights(jvm, uid, clock, kernel, needed):
    needed = needed + ["sys_ptrace"] * (uid != UID)
    assert_idle(capture(jvm, "--clock", clock, wrapper=kernel + only(needed, uid)))
    for lacking in needed:
        # The narrow two are no substitute for CAP_SYS_ADMIN on an old kernel.
        rest = {*needed, *(["bpf", "perfmon"] if kernel else [])} - {lacking}
        result = lull("capture", jvm.pid, "--clock", clock, wrapper=kernel + only(rest, uid))
        assert result.returncode == 1 and "run as root" in result.stderr, lacking


def test_another_users_resident_pages_need_the_right_to_read_any_file(jvm):
    def memory(*more):
        return capture(jvm, wrapper=only(["sys_ptrace", *more], STRANGER))["memory"]
    assert memory()["rss_repeated"] is None
    assert memory("dac_read_search")["rss_repeated"] == 0


def test_a_deleted_library():
    needed = {"sys_ptrace", "dac_read_search", "checkpoint_restore"}
    with Container(writable=True) as jvm:
        (jvm.root / "jdk" / LIBJVM).unlink()
        assert_idle(capture(jvm, wrapper=only(needed, STRANGER)))
        for lacking in needed:
            result = lull("capture", jvm.pid, wrapper=only(needed - {lacking}, STRANGER))
            assert result.returncode == 1 and "run as root" in result.stderr, lacking
