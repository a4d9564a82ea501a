"""Checks the estimates of a sample."""


def row_of(document, name):
    """A class of a sample, whether it was met or not."""
    unseen = document["quality"]["sample_unseen_bytes"]
    return next((row for row in document["classes"] if row["name"] == name),
                {"bytes": 0, "instances": 0, "bytes_ci95": [0, unseen],
                 "instances_ci95": [0, unseen // 8]})


def assert_near(document, name, truth, key="bytes"):
    row = row_of(document, name)
    estimate, (low, high) = row[key], row[f"{key}_ci95"]
    assert estimate - 3 * (estimate - low) <= truth <= estimate + 3 * (high - estimate), row
