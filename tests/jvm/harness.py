"""Starts Java fixtures and lull, and talks to them."""

import atexit
import collections
import contextlib
import functools
import itertools
import json
import os
import queue
import random
import re
import signal
import subprocess
import tempfile
import threading
import time
from pathlib import Path

import gclog
import jdks
import pytest

ROOT = Path(__file__).resolve().parents[2]
FIXTURES = ROOT / "tests" / "jvm" / "fixtures"
LULL = Path(os.environ.get("LULL", ROOT / "build" / "lull")).absolute()
PATIENCE_S = int(os.environ.get("LULL_PATIENCE_S", 90))  # only ever ends a test that has failed

SEED = os.environ.get("LULL_TEST_SEED", "1")

Count = collections.namedtuple("Count", "instances bytes")


def dice(*purpose):
    """Random numbers that depend only on SEED, the running test and `purpose`."""
    return random.Random(repr((SEED, os.environ.get("PYTEST_CURRENT_TEST"), purpose)))


@functools.cache
def _runs_of(test):
    return itertools.count()


def seeded(environment=None):
    """The environment for one run of lull, whose sample then depends only on SEED and the test."""
    run = next(_runs_of(os.environ.get("PYTEST_CURRENT_TEST")))
    return {**(environment or os.environ), "LULL_SEED": str(dice("lull", run).getrandbits(32))}


def wait_until(condition, what, interval_s=0.002):
    """Returns the first true result of `condition`."""
    deadline = time.monotonic() + PATIENCE_S
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(interval_s)
    return result


def attached_programs(pid):
    """The ids of the BPF programs that a process has attached."""
    found, gone = set(), (FileNotFoundError, ProcessLookupError)
    with contextlib.suppress(*gone):
        for file in Path(f"/proc/{pid}/fdinfo").iterdir():
            with contextlib.suppress(*gone):
                found.update(re.findall(r"link_type:.*?prog_id:\s*(\d+)", file.read_text(), re.S))
    return found


