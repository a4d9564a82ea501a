"""Runs any command of lull on the Stormy fixture, and judges how it ended.

`make stress` sets LULL_STRESS. Without it the tests run a short slice.
"""

import contextlib
import gzip
import json
import os
import re
import signal
import struct
import subprocess
import tempfile
from pathlib import Path

import pairs
from estimates import assert_near
from harness import LULL, PATIENCE_S, Jvm, attached_programs, counts, seeded, wait_until

FULL = bool(os.environ.get("LULL_STRESS"))
KNOWN = "Moving$Known"
CHUNKS = 200  # about 10 MB
# The known objects never die, so even an approximate result has them all. It may count some twice.
MOST_COUNTED_TWICE = 0.05
COMMANDS = {
    "capture": ["capture", "-o", "out.lull"],
    "live": ["capture", "--live", "-o", "out.lull"],
    "sample": ["capture", "--sample", "20", "-o", "out.lull"],
    "events": ["events", "-o", "out.jsonl"],
    "dump": ["dump", "--spool", ".", "-o", "out.hprof"],
    "watch": ["watch", "--interval", "50ms", "--dir", "store", "--listen", "off"],
}
LIMITS = {"events": ("--duration", "300ms"), "watch": ("--duration", "2s")}


def on(short, *more):
    """Runs a test on the pairs in `short`; `make stress` adds the others."""
    return pairs.on([pairs.named(name) for name in " ".join([short, *more * FULL]).split()])


def stormy(pair, flags=(), **options):
    jvm = Jvm(pair, "Stormy", flags=["-XX:TieredStopAtLevel=1", *flags], **options)
    jvm.known = int(jvm.ask(f"add {CHUNKS}"))
    return jvm


def assert_mostly_exact(tally):
    """Bounds the share of complete results that are marked. A short run has only a few."""
    complete = tally["approximate"] + tally["right"]
    assert tally["approximate"] <= max(1, complete / 4), tally


def known_in_dump(dump):
    """Checks that the records end with the file, and counts the instances of KNOWN."""
    at, names, classes, instances = dump.index(b"\0") + 13, {}, {}, 0
    while at < len(dump):
        tag, _, size = struct.unpack_from(">BII", dump, at)
        body, at = dump[at + 9:at + 9 + size], at + 9 + size
        if tag == 0x01:
            names[body[:8]] = body[8:]
        elif tag == 0x02:
            classes[names[body[16:24]]] = body[4:12]
        elif tag == 0x1c and KNOWN.encode() in classes:
            instances += body.count(classes[KNOWN.encode()] + struct.pack(">I", 4))
    assert (tag, at) == (0x2c, len(dump))
    return instances


