"""`lull ps`, `lull doctor` and choosing a JVM, each in a PID namespace with only the test's."""

import contextlib
import json
import re
import secrets
import types
from pathlib import Path

import pairs
import pytest
from containers import (LIBJVM, UID, USER_LULL, Container, Host, image, innermost, pids_of,
                        stripped)
from harness import Child, Jvm, library, lull, wait_until

ID = "3f" + secrets.token_hex(31)


@contextlib.contextmanager
def cgroup(name):
    """A wrapper whose command runs in a new cgroup below the test's own."""
    [own] = re.findall("^0::/(.*)", Path("/proc/self/cgroup").read_text(), re.M)
    mount = re.search(r"^\S+ (\S+) cgroup2 ", Path("/proc/mounts").read_text(), re.M)[1]
    folder = Path(mount, own, name)
    folder.mkdir()
    try:
        yield ["sh", "-c", 'echo 0 > "$0" && exec "$@"', folder / "cgroup.procs"]
    finally:
        wait_until(lambda: "populated 0" in (folder / "cgroup.events").read_text(), "its end")
        folder.rmdir()


@pytest.fixture(scope="module")
def site():
    """Root's Idle on the host, a shop.jar as Docker would run it, and a stripped workshop.jar."""
    files = {f"/jdk/{LIBJVM}": stripped(image() / "jdk" / LIBJVM, usdt=True)}
    with (cgroup(f"docker-{ID}.scope") as docker, Host() as host,
          Jvm(pairs.named("ZGC-25"), "Idle", "secret", flags=["-XX:-UsePerfData"],
              wrapper=host.enter) as plain,
          Container(wrapper=host.enter + docker, start=["-jar", "/shop.jar"]) as shop,
          Container(wrapper=host.enter, start=["-jar", "/workshop.jar"], files=files) as lab):
        yield types.SimpleNamespace(
            lull=lambda *arguments, user=(): lull(*arguments, wrapper=[*host.enter, *user]),
            plain=pids_of(innermost(plain.pid))[1], shop=pids_of(shop.pid)[1],
            workshop=pids_of(lab.pid)[1], namespace=lab.namespace)


def listed(result):
    assert (result.returncode, result.stderr) == (0, "")
    return json.loads(result.stdout)["jvms"]


def test_ps(site):
    jvms = listed(site.lull("ps", "--format", "json"))
    keys = "pid inner_pid container uid user collector main clock problem".split()
    assert [[jvm[key] for key in keys] for jvm in jvms] == [
        [site.plain, site.plain, None, 0, "root", "ZGC", "Idle", "uprobe", None],
        [site.shop, 1, ID, UID, None, "G1", "/shop.jar", "uprobe", None],
        [site.workshop, 1, site.namespace, UID, None, "G1", "/workshop.jar", "usdt", None]]
    assert [jvm["heap"]["max_capacity"] >> 20 for jvm in jvms] == [256, 128, 128]
    assert all(20 << 20 < jvm["heap"]["used"] < 128 << 20 for jvm in jvms)

    heading, plain, shop, _ = site.lull("ps").stdout.splitlines()
    assert heading.split() == "PID Inside Container User JDK Collector Used Max Clock Main".split()
    assert re.fullmatch(rf" *{site.plain} +- +- +root +25\S+ +ZGC .* uprobe +Idle", plain)
    assert re.fullmatch(
        rf" *{site.shop} +1 +{ID[:12]} +{UID} +17\S+ +G1 +\S+ MiB +128\S* MiB +uprobe +/shop.jar",
        shop)
    assert [jvm["pid"] for jvm in listed(site.lull("ps", "shop", "--format=json"))] == [
        site.shop, site.workshop]


def test_ps_shows_a_user_what_they_cannot_read(site):
    plain, *own = listed(site.lull("ps", "--format", "json", user=USER_LULL))
    assert (plain["pid"], plain["version"], plain["clock"]) == (site.plain, None, None)
    assert "run as root" in plain["problem"]
    assert [jvm["clock"] for jvm in own] == ["poll", "poll"]
    assert plain["problem"] in site.lull("ps", user=USER_LULL).stderr


