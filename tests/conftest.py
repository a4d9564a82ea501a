import os

import pytest

pytest.register_assert_rewrite("allocating", "console", "crashes", "estimates", "harness",
                               "moving", "owners", "paths", "recordings", "stress")


# Each file runs on one worker, in this order. A long one that came last would end up alone.
LONGEST_FILES = ["test_watch.py", "test_moving.py"]


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: item.path.name not in LONGEST_FILES)


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    report = (yield).get_result()
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"a skip is a failure in CI: {report.longrepr}"