class Run:
    """A command under way, in a folder of its own."""

    def __init__(self, jvm, command, clock="uprobe", wrapper=(), time=None):
        self.jvm, self.command = jvm, command
        self._folder = tempfile.TemporaryDirectory(prefix="lull-run-")
        self.folder = Path(self._folder.name)
        clock = "uprobe" if command == "events" else clock
        option, usual = LIMITS.get(command, ("--timeout", "2s"))
        self.process = subprocess.Popen(
            ["setpriv", "--pdeathsig", "KILL", *wrapper, LULL, *COMMANDS[command], str(jvm.pid),
             "--clock", clock, option, time or usual],
            cwd=self.folder, stderr=subprocess.PIPE, text=True, env=seeded())

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.__exit__(None, None, None)
        self._folder.cleanup()

    def family(self):
        """Its pid, and those of its children."""
        pid = self.process.pid
        return [pid, *map(int, Path(f"/proc/{pid}/task/{pid}/children").read_text().split())]

    def has_ended(self):
        return os.waitid(os.P_PID, self.process.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT)

    def programs(self):
        return set().union(*map(attached_programs, self.family()))

    def _stopped(self):
        """Those of the family that hinder.c has stopped."""
        def is_stopped(pid):
            try:
                return "\nState:\tT" in Path(f"/proc/{pid}/status").read_text()
            except (FileNotFoundError, ProcessLookupError):
                return False
        return list(filter(is_stopped, self.family()))

    def _captures(self):
        return list(self.folder.glob("store/*/*/*.lull"))

    def _is_over(self):
        # Two censuses and a trace.
        if self.command == "watch" and len(self._captures()) >= 3:
            os.kill(self.process.pid, signal.SIGTERM)
        return self.has_ended()

    def stands_still(self):
        """Waits until it or a worker stops. False if it ends instead."""
        wait_until(lambda: self._stopped() or self._is_over(), "lull to stop or end", 0.005)
        return not self.has_ended()

    def finish(self):
        """Each of watch's workers may stop once."""
        if self.process.returncode is not None:
            return self.process.returncode
        while self.stands_still():
            for pid in self._stopped():
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGCONT)
        self.errors = self.process.communicate(timeout=PATIENCE_S)[1]
        return self.process.returncode

    def verdicts(self, causes="(?!)"):
        """Waits for the end. Each result is "right", "approximate" or
        "incomplete", and an "error" must name one of the `causes`. Anything else fails the test."""
        status, left = self.finish(), list(self.folder.iterdir())
        try:
            if status == 1:
                assert re.fullmatch(f"lull: .*({causes}).*; .*\n", self.errors)
                assert [path.name for path in left] in ([], ["store"]) and not self._captures()
                return ["error"]
            assert status in (0, 3)
            if self.command == "watch":
                assert status == 0
                for failure in re.findall(r".*failed.*", self.errors):
                    assert re.search(causes, failure)
                return list(map(self._judge_capture, self._captures())) or ["no capture"]
            judge = {"events": self._judge_events, "dump": self._judge_dump}
            [file] = left
            verdict = judge.get(self.command, self._judge_capture)(file)
            assert (verdict == "incomplete") == (status == 3)
            return [verdict]
        except AssertionError as error:
            raise AssertionError(f"{self.command} on {self.jvm.pair} ended with {status}: "
                                 f"{self.errors}") from error

    def _judge_count(self, found, complete, approximate):
        known, pair = self.jvm.known, self.jvm.pair
        most = known + (pair.collector == "ZGC" and not pair.generational) * (known // 10_000)
        most += approximate * int(known * MOST_COUNTED_TWICE)
        assert (known if complete else 0) <= found <= most, (found, known)
        return "incomplete" if not complete else "approximate" if approximate else "right"

    def _judge_capture(self, file):
        document = json.loads(gzip.decompress(file.read_bytes()))
        self.quality = quality = document["quality"]
        exact = quality["complete"] and not quality["approximate"]
        assert exact or quality["notes"], quality
        if quality["scope"] != "sampled":
            found = counts(document).get(KNOWN, [0])[0]
            return self._judge_count(found, quality["complete"], quality["approximate"])
        if quality["complete"]:
            assert_near(document, KNOWN, self.jvm.known, "instances")
        return "right" if exact else "approximate" if quality["complete"] else "incomplete"

    def _judge_dump(self, file):
        return self._judge_count(known_in_dump(file.read_bytes()), "INCOMPLETE" not in self.errors,
                                 "the dump is approximate" in self.errors)

    def _judge_events(self, file):
        header, *self.events, self.summary = map(json.loads, file.read_text().splitlines())
        assert (header["event"], self.summary["event"]) == ("header", "summary")
        assert self.summary["events"] == len(self.events)
        if self.summary["events_lost"]:
            return "incomplete"
        for name in {event.get("name") for event in self.events} - {None}:
            own = [event["event"] for event in self.events if event.get("name") == name]
            # Probes that are set or removed one by one see only one end of a collection.
            assert not re.search(r"end gc_begin gc_begin.*end|begin gc_end gc_end", " ".join(own))
        return "right"
