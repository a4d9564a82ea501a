"""The store of `lull watch` keeps its bounds, keeps to its own files, and survives mishaps."""

import json
import os
import shutil
import time
import zipfile
from datetime import datetime
from pathlib import Path

import pairs
import pytest
from harness import Jvm, class_path, hindered, lull, wait_until
from samples import V1
from watching import ONLY_TRIGGERS, Watch, children, growing, load

OFTEN = ["--interval", "50ms"]
OLD_RUN = "Shop/20200101T000000Z-7"
OLD_CAPTURE = "20200101T000001.000Z.lull"


@pytest.fixture(scope="module")
def jvm():
    with growing(pairs.ANY) as started:
        yield started


def plant(path, days_old=0):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("mine")
    os.utime(path, (time.time() - days_old * 86400,) * 2)
    return path


def size_of(store):
    return sum(path.stat().st_size for path in store.glob("*/**/*") if path.is_file())


def test_the_size_is_bounded_and_the_latest_captures_stay(jvm, tmp_path):
    with Watch(tmp_path, jvm.pid, *OFTEN, "--max-size", "150k") as watch:
        first = wait_until(watch.captures, "a capture")[0]
        watch.reach(24, "captures_total")
        watch.finish()
    [run] = watch.runs()
    assert 75 << 10 < size_of(tmp_path) <= 150 << 10 and not first.exists()
    last = max(point["time"] for track in ("present", "reachable")
               for point in run[track]["points"])
    assert load(Path(run["last_capture"]))["time"] >= last
    assert len(run["present"]["points"]) > run["captures"] >= 3
    assert {path.stat().st_mode & 0o777 for path in tmp_path.rglob("*")} == {0o600, 0o700}


def test_the_metric_has_the_size_of_the_store(jvm, tmp_path):
    with Watch(tmp_path, jvm.pid, *ONLY_TRIGGERS) as watch:
        watch.reach(1, "captures_total")
        jvm.ask("overreach")
        watch.reach(4, "captures_total")
        assert watch.metric("store_bytes") == size_of(tmp_path)


def test_it_deletes_only_its_own_old_files_and_follows_no_link(jvm, tmp_path):
    store, outside = tmp_path / "store", tmp_path / "outside"
    going = [plant(store / OLD_RUN / name, 3) for name in (OLD_CAPTURE, "history.json")] + \
        [plant(store / "Gone/20200101T000000Z-8" / name, 3)
         for name in (OLD_CAPTURE, ".lull-abcdef")]
    staying = [plant(store / OLD_RUN / "20200101T000002.000Z.lull", 1),
               *(plant(path, 3) for path in (
                   store / OLD_RUN / "monday.lull", store / OLD_CAPTURE, store / "history.json",
                   store / "Shop" / OLD_CAPTURE, store / "Shop/kept" / OLD_CAPTURE,
                   outside / OLD_RUN / OLD_CAPTURE))]
    links = {store / "Linked": outside / "Shop",
             store / "Shop/20200101T000000Z-9": outside / OLD_RUN,
             store / OLD_RUN / "20200101T000003.000Z.lull": staying[-1], store / "Growing": outside}
    for link, target in links.items():
        link.symlink_to(target)
    with Watch(store, jvm.pid, *ONLY_TRIGGERS, "--max-age", "2d") as watch:
        watch.wait_for("cannot add to the store in .*/Growing/.*; it must be a real directory")
        watch.reach(1, "store_failures_total")
        assert watch.get("/debug/pprof/heap")
        watch.finish()
    assert not any(path.exists() for path in [*going, store / "Gone"])
    assert all(path.read_text() == "mine" for path in staying) and all(map(Path.is_symlink, links))
    assert os.listdir(outside) == ["Shop"]


def test_a_full_disk_spoils_no_file_and_passes(jvm, tmp_path):
    small_disk = ["unshare", "--mount", "sh", "-c",
                  'mount -t tmpfs -o size=2m tmpfs "$0" && exec "$@"', tmp_path]
    with Watch(tmp_path, jvm.pid, *OFTEN, wrapper=small_disk) as watch:
        watch.store = Path(f"/proc/{watch.pid}/root{tmp_path}")
        watch.reach(2, "captures_total")
        with open(watch.store / "ballast", "wb", buffering=0) as ballast:
            while watch.metric("store_failures_total") < 3:
                try:
                    ballast.write(bytes(2 << 20))
                except OSError:
                    time.sleep(0.02)
        watch.wait_for("No space left on device; free some space")
        assert len([load(capture) for capture in watch.captures()]) >= 2
        assert watch.runs()[0]["present"]["points"] and watch.get("/healthz") == b"ok\n"
        count = len(watch.captures())
        (watch.store / "ballast").unlink()
        watch.wait_for("the store can be written again")
        wait_until(lambda: len(watch.captures()) > count, "a further capture")


def has_ended(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] == "Z"
    except (FileNotFoundError, ProcessLookupError):
        return True


