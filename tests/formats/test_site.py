"""The pages of `lull watch`, in Chromium. LULL_PICTURES names a folder for pictures of them."""

import os
import signal
import types
from pathlib import Path

import pairs
import pytest
from containers import lasting_folder
from harness import wait_until
from watching import Watch, fetch, growing, load

LEAK = "static Growing.leaked"


@pytest.fixture(scope="module")
def site():
    """One JVM leaks, one does not, and one was killed before lull was restarted."""
    store = lasting_folder()
    with growing(pairs.ANY) as sound, growing(pairs.ANY) as leaky, growing(pairs.ANY) as killed:
        with Watch(store, killed.pid, "--interval", "100ms") as first:
            first.reach(1, "captures_total", kind="trace")
            os.kill(killed.pid, signal.SIGKILL)
            first.finish(stop=False)
        leaky.ask("leak 300")
        with Watch(store, leaky.pid, sound.pid, "--interval", "200ms") as watch:
            watch.reach(1, "verdict", pid=leaky.pid, verdict="leaking")
            watch.reach(1, "verdict", pid=sound.pid, verdict="healthy")
            yield types.SimpleNamespace(watch=watch, sound=sound, leaky=leaky, killed=killed,
                                        index=f"{watch.url}/?token={watch.token}")


def each(browser, selector, expression="it.textContent"):
    return browser.execute_script(
        f"return [...document.querySelectorAll(arguments[0])].map(it => {expression})", selector)


def follow(browser, selector, text=""):
    """By script, since a page may renew the element between a search and a click."""
    before = browser.current_url
    browser.execute_script("[...document.querySelectorAll(arguments[0])]"
                           ".find(it => it.textContent.includes(arguments[1])).click()",
                           selector, text)
    wait_until(lambda: browser.current_url != before and
               browser.execute_script("return document.readyState") == "complete", selector, 0.05)


@pytest.mark.parametrize("width", [1280, 390])
def test_from_the_verdicts_to_any_capture_and_back(browser, site, width):
    titles = []

    def look(name):
        titles.append(browser.title)
        assert browser.execute_script("return document.documentElement.scrollWidth") <= width
        if "LULL_PICTURES" in os.environ:
            browser.save_screenshot(f"{os.environ['LULL_PICTURES']}/{name}-{width}.png")

    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", dict(
        width=width, height=1300, deviceScaleFactor=1, mobile=False))
    browser.get(site.index)
    assert each(browser, ".badge") == ["ended", "leaking", "healthy"]
    ended, leaking, _ = each(browser, ".jvm")
    assert f"pid {site.killed.pid}" in ended and "killed by SIGKILL" in ended
    assert f"{LEAK}: " in leaking and "the heap is full in" in leaking and " s ago" in leaking
    look("index")
    follow(browser, ".jvm:nth-child(2) a", "history")
    assert each(browser, ".suspect strong")[0].startswith(LEAK)
    assert each(browser, "h3") == ["Leak suspects", "Heap", "Process", "Threads"]
    look("history")
    follow(browser, "#captures tr:last-child a")
    assert "Growing: heap of pid" in browser.title and " ago" in each(browser, "nav")[0]
    look("capture")
    follow(browser, "nav a", "History")
    browser.execute_script("""
        const traces = [...document.querySelectorAll("#captures tr")]
          .filter(row => row.cells[1].textContent === "trace");
        traces.at(0).querySelector("[name=before]").click();
        traces.at(-1).querySelector("[name=after]").click();""")
    follow(browser, "#captures button")
    assert "Growing.leaked" in each(browser, "#owners tbody tr")[0]
    assert "+" in each(browser, "#owners tbody tr")[0]
    look("diff")
    follow(browser, "nav a", "All JVMs")
    follow(browser, ".jvm a", "history")
    assert "Its last owners" in each(browser, "#history")[0]
    look("ended")
    assert len(set(titles)) == len(titles) and browser.get_log("browser") == []
    browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})


def test_a_download_is_the_stored_file_under_a_telling_name(site):
    [run] = [run for run in site.watch.runs() if run["jvm"]["pid"] == site.killed.pid]
    file = Path(run["last_capture"])
    path = f"/jvm/{file.relative_to(site.watch.store)}"
    response = fetch(site.watch.address, f"{path}?token={site.watch.token}")
    assert response.body == file.read_bytes() and load(file)["classes"]
    assert response.headers["Content-Disposition"] == \
        f'attachment; filename="Growing-{site.killed.pid}-{file.name}"'
    assert fetch(site.watch.address, path).status == 401
    folder = path.rpartition("/")[0]
    for name, status in [("history.json", 404), ("../../token", 404), ("diff", 400),
                         ("20200101T000000.000Z", 404), ("diff?before=../../token&after=x", 404)]:
        assert fetch(site.watch.address, f"{folder}/{name}",
                     headers={"Authorization": f"Bearer {site.watch.token}"}).status == status


def test_a_page_renews_itself_and_says_when_lull_is_gone(browser, site):
    browser.get(site.index)
    site.sound.tell("exit 0")
    wait_until(lambda: each(browser, ".badge") == ["ended", "leaking", "ended"], "news", 0.2)
    assert each(browser, "#silence", "it.hidden") == [True]
    site.watch.finish()
    wait_until(lambda: each(browser, "#silence", "it.hidden") == [False], "a warning", 0.2)
    assert each(browser, "#silence")[0].startswith("lull is not answering. It last did ")
    browser.get("about:blank")
    browser.get_log("browser")
