"""Containers made with unshare, and the libraries that real deployments have in them."""

import atexit
import functools
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import pairs
import pytest
from harness import Jvm, Child, class_path, counts, jdk_home

DEBIAN_JDK = Path("/usr/lib/jvm/java-17-openjdk-amd64")  # has USDT notes and a build id
LIBJVM = "lib/server/libjvm.so"
UID = 54321  # has no name
AS_USER = ["setpriv", f"--reuid={UID}", f"--regid={UID}", "--clear-groups", "--pdeathsig", "KILL"]
# A wrapper for lull. It opens the program first, since the user may not be able to reach it.
USER_LULL = ["sh", "-c", f'exec {" ".join(AS_USER)} /proc/self/fd/9 "$@" 9<"$0"']
NEW_PIDS = ["unshare", "--pid", "--fork", "--kill-child", "--mount-proc"]

# Arguments: an empty folder, the overlay's options, where the JDK is to be, and a command.
ENTER = """
mount -t overlay overlay -o "$2" "$1"
cd "$1"
for folder in usr/bin usr/lib64 usr/lib/x86_64-linux-gnu; do mount --bind /$folder $folder; done
mount --bind jdk ".$3"
mount -t proc proc proc
PATH=$PATH:/usr/sbin pivot_root . old
umount --no-mtab --lazy /old
shift 3
exec "$@"
"""


def lasting_folder():
    folder = tempfile.TemporaryDirectory(prefix="lull-image-")
    atexit.register(folder.cleanup)
    return Path(folder.name)


def debian_jdk():
    if not (DEBIAN_JDK / "jmods").exists():
        pytest.skip("Debian's openjdk-17-jdk-headless is not installed")
    return DEBIAN_JDK


def libjvm_of(release):
    [path] = {path.resolve() for path in jdk_home(release).glob("**/server/libjvm.so")}
    return path


@functools.cache
def objcopy(library, *options):
    copy = lasting_folder() / "libjvm.so"
    subprocess.run(["objcopy", *options, library, copy], check=True)
    return copy


def stripped(library, *options, usdt=False):
    return objcopy(library, "--strip-all", *options,
                   *([] if usdt else ["--remove-section=.note.stapsdt"]))


def mounted(source, target):
    """A wrapper whose command sees the file `source` in place of `target`."""
    return ["unshare", "--mount", "sh", "-c", 'mount --bind "$1" "$2" && shift 2 && exec "$@"',
            "sh", source, target]


def put(folder, files):
    """Copies each value of `files` to its key, an absolute path, below `folder`."""
    folder.mkdir(exist_ok=True)
    for path, source in files.items():
        (folder / path[1:]).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, folder / path[1:])
    return folder


@functools.cache
def image():
    """A root with a JDK of only java.base in /jdk, the fixtures, and two jars that run Idle."""
    root = lasting_folder()
    subprocess.run([debian_jdk() / "bin/jlink", "-J-XX:TieredStopAtLevel=1", "--add-modules",
                    "java.base", "--output", root / "jdk"], check=True)
    put(root, {f"/app/{file.name}": file for file in class_path("Idle").glob("*.class")})
    subprocess.run([DEBIAN_JDK / "bin/jar", "-cfe", root / "shop.jar", "Idle", "-C", root / "app",
                    "."], check=True)
    shutil.copy(root / "shop.jar", root / "workshop.jar")
    for folder in "old", "proc", "usr/bin", "usr/lib64", "usr/lib/x86_64-linux-gnu":
        (root / folder).mkdir(parents=True)
    for link in "lib", "lib64":
        (root / link).symlink_to(f"usr/{link}")
    return root


def innermost(pid):
    """The process at the end of a chain of wrappers that fork."""
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return innermost(int(children[0])) if children else pid


def pids_of(pid):
    """Its pid in the test's PID namespace, and then in each one below."""
    status = Path(f"/proc/{pid}/status").read_text()
    return [int(word) for word in re.search(r"^NSpid:(.*)", status, re.M)[1].split()]


class Container(Child):
    """Debian's JDK as pid 1 of a container: as UID, on a read-only root, closed to attaching.

    `files` are laid over the image, as by put(). `home` is where it has its JDK.
    """

    def __init__(self, pair=pairs.ANY, *, files={}, home="/jdk", writable=False, wrapper=(),
                 start=("-cp", "/app", "Idle")):
        self.pair = pair
        self._folder = tempfile.TemporaryDirectory(prefix="lull-container-")
        layer, root, upper, work = (put(Path(self._folder.name) / name, {})
                                    for name in ("layer", "root", "upper", "work"))
        (put(layer, files) / home[1:]).mkdir(parents=True, exist_ok=True)
        options = f"lowerdir={layer}:{image()}" + writable * f",upperdir={upper},workdir={work}"
        super().__init__(
            *wrapper, *NEW_PIDS, "sh", "-ec", ENTER, "sh", root, options, home, *AS_USER,
            f"{home}/bin/java", *pair.flags, "-Xms128m", "-Xmx128m", "-XX:TieredStopAtLevel=1",
            "-XX:+DisableAttachMechanism", "-XX:-UsePerfData", *start)
        assert self.read_line() == "ready"
        self.pid = innermost(self.pid)
        self.root = Path(f"/proc/{self.pid}/root")
        self.namespace = str(os.stat(f"/proc/{self.pid}/ns/pid").st_ino)

    def __exit__(self, *_):
        super().__exit__()
        self._folder.cleanup()


class Host(Child):
    """A PID namespace in which lull sees only what the test starts there, through `enter`."""

    def __init__(self):
        # A shell as pid 1 reaps the orphans, which would keep their own namespaces alive.
        super().__init__(*NEW_PIDS, "sh", "-c", "cat; :")
        self.ask("running")
        self.enter = ["nsenter", f"--target={innermost(self.pid)}", "--pid", "--mount", "--wd=.",
                      "setpriv", "--pdeathsig", "KILL"]


def assert_idle(document):
    """The capture has what the Idle fixture holds when it starts."""
    counted = counts(document)
    assert [counted[f"Idle${name}"].instances for name in ("Empty", "Small", "Derived", "Wide")] \
        == [40_000, 30_000, 20_000, 10_000]


def with_library(pair, library, *arguments, **options):
    return Jvm(pair, *arguments, wrapper=mounted(library, libjvm_of(pair.jdk)), **options)
