import json
import os
import shutil

import pytest
import samples
from harness import PATIENCE_S
from pages import Page
from selenium import webdriver
from selenium.webdriver.chrome.service import Service


@pytest.fixture(scope="session")
def captures(tmp_path_factory):
    """By name: a saved capture, and its document."""
    folder = tmp_path_factory.mktemp("captures")
    made = {"shop": samples.traced(*samples.SHOP), "odd": samples.odd(), "large": samples.large(),
            "server": samples.server()}
    real = {"real": samples.V1 / "g1-ages.lull", "live": samples.V1 / "g1-live.lull"}
    return {**{name: (path, json.loads(samples.unpack(path))) for name, path in real.items()},
            **{name: (samples.save(folder / f"{name}.json", document), document)
               for name, document in made.items()}}


@pytest.fixture(scope="module")
def browser():
    """Headless Chromium, which can reach no host but loopback."""
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for flag in ("--headless --disable-gpu --disable-quic --no-first-run --disable-sync "
                 "--disable-background-networking --disable-component-update "
                 "--disable-dev-shm-usage --window-size=1280,1600").split():
        options.add_argument(flag)
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    with webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options) as driver:
        driver.set_script_timeout(PATIENCE_S)
        yield driver


@pytest.fixture
def page(browser, tmp_path):
    """Whatever a test does, the console must stay empty, and nothing be fetched but the page."""
    browser.get("about:blank")
    browser.get_log("performance")
    opened = Page(browser, tmp_path / "page.html")
    yield opened
    browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
    assert browser.get_log("browser") == []
    messages = [json.loads(entry["message"])["message"] for entry in browser.get_log("performance")]
    urls = {message["params"]["request"]["url"] for message in messages
            if message["method"] == "Network.requestWillBeSent"}
    assert {url for url in urls if not url.startswith(("data:", "about:"))} == \
        {opened.file.as_uri()}
