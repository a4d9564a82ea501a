"""What a user installs works away from the checkout: the package, and a build of a clone."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pairs
import pytest
from containers import assert_idle
from harness import LULL, PATIENCE_S, ROOT, Child, Jvm

BUILD_S = 600  # only ever ends a test that has failed
# The folders that dpkg changes, each under an overlay that goes with the namespace.
SANDBOX = """
mount -t tmpfs tmpfs "$0"
for folder in usr var etc; do
    mkdir "$0/$folder" "$0/$folder.work"
    mount -t overlay overlay -o "lowerdir=/$folder,upperdir=$0/$folder,workdir=$0/$folder.work" \
        /$folder
done
mount -t tmpfs tmpfs /run
rm -f /etc/dpkg/dpkg.cfg.d/*  # a slim image's would leave out the man page
exec cat
"""
# Types a line into zsh, and prints what its completion offers.
ZSH = """
zmodload zsh/zpty
zpty shell zsh -f
zpty -w shell 'bindkey -e; autoload compinit; compinit -u -D; unsetopt auto_list'
zpty -w shell 'compadd() { local -a all; if (( ${@[(I)-[ADO]]} )); then builtin compadd "$@"; \
else builtin compadd -O all "$@"; print -l "" "<"${^all}">"; builtin compadd "$@"; fi }'
zpty -w shell "$1"$'\\t\\C-A\\C-Kecho the\\\\ end'
zpty -r shell output '*the end*'
print -r -- $output
"""


def run(*command, cwd="/", timeout=PATIENCE_S):
    # The make that runs the tests must not hand its settings to those that they run.
    plain = {name: value for name, value in os.environ.items()
             if not name.startswith(("MAKE", "MFLAGS", "LULL"))}
    result = subprocess.run(list(map(str, command)), cwd=cwd, env=plain, capture_output=True,
                            text=True, timeout=timeout)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def make(folder, *arguments):
    run("make", f"-j{os.cpu_count()}", "CFLAGS=-O0", *arguments, cwd=folder, timeout=BUILD_S)


def assert_captures(*program):
    with Jvm(pairs.ANY, "Idle") as jvm:
        document = json.loads(run(*program, "capture", jvm.pid, "--format", "json"))
        page = run(*program, "capture", jvm.pid, "--live", "--format", "html")
    assert_idle(document)
    assert document["quality"]["clock"] == "uprobe"
    assert "Idle$Wide" in page and "<script" in page


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """What a clone of the last commit installs and packages. The clone is gone by then."""
    folder = tmp_path_factory.mktemp("release")
    clone = folder / "clone"
    run("git", "-c", "safe.directory=*", "clone", "--quiet", ROOT, clone)
    make(clone, "install", "deb", "image", f"DESTDIR={folder}/staged root", "PREFIX=/opt/lull")
    assert run("git", "status", "--short", cwd=clone) == ""
    shutil.copytree(folder / "staged root", folder / "uninstalled")
    make(clone, "uninstall", f"DESTDIR={folder}/uninstalled", "PREFIX=/opt/lull")
    [package] = clone.glob("build/*.deb")
    shutil.move(package, folder)
    shutil.move(clone / "build/lull-image.tar", folder)
    shutil.rmtree(clone)
    return folder


def files_in(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file())


def test_a_clone_installs(built):
    prefix = built / "staged root/opt/lull"
    assert files_in(built / "staged root") == [f"opt/lull/{file}" for file in (
        "bin/lull", "lib/systemd/system/lull-watch.service",
        "share/bash-completion/completions/lull", "share/man/man1/lull.1",
        "share/zsh/site-functions/_lull")]
    assert "\nExecStart=/opt/lull/bin/lull watch" in \
        (prefix / "lib/systemd/system/lull-watch.service").read_text()
    assert files_in(built / "uninstalled") == []
    assert_captures(prefix / "bin/lull")


@pytest.fixture
def installed(built, tmp_path):
    """A wrapper whose command runs where the package is installed."""
    with Child("unshare", "--mount", "sh", "-ec", SANDBOX, tmp_path) as system:
        system.ask("running")
        enter = ["nsenter", f"--target={system.pid}", "--mount", "env",
                 "PATH=/usr/sbin:/usr/bin"]
        run(*enter, "dpkg", "--no-triggers", "--install", *built.glob("*.deb"))
        yield enter


def test_the_package_installs_and_goes(installed):
    version = run(*installed, "dpkg-query", "--show", "--showformat=${Version}", "lull")
    assert run(*installed, "lull", "--version") == f"lull {version}\n"
    assert_captures(*installed, "lull")
    listed = run(*installed, "dpkg", "--listfiles", "lull").split()
    own = [path for path in listed if "lull" in path]
    assert "/usr/lib/systemd/system/lull-watch.service" in own
    run(*installed, "ls", *own)
    run(*installed, "dpkg", "--no-triggers", "--remove", "lull")
    run(*installed, "sh", "-c", 'for path; do ! ls "$path" || exit; done', "sh", *own)


def test_the_static_binary_needs_no_other_file(built, tmp_path):
    run("dpkg-deb", "--extract", *built.glob("*.deb"), tmp_path)
    root = tmp_path / "usr/bin"
    (root / "proc").mkdir()
    assert_captures("unshare", "--mount", f"--root={root}", "--mount-proc", "/lull")


def options_by_command():
    table = run(LULL, "--help").partition("Commands:\n")[2].partition("\n\n")[0]
    return {name: set(re.findall(r"^  (?:-\w,|   ) (--[\w-]+)", run(LULL, name, "--help"), re.M))
            for name in re.findall(r"^  (\w+)", table, re.M)}


def test_the_man_page_has_every_option(installed):
    path = Path("/usr/share/man/man1/lull.1.gz")
    assert run(*installed, "mandoc", "-Tlint", "-Werror", path) == ""
    page = re.sub(".\b", "", run(*installed, "mandoc", "-Tascii", "-Owidth=999", path))
    sections = dict(re.findall(r"^   lull (\w+) (.*?)Examples:", page, re.M | re.S))
    assert {name: set(re.findall(r"^ {7}(?:-\w, )?(--[\w-]+)", text, re.M))
            for name, text in sections.items()} == options_by_command()
    assert r"--focus '^com\.example\.'" in page


def bash_offers(installed, line):
    script = """. /usr/share/bash-completion/completions/lull
        COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
        _lull lull "${COMP_WORDS[-1]#=}" "${COMP_WORDS[-2]}"
        printf '%s\\n' "${COMPREPLY[@]}" """
    return set(run(*installed, "bash", "-c", script, "bash",
                   *line.replace("=", " = ").split(" ")).split())


def zsh_offers(installed, line):
    return set(re.findall(r"^<(.+)>$", run(*installed, "zsh", "-fc", ZSH, "zsh", line), re.M))


@pytest.mark.parametrize("offers", [bash_offers, zsh_offers], ids=["bash", "zsh"])
def test_completion(installed, offers):
    commands = options_by_command()
    assert offers(installed, "lull ") - {"--help", "--version"} == set(commands)
    for name, options in commands.items():
        assert offers(installed, f"lull {name} --") == options
    assert offers(installed, "lull capture --live --clock ") == {"auto", "uprobe", "usdt", "poll"}
    assert offers(installed, "lull report --by=p") == {"package", "path"}
    assert offers(installed, "lull ps --format ") == {"text", "json"}
    assert any(word.endswith("passwd") for word in offers(installed, "lull report /etc/passw"))


def test_the_image_captures_a_jvm(built, tmp_path):
    run("skopeo", "--insecure-policy", "copy", f"oci-archive:{built}/lull-image.tar",
        f"oci:{tmp_path}/layout:lull")
    run("umoci", "unpack", "--image", f"{tmp_path}/layout:lull", tmp_path / "bundle")
    process = json.loads((tmp_path / "bundle/config.json").read_text())["process"]
    assert "PATH=/usr/bin" in process["env"]
    # As a runtime does for a pod with hostPID.
    enter = 'mkdir -p "$0/proc" "$0/sys" && mount --rbind /proc "$0/proc" && ' \
        'mount --rbind /sys "$0/sys" && exec /usr/sbin/chroot "$0" "$@"'
    assert_captures("unshare", "--mount", "sh", "-c", enter, tmp_path / "bundle/rootfs",
                    *process["args"])
