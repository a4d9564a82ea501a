"""What `lull watch` serves, to its real readers and to bad requests."""

import base64
import contextlib
import gzip
import html
import json
import os
import re
import select
import socket
import subprocess
import time
import urllib.parse
import zipfile
from datetime import datetime

import pairs
import pytest
from containers import lasting_folder
from harness import PATIENCE_S, ROOT, Child, Jvm, class_path, wait_until
from watching import ONLY_TRIGGERS, QUICK, Watch, children, fetch, growing, load

ODD_MAIN = '..<img\tsrc=x\tonerror="alert(1)">\\\x1b[2J\n{a="b"}.jar'
ODD_CLASSES = {'quote"back\\slash': 'quote"back\\slash', "<script>alert(1)": "<script>alert(1)",
               "two\nlines": "two\\u000alines"}


@pytest.fixture(scope="module")
def jvms():
    with zipfile.ZipFile(lasting_folder() / ODD_MAIN, "w") as jar:
        jar.writestr("META-INF/MANIFEST.MF",
                     f"Main-Class: Names\nClass-Path: {class_path('Names').as_uri()}/\n")
    flags = [*QUICK, "-XX:-BytecodeVerificationRemote", "-jar", jar.filename]
    with growing(pairs.ANY) as plain, Jvm(pairs.ANY, "Names", flags=flags) as odd:
        odd.main = jar.filename
        plain.ask("keep 20")
        for name in [*ODD_CLASSES] * 4:
            odd.ask("define " + base64.b64encode(name.encode()).decode())
        yield plain, odd


@pytest.fixture(scope="module")
def watch(jvms):
    """It has taken all the captures that it will: one of each JVM, and a trigger's of the first."""
    with Watch(lasting_folder(), *(jvm.pid for jvm in jvms), *ONLY_TRIGGERS) as started:
        started.reach(2, "captures_total")
        jvms[0].ask("overreach")
        started.reach(5, "captures_total")
        yield started


def test_promtool_passes_the_metrics_and_they_have_the_captures_figures(watch, jvms):
    response = fetch(watch.address, "/metrics")
    assert response.headers["Content-Type"].startswith("text/plain; version=0.0.4")
    result = subprocess.run(["promtool", "check", "metrics"], input=response.body,
                            capture_output=True)
    assert (result.returncode, result.stdout + result.stderr) == (0, b"")
    series = re.findall(rb"^(lull_.*) \S+$", response.body, re.M)
    assert len(series) == len(set(series))
    pid = jvms[0].pid
    for name in "class_bytes", "class_live_bytes":
        assert watch.metric(name, pid=pid, **{"class": "Growing$Leaked"}) == 20 << 20
        assert len(watch.samples(name, pid=pid)) == 20
    assert watch.metric("heap_max_bytes", pid=pid) == 128 << 20
    census = load(watch.captures()[-2])
    assert watch.metric("process_resident_bytes", pid=pid) == census["memory"]["rss"]
    assert watch.metric("watch_cpu_seconds_total") > 0


def test_a_real_prometheus_scrapes_it_with_the_settings_in_deploy(watch, jvms, tmp_path):
    settings = (ROOT / "deploy/prometheus.yml").read_text().replace("127.0.0.1:7455", watch.url[7:])
    (tmp_path / "settings.yml").write_text("global: {scrape_interval: 1s}\n" + settings)
    with Child("prometheus", f"--config.file={tmp_path}/settings.yml",
               f"--storage.tsdb.path={tmp_path}/data", "--web.listen-address=127.0.0.1:0",
               stderr=subprocess.STDOUT) as prometheus:
        port = next(int(found[1]) for line in iter(prometheus.read_line, None)
                    if (found := re.search(r'"Listening on" address=127.0.0.1:(\d+)', line)))

        def answer(query, rows):
            response = fetch(("127.0.0.1", port),
                             "/api/v1/query?query=" + urllib.parse.quote(query))
            result = json.loads(response.body)["data"]["result"] if response.status == 200 else []
            return len(result) == rows and result

        assert all(row["value"][1] == "1" for row in
                   wait_until(lambda: answer("up", 3), "three targets", 0.1))
        rows = answer('lull_class_bytes{class="Growing$Leaked"}', 2)
        assert {(row["metric"]["job"], row["metric"]["pid"], row["value"][1]) for row in rows} == \
            {(job, str(jvms[0].pid), str(20 << 20)) for job in ("lull", "lull-jvms")}
        assert answer(f'lull_class_instances{{class={json.dumps([*ODD_CLASSES][0])}}} == 4000', 2)


def test_go_tool_pprof_reads_the_url(watch, jvms, tmp_path):
    def top(path):
        return subprocess.run(
            ["go", "tool", "pprof", "-symbolize=none", "-top", "-unit=MB", watch.url + path],
            env={**os.environ, "PPROF_TMPDIR": str(tmp_path)}, check=True, capture_output=True,
            text=True, timeout=PATIENCE_S).stdout

    query = f"?pid={jvms[0].pid}"
    assert re.search(r"\n +20MB .* Growing\$Leaked\n", top("/debug/pprof/heap" + query))
    assert re.search(r" 20MB .* static Growing.leaked\n", top(f"/debug/pprof/heap{query}&live=1"))
    # It has paths, and not the retained tree.
    assert b"(shared)" not in gzip.decompress(watch.get(f"/debug/pprof/heap{query}&live=1"))
    assert re.search(r"\n +20MB .* Growing\$Leaked\n", top("/debug/pprof/allocs" + query))
    assert b"Leaked" not in gzip.decompress(watch.get(f"/debug/pprof/heap?pid={jvms[1].pid}"))


