"""Runs `lull watch`, and reads its log, its store and its pages."""

import gzip
import http.client
import json
import re
import signal
import subprocess
from pathlib import Path

from harness import LULL, PATIENCE_S, Child, Jvm, lull, wait_until

QUICK = ["-XX:TieredStopAtLevel=1"]
ONLY_TRIGGERS = ["--interval", "1h"]  # after a first census


def growing(pair, heap="128m", flags=(), **options):
    return Jvm(pair, "Growing", heap=heap, flags=[*QUICK, *flags], **options)


def fetch(address, path, method="GET", headers={}):
    connection = http.client.HTTPConnection(*address, timeout=PATIENCE_S)
    try:
        connection.request(method, path, headers=headers)
        response = connection.getresponse()
        response.body = response.read()
        return response
    finally:
        connection.close()


def children(pid):
    return [int(word) for word in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def status_of(pid):
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return {key: value.strip() for key, _, value in (line.partition(":") for line in lines)}


def load(capture):
    return json.loads(gzip.decompress(capture.read_bytes()))


class Watch(Child):
    """`lull watch`, serving by the time that this returns. Name a pid, or run it in a Host."""

    def __init__(self, store, *arguments, wrapper=()):
        self.store = store
        super().__init__(*wrapper, LULL, "watch", "--dir", store, "--listen", "127.0.0.1:0",
                         *arguments, stderr=subprocess.STDOUT)
        self.lines, self._unread = [], iter(self.read_line, None)
        port, self.token = self.wait_for(
            r"serving http://127.0.0.1:(\d+)/(?:\?token=(\w{32}))?$").groups()
        self.address = ("127.0.0.1", int(port))
        self.url = "http://%s:%d" % self.address

    def __exit__(self, *error):
        self.kill()
        print(self.whole_log())  # pytest shows it if the test fails
        super().__exit__()

    def whole_log(self):
        self.lines += self._unread
        return "\n".join(self.lines)

    def wait_for(self, pattern):
        """The first match in the log, which may be in a line that was read before."""
        for line in self.lines:
            if found := re.search(pattern, line):
                return found
        for line in self._unread:
            self.lines.append(line)
            if found := re.search(pattern, line):
                return found
        raise AssertionError(f"lull ended without {pattern!r}: {self.lines}")

    def finish(self, stop=True):
        """Returns the whole log of a run that must end well."""
        if stop:
            self.process.send_signal(signal.SIGTERM)
        assert self.process.wait(PATIENCE_S) == 0
        return self.whole_log()

    def get(self, path):
        response = fetch(self.address, path, headers={"Authorization": f"Bearer {self.token}"})
        assert response.status == 200, response.body
        return response.body

    def samples(self, name, /, **labels):
        """Those of the metric lull_NAME that have these labels, each as (labels, value)."""
        found = []
        for text, value in re.findall(rf"^lull_{name}(\{{.*\}})? (\S+)$",
                                      self.get("/metrics").decode(), re.M):
            own = {key: re.sub(r"\\(.)", r"\1", raw)
                   for key, raw in re.findall(r'(\w+)="((?:[^"\\]|\\.)*)"', text)}
            if all(own.get(key) == str(wanted) for key, wanted in labels.items()):
                found.append((own, float(value)))
        return found

    def metric(self, name, /, **labels):
        return sum(value for _, value in self.samples(name, **labels))

    def reach(self, least, name, /, **labels):
        wait_until(lambda: self.metric(name, **labels) >= least, f"lull_{name} {labels}", 0.05)

    def captures(self):
        return sorted(self.store.glob("*/*/*.lull"), key=lambda path: path.name)

    def runs(self):
        return runs_in(self.store)


def runs_in(store):
    result = lull("report", store, "--format", "json")
    assert (result.returncode, result.stderr) == (0, "")
    return json.loads(result.stdout)["runs"]
