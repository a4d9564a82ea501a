import os

import pytest

pytest.register_assert_rewrite("allocating", "console", "estimates", "harness", "moving", "owners",
                               "paths", "recordings", "stress")


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    report = (yield).get_result()
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"a skip is a failure in CI: {report.longrepr}"