class Child:
    """A process that is spoken to in lines. It dies with its `with` block, or with pytest."""

    def __init__(self, *command, env=None, **options):
        self.process = subprocess.Popen(
            ["setpriv", "--pdeathsig", "KILL", *map(str, command)],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8", env=seeded(env),
            **options)
        self.pid = self.process.pid
        self._lines = queue.SimpleQueue()
        self._reader = threading.Thread(target=self._read_all, daemon=True)
        self._reader.start()

    def _read_all(self):
        for line in self.process.stdout:
            self._lines.put(line.rstrip("\n"))
        self._lines.put(None)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()
        self._reader.join()
        self.process.__exit__(None, None, None)

    def read_line(self):
        """The next line of output, or None at its end."""
        return self._lines.get(timeout=PATIENCE_S)

    def tell(self, line):
        print(line, file=self.process.stdin, flush=True)

    def ask(self, line):
        self.tell(line)
        answer = self.read_line()
        assert answer is not None, f"exited with {self.process.wait()} instead of answering {line}"
        return answer

    def threads(self, file):
        """The text of /proc/PID/task/*/FILE, for the threads that live long enough to be read."""
        texts = []
        for task in Path(f"/proc/{self.pid}/task").iterdir():
            try:
                texts.append((task / file).read_text().rstrip("\n"))
            except (FileNotFoundError, ProcessLookupError):
                pass
        return texts

    def stop(self):
        """Returns once every thread stands still."""
        self.process.send_signal(signal.SIGSTOP)
        self.wait_for_stop()

    def wait_for_stop(self):
        state = os.waitid(os.P_PID, self.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
        assert state.si_code == os.CLD_STOPPED, (
            "exited before it could be stopped", self.process.stderr and self.process.stderr.read())

    def resume(self):
        self.process.send_signal(signal.SIGCONT)

    def kill(self):
        self.process.kill()
        self.process.wait()


def jdk_home(release):
    if release not in jdks.find():
        pytest.skip(f"JDK {release} is not installed")
    return jdks.find()[release]


@functools.cache
def _scratch():
    folder = tempfile.TemporaryDirectory(prefix="lull-fixtures-")
    atexit.register(folder.cleanup)
    return Path(folder.name)


def javac(release, sources, classes, jars=()):
    """Compiles with the oldest JDK that can, so as to catch newer APIs."""
    home = jdk_home(min((r for r in jdks.find() if r >= release), default=release))
    # Debian's jars name optional ones that are not installed, and annotations from those.
    lint = "-Xlint:all,-options" + ",-path,-classfile" * bool(jars)
    subprocess.run([home / "bin/javac", "-J-XX:TieredStopAtLevel=1", "-source", str(release),
                    "-target", str(release), lint, "-Werror", "-cp",
                    ":".join(map(str, [classes, *jars])), "-d", classes, *sources], check=True)


@functools.cache
def _compile(release):
    """Compiles fixtures/javaRELEASE."""
    if compiled := os.environ.get("LULL_CLASSES"):  # by tools/kernel/boot.sh, outside the emulator
        return Path(compiled)
    javac(release, FIXTURES.glob(f"java{release}/*.java"), _scratch())
    return _scratch()


@functools.cache
def library(source, name):
    """Builds fixtures/c/SOURCE.c as a shared library."""
    path = _scratch() / name
    subprocess.run(["cc", "-D_GNU_SOURCE", "-O2", "-Wall", "-Wextra", "-Werror", "-shared", "-fPIC",
                    "-o", path, FIXTURES / "c" / f"{source}.c"], check=True)
    return path


@functools.cache
def class_path(main, *jars):
    """The folder with the compiled fixture `main`, and those for Java 8 that it may use.

    A fixture in fixtures/libraries is compiled by itself, against the jars.
    """
    [source] = FIXTURES.glob(f"*/{main}.java")
    classes = _compile(8)
    if source.parent.name == "libraries":
        javac(8, [source], classes, jars)
        return classes
    return _compile(int(source.parent.name.removeprefix("java")))


class Jvm(Child):
    """The fixture `main`, running on a pair. See fixtures/java8/Fixture.java for the protocol.

    `log` selects what goes to log(), in the terms of -Xlog; JDK 8 logs its collections whatever
    it says. `wrapper` is a command that executes java.
    """

    def __init__(self, pair, main, *arguments, heap="256m", flags=(), log="gc", wrapper=(),
                 jars=(), ready=True):
        self.pair = pair
        self.home = jdk_home(pair.jdk)
        classes = ":".join(map(str, [class_path(main, *jars), *jars]))
        self._folder = tempfile.TemporaryDirectory(prefix="lull-jvm-")
        self._log = Path(self._folder.name) / "jvm.log"
        logging = ([f"-Xloggc:{self._log}"] if pair.jdk == 8 else
                   ["-Xlog:disable", f"-Xlog:{log}:file={self._log}:timenanos,tags:filecount=0"])
        super().__init__(
            *wrapper, self.home / "bin/java", "-XX:+UnlockExperimentalVMOptions",
            "-XX:+UnlockDiagnosticVMOptions", "-XX:+DisplayVMOutputToStderr", *pair.flags,
            f"-Xmx{heap}", *logging, *flags, "-cp", classes, main, *arguments,
            cwd=self._folder.name)
        if ready:
            try:
                assert self.read_line() == "ready"
            except BaseException:
                self.__exit__()
                raise

    def __exit__(self, *_):
        super().__exit__()
        self._folder.cleanup()
        # A JVM that is killed leaves these behind.
        for file in [*Path("/tmp").glob(f"hsperfdata_*/{self.pid}"),
                     Path(f"/tmp/.java_pid{self.pid}")]:
            file.unlink(missing_ok=True)

    def log(self):
        return self._log.read_text()

    def collections(self):
        return gclog.parse(self.log())

    def jcmd(self, *command):
        return subprocess.run(
            [self.home / "bin/jcmd", "-J-XX:TieredStopAtLevel=1", str(self.pid), *command],
            stdout=subprocess.PIPE, text=True, check=True, timeout=PATIENCE_S).stdout

    def histogram(self, *options):
        """jcmd's Count of each class name. Without "-all" most collectors collect first."""
        rows = re.findall(r"^ *\d+: +(\d+) +(\d+) +(\S+)",
                          self.jcmd("GC.class_histogram", *options), re.MULTILINE)
        assert rows, "jcmd printed no histogram"
        return _by_name((name, int(instances), int(size)) for instances, size, name in rows)

    def live_bytes(self):
        """The total of jcmd's histogram, which collects first."""
        return sum(count.bytes for name, count in self.histogram().items() if "Filler" not in name)


def _by_name(rows):
    counts = {}
    for name, instances, size in rows:
        before = counts.get(name, Count(0, 0))
        counts[name] = Count(before.instances + instances, before.bytes + size)
    return counts


def lull(*arguments, wrapper=(), env=None, **options):
    """Runs lull to its end, whatever its exit status."""
    return subprocess.run([*wrapper, LULL, *map(str, arguments)], capture_output=True,
                          encoding="utf-8", timeout=PATIENCE_S, env=seeded(env), **options)


def hindered(**settings):
    """A wrapper for lull that applies the settings of fixtures/c/hinder.c."""
    return ["env", f"LD_PRELOAD={library('hinder', 'hinder.so')}",
            *(f"HINDER_{name.upper()}={value}" for name, value in settings.items())]


def _exact(result):
    assert result.returncode in (0, 3), result.stderr
    document = json.loads(result.stdout)
    quality = document["quality"]
    assert quality["complete"] and not quality["approximate"], (quality["notes"], quality)
    assert quality["bytes_skipped"] == 0, quality
    assert result.returncode == 0, result.stderr
    return document


def capture(jvm, *options, wrapper=()):
    """The JSON document of a capture, which must be complete and exact."""
    return _exact(lull("capture", jvm.pid, "--format", "json", *options, wrapper=wrapper))


class HalfCapture(Child):
    """`lull capture`, standing still after it has copied `megabytes` from the JVM, or where
    other settings of fixtures/c/hinder.c say."""

    def __init__(self, jvm, *options, megabytes=0, **settings):
        super().__init__(*hindered(stop_at_bytes=int(megabytes * 2**20), **settings), LULL,
                         "capture", jvm.pid, "--format", "json", *options, stderr=subprocess.PIPE)
        self.wait_for_stop()

    def finish(self):
        """Lets it run to its end, whatever its exit status."""
        self.resume()
        output = "".join(line + "\n" for line in iter(self.read_line, None))
        return subprocess.CompletedProcess(
            self.process.args, self.process.wait(PATIENCE_S), output, self.process.stderr.read())

    def document(self):
        return _exact(self.finish())


def counts(document):
    """A capture's Count of each class name, to compare with Jvm.histogram()."""
    return _by_name((row["name"], row["instances"], row["bytes"]) for row in document["classes"])


class Events(Child):
    """`lull events`, with its probes attached by the time that this returns."""

    def __init__(self, jvm, *options):
        super().__init__(LULL, "events", jvm.pid, "--format", "json", *options)
        self.header = self.read()
        assert self.header["event"] == "header"

    def read(self):
        line = self.read_line()
        assert line is not None, f"lull events exited with {self.process.wait()}"
        return json.loads(line)

    def wait_for(self, name):
        while (event := self.read())["event"] != name:
            pass
        return event

    def finish(self):
        """Ends the trace as Ctrl-C does. Returns the events not yet read; none may be lost."""
        self.process.send_signal(signal.SIGINT)
        *events, summary = map(json.loads, iter(self.read_line, None))
        assert self.process.wait(PATIENCE_S) == 0
        assert summary["event"] == "summary" and summary["events_lost"] == 0, summary
        return events