@pytest.mark.parametrize("arguments, chosen", [
    ("Idle", "plain"),
    ("work", "workshop"),
    ("shop.jar", "shop"),  # a whole name beats part of a longer one
    (f"--container {ID[:6]}", "shop"),
    (f"--container containerd://{ID}", "shop"),
    ("--container {namespace} shop", "workshop"),
    ("--container {namespace} 1", "workshop"),
], ids=lambda value: value.replace(ID[:6], "ID").replace(ID[6:], ""))
def test_choosing(site, arguments, chosen):
    result = site.lull("capture", *arguments.format(**vars(site)).split(), "--format", "json")
    assert result.returncode == 0, result.stderr
    assert json.loads(result.stdout)["jvm"]["pid"] == getattr(site, chosen)


@pytest.mark.parametrize("arguments, status, words", [
    ("capture", 2, "3 JVMs match: {plain} (Idle), {shop} (/shop.jar), {workshop} (/workshop.jar);"),
    ("events shop", 2, "2 JVMs match"),
    ("capture secret", 1, "no JVM matches 'secret';"),
    ("capture --container 3f Idle", 1, "no JVM matches 'Idle' in container 3f;"),
    ("doctor --container ffff", 1, "no JVM matches in container ffff;"),
])
def test_no_guessing(site, arguments, status, words):
    result = site.lull(*arguments.split())
    [line] = result.stderr.splitlines()
    assert result.returncode == status and words.format(**vars(site)) in line


def test_the_only_jvm_needs_no_name():
    with Host() as host:
        assert listed(lull("ps", "--format=json", wrapper=host.enter)) == []
        result = lull("capture", wrapper=host.enter)
        assert result.returncode == 1 and "no JVM is in sight" in result.stderr
        assert findings(lull("doctor", wrapper=host.enter))["JVM"].startswith("no no JVM is in")
        with Container(wrapper=host.enter):
            assert lull("capture", wrapper=host.enter).stdout.startswith("Idle (pid")
            # Another VM is listed with its problem. A user's own JVM is still their only one.
            other = f"LD_PRELOAD={library('other_jvm', 'libjvm.so')}"
            with Child(*host.enter, "env", other, "cat") as cat:
                cat.ask("running")
                _, row = listed(lull("ps", "--format=json", wrapper=host.enter))
                assert "not a HotSpot JVM" in row["problem"]
                assert lull("capture", wrapper=host.enter).returncode == 2
                assert lull("capture", wrapper=host.enter + USER_LULL).returncode == 0


def findings(result, status=0):
    assert result.returncode == status, result.stderr
    return {line[4:16].strip(): f"{line[:2]} {line[17:]}" for line in result.stdout.splitlines()}


def test_doctor(site):
    def verdicts(found):
        return [found[topic][:2] for topic in
                ("BPF", "symbols", "uprobe clock", "usdt clock", "poll clock")]

    found = findings(site.lull("doctor", "shop.jar"))
    assert verdicts(found) == ["ok"] * 5
    assert found["JVM"].endswith(f"G1, container {ID}") and "UseCompressedOops=1" in found["flags"]

    found = findings(site.lull("doctor", site.workshop))
    assert verdicts(found) == ["ok", "no", "no", "ok", "ok"]
    assert "install the JDK's debug symbols" in found["uprobe clock"]

    found = findings(site.lull("doctor", site.shop, user=USER_LULL))
    assert verdicts(found) == ["no", "ok", "no", "no", "ok"]
    assert "run as root" in found["BPF"] and "CAP_SYS_PTRACE" in found["reading"]

    result = site.lull("doctor", site.plain, user=USER_LULL)
    assert "JVM" not in findings(result, 1) and "run as root" in result.stderr