def test_a_profile_has_the_time_of_its_request(watch, jvms, tmp_path):
    """Parca adds up those that have one time."""
    for _ in range(2):
        before = time.time()
        (tmp_path / "heap.pb.gz").write_bytes(watch.get(f"/debug/pprof/heap?pid={jvms[0].pid}"))
        after = time.time()
        raw = subprocess.check_output(["go", "tool", "pprof", "-raw", tmp_path / "heap.pb.gz"],
                                      env={**os.environ, "TZ": "UTC"}, text=True)
        stamp = re.search(r"^Time: (\S+ [\d:]+)(\.\d+)?", raw, re.M)
        served = datetime.fromisoformat(stamp[1] + "+00:00").timestamp() + float(stamp[2] or 0)
        assert before <= served <= after
        assert f"captured: {load(watch.captures()[-2])['time']}" in raw


def test_names_from_the_jvm_stay_text(watch, jvms):
    shown = re.sub("[\0-\x1f]", lambda found: f"\\u{ord(found[0]):04x}", jvms[1].main)
    classes = watch.samples("class_instances", pid=jvms[1].pid, main=shown)
    assert {labels["class"] for labels, count in classes if count == 4000} == \
        {*ODD_CLASSES.values()}
    assert json.loads(watch.get("/targets"))[1] == {"targets": [watch.url[7:]], "labels": {
        "__param_pid": str(jvms[1].pid), "pid": str(jvms[1].pid), "main": shown, "container": ""}}
    index = watch.get("/").decode()
    assert shown in html.unescape(index)
    links = re.findall(r'href="(?!data:)([^"]*)"', index)
    assert len(links) == 9
    for link in "", *links:
        page = watch.get(urllib.parse.urljoin("/", link))
        assert not page.startswith(b"<!doctype") or not re.search(b"<img|<script>alert", page)
    assert all(re.fullmatch(r"\w[\w.-]*", path.name) for path in watch.store.iterdir())
    assert len(watch.runs()) == 2 and watch.wait_for(re.escape(shown))


@pytest.mark.parametrize("method, path, status", [
    ("GET", "/healthz", 200),
    ("HEAD", "/metrics", 200),
    ("GET", "/debug/pprof/heap", 400),
    ("GET", "/debug/pprof/heap?pid=1", 404),
    ("GET", "/debug/pprof/heap?pid=-1", 400),
    ("GET", "/metrics?pid", 400),
    ("GET", "/debug/pprof/profile", 404),
    ("GET", "/jvm/../../history.json", 404),
    ("POST", "/metrics", 501),
    ("DELETE", "/", 501),
])
def test_routes(watch, method, path, status):
    headers = {"Authorization": f"Bearer {watch.token}"}
    assert fetch(watch.address, path, method, headers).status == status


def reply_to(connection):
    """All that comes until the server hangs up."""
    with contextlib.suppress(ConnectionError), connection.makefile("rb") as stream:
        return stream.read()
    return b""


@pytest.mark.parametrize("request_bytes", [
    b"\x16\x03\x01\x00\xff\r\n\r\n",
    b"GET /%s HTTP/1.1\r\n\r\n" % (b"a" * (1 << 20)),
    b"GET / HTTP/1.1\r\n%s\r\n" % (b"Key: value\r\n" * 100_000),
    b"GET / HTTP/1.1\r\nContent-Length: 99999999999\r\n\r\nbody",
    b"GET /targets HTTP/1.1\r\nHost: \xff\r\n\r\n",
    b"GET /targets HTTP/1.0\r\n\r\n",
], ids=["binary", "long path", "many headers", "huge body", "bad host", "no host"])
def test_a_bad_request_is_refused(watch, request_bytes):
    with socket.create_connection(watch.address, PATIENCE_S) as connection:
        with contextlib.suppress(ConnectionError):
            connection.sendall(request_bytes)
        assert re.match(rb"HTTP/1.[01] 4|$", reply_to(connection))
    assert watch.get("/healthz") == b"ok\n"


def test_slow_clients_are_cut_off_and_keep_nobody_out(watch):
    with contextlib.ExitStack() as stack:
        *silent, slow = [stack.enter_context(socket.create_connection(watch.address, PATIENCE_S))
                         for _ in range(100)]
        slow.sendall(b"GET / HTTP/1.1\r\nKey: ")
        assert watch.get("/healthz") == b"ok\n"

        def drip():
            with contextlib.suppress(ConnectionError):
                slow.send(b"a")
            return select.select([slow], [], [], 0)[0]

        wait_until(drip, "the slow client to be cut off", 0.1)
        assert not any(b" 200 " in reply_to(connection) for connection in [slow, *silent])


def test_scrapes_cause_no_capture_and_need_no_watcher(watch, jvms):
    watch.stop()
    try:
        for path in "/", "/metrics", "/targets", f"/debug/pprof/heap?pid={jvms[0].pid}":
            assert watch.get(path)
    finally:
        watch.resume()
    assert len(watch.captures()) == 5 and len(children(watch.pid)) == 1
