"""Who may read what from `lull watch`."""

import gzip
import html
import re
import urllib.parse

import pairs
import pytest
from containers import lasting_folder
from watching import ONLY_TRIGGERS, Watch, fetch, growing

OPEN = ["/metrics", "/targets", "/healthz", "/debug/pprof/heap"]
THREAD = "GET /reset?user=alice > x"


@pytest.fixture(scope="module")
def jvm():
    with growing(pairs.ANY) as started:
        yield started


@pytest.fixture(scope="module")
def watch(jvm):
    with Watch(lasting_folder(), jvm.pid, *ONLY_TRIGGERS, "--allow-host", "lull.test") as started:
        started.reach(1, "captures_total")
        yield started


@pytest.mark.parametrize("host, status", [
    ("localhost:9", 200), ("LOCALHOST", 200), ("127.0.0.2:80", 200), ("[::1]:7455", 200),
    ("lull.test:443", 200), ("rebound.test:7455", 403), ("localhost.rebound.test", 403),
    ("127.0.0.1.rebound.test", 403), ("192.0.2.1", 403), ("", 403)])
def test_on_loopback_it_answers_only_to_its_own_names(watch, host, status):
    for path in *OPEN, f"/?token={watch.token}":
        assert fetch(watch.address, path, headers={"Host": host}).status == status


def test_pages_take_the_token_and_the_rest_is_open(watch):
    index = fetch(watch.address, f"/?token={watch.token}").body.decode()
    links = [urllib.parse.urljoin("/", html.unescape(link))
             for link in re.findall(r'href="(\./jvm/[^"]*)"', index)]
    assert len(links) == 2
    for link in f"/?token={watch.token}", *links:
        path = link.partition("?")[0]
        assert fetch(watch.address, link).status == 200
        assert fetch(watch.address, path,
                     headers={"Authorization": f"Bearer {watch.token}"}).status == 200
        for query in "", "?token=", f"?token={watch.token[:-1]}", f"?token={'0' * 32}":
            response = fetch(watch.address, path + query)
            assert response.status == 401 and b"Growing" not in response.body
    for path in OPEN:
        response = fetch(watch.address, path)
        assert response.status == 200 and watch.token.encode() not in response.body


def test_the_token_is_private_and_outlasts_a_restart(jvm, tmp_path):
    def token():
        with Watch(tmp_path, jvm.pid, *ONLY_TRIGGERS) as watch:
            return watch.token

    first, file = token(), tmp_path / "token"
    assert (file.read_text(), file.stat().st_mode & 0o777) == (first + "\n", 0o600)
    assert token() == first
    file.chmod(0o644)
    assert token() != first and file.stat().st_mode & 0o777 == 0o600


def test_the_token_can_be_turned_off(jvm, tmp_path):
    with Watch(tmp_path, jvm.pid, *ONLY_TRIGGERS, "--no-token") as watch:
        assert watch.token is None and fetch(watch.address, "/").status == 200
    assert not (tmp_path / "token").exists()


def test_what_is_open_has_no_name_of_a_thread(tmp_path):
    with growing(pairs.ANY) as jvm, Watch(tmp_path, jvm.pid, "--interval", "100ms") as watch:
        jvm.ask(f"leak-in-thread {THREAD}")
        watch.reach(1, "suspect_bytes", kind="owner")
        metrics = watch.get("/metrics")
        profile = gzip.decompress(watch.get("/debug/pprof/heap?live=1"))
        folder = watch.captures()[0].parent.relative_to(tmp_path)
        assert b"alice" in watch.get(f"/jvm/{folder}/live")
    assert b"thread *" in metrics and b"thread *" in profile
    assert b"alice" not in metrics + profile