def test_kill_9_in_the_middle_of_a_file_loses_nothing_finished(jvm, tmp_path):
    times = []
    for _ in range(3):
        with Watch(tmp_path, jvm.pid, *OFTEN) as watch:
            watch.reach(2, "captures_total")
            wait_until(lambda: list(tmp_path.glob("*/*/.lull-*")), "a file being written", 0)
            family = children(watch.pid)
            watch.kill()
        wait_until(lambda: all(map(has_ended, family)), "its children to end")
        assert all(load(capture)["classes"] for capture in watch.captures())
        [run] = watch.runs()
        earlier, times = times, [point["time"] for point in run["present"]["points"]]
        assert len(times) > len(earlier) and times[:len(earlier)] == earlier
    assert jvm.ask("ping") == "pong"


def test_a_damaged_history_is_started_over_and_a_second_watch_is_refused(jvm, tmp_path):
    with Watch(tmp_path, jvm.pid, *ONLY_TRIGGERS) as watch:
        watch.reach(1, "captures_total")
        second = lull("watch", jvm.pid, "--dir", tmp_path, "--listen", "off")
        assert second.returncode == 1 and "another `lull watch` keeps its store" in second.stderr
        third = lull("watch", jvm.pid, "--dir", tmp_path / "other", "--listen", watch.url[7:])
        assert third.returncode == 1 and "Address already in use" in third.stderr
        watch.finish()
    [history] = tmp_path.glob("*/*/history.json")
    history.write_bytes(history.read_bytes()[:100])
    with Watch(tmp_path, jvm.pid, *ONLY_TRIGGERS) as watch:
        watch.wait_for("starting a new history: .* is not a history that lull wrote")
        watch.reach(1, "captures_total")
        assert watch.runs()[0]["captures"] == 2


def test_a_store_that_is_removed_comes_back_with_its_history(jvm, tmp_path):
    store = tmp_path / "store"
    with Watch(store, jvm.pid, *ONLY_TRIGGERS) as watch:
        watch.reach(1, "captures_total")
        [before] = watch.runs()
        shutil.rmtree(store)
        watch.wait_for("was removed, and is made anew")
        jvm.ask("overreach")
        watch.wait_for("saved a trace")
        assert watch.runs()[0]["present"]["points"][0] == before["present"]["points"][0]
        assert (store / "token").read_text() == watch.token + "\n"
        assert lull("watch", jvm.pid, "--dir", store, "--listen", "off").returncode == 1


def test_the_order_is_kept_when_the_clock_steps_back(jvm, tmp_path):
    def times():
        return [datetime.fromisoformat(point["time"]).timestamp()
                for point in watch.runs()[0]["present"]["points"]]

    store, sign = tmp_path / "store", tmp_path / "sign"
    for restarted in False, True:
        with Watch(store, jvm.pid, "--interval", "300ms",
                   wrapper=hindered(clock_back_if=sign)) as watch:
            watch.reach(2, "captures_total", kind="census")
            count = len(times())
            if not restarted:
                sign.touch()
                watch.wait_for("the clock was set back by (1 h|59 min 59)")
            watch.reach(count + 2, "captures_total", kind="census")
            watch.finish()
        assert len(times()) >= count + 2 and times()[-1] - times()[0] < 600
    is_earlier = [datetime.fromisoformat(load(capture)["time"]).timestamp() < time.time() - 1800
                  for capture in watch.captures()]
    assert is_earlier == sorted(is_earlier) and not is_earlier[0] and is_earlier[-1]


def test_a_jars_name_may_have_spaces(tmp_path):
    with zipfile.ZipFile(tmp_path / "my shop.jar", "w") as jar:
        jar.writestr("META-INF/MANIFEST.MF",
                     f"Main-Class: Idle\nClass-Path: {class_path('Idle').as_uri()}/\n")
    with Jvm(pairs.ANY, "Idle", flags=["-jar", jar.filename]) as jvm:
        with Watch(tmp_path / "store", jvm.pid, *ONLY_TRIGGERS) as watch:
            watch.reach(1, "captures_total", main=jar.filename)
        # As lull 0.1 named it.
        (watch.store / "my_shop.jar").rename(watch.store / "my")
        with Watch(watch.store, jvm.pid, *ONLY_TRIGGERS) as watch:
            watch.reach(1, "captures_total")
    [run] = watch.runs()
    assert run["captures"] == len(run["present"]["points"]) == 2


def test_a_run_of_the_first_release_goes_on(jvm, tmp_path):
    with Watch(tmp_path, jvm.pid, *ONLY_TRIGGERS) as watch:
        watch.reach(1, "captures_total")
    [history] = tmp_path.glob("*/*/history.json")
    saved = json.loads((V1 / "g1-history.json").read_text())
    saved.update(jvm=watch.runs()[0]["jvm"], ending=None)
    history.write_text(json.dumps(saved))
    with Watch(tmp_path, jvm.pid, *OFTEN, "--max-age", "36500d") as watch:
        watch.reach(1, "captures_total", kind="trace")
    [run] = watch.runs()
    count = len(saved["reachable"]["points"])
    now = {(series["kind"], series["name"]): series["bytes"]
           for series in run["reachable"]["series"]}
    assert ("owner", "static Growing.SESSIONS") in now and len(run["reachable"]["points"]) > count
    assert all(now[series["kind"], series["name"]][:count] == series["bytes"]
               for series in saved["reachable"]["series"])
