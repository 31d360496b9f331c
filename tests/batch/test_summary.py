import pytest

from ray_ser.batch.summary import RunSummary


@pytest.mark.parametrize(
    ("counts", "rate", "fails"),
    [
        ({}, None, False),
        ({"scored": 1, "failed": 2}, None, False),
        ({"failed": 1}, None, True),
        ({"scored": 1, "failed": 5}, None, True),
        ({"scored": 1, "failed": 5, "already_scored": 10**6}, None, True),
        ({"scored": 40, "failed": 5}, None, False),
        ({"already_scored": 99, "failed": 1, "kept": 1}, None, True),
        ({"already_scored": 99, "failed": 1, "kept": 1}, 0.05, False),
        ({"already_scored": 99, "failed": 1, "kept": 1}, 0, True),
        ({"already_failed": 4}, None, True),
        ({"scored": 940, "failed": 60}, None, True),
        ({"scored": 960, "failed": 40}, None, False),
        ({"already_scored": 5, "failed": 1}, None, False),
        ({"already_scored": 10**6, "failed": 3}, None, True),
        ({"already_scored": 10**6, "failed": 30, "failed_again": 30}, None, False),
        ({"scored": 99, "failed": 1}, 0, True),
        ({"scored": 3, "failed": 1}, 0.25, False),
        ({"failed": 5}, 1, False),
    ],
)
def test_when_errors_fail_a_run(counts, rate, fails):
    assert bool(RunSummary("out", "model", **counts).excess_errors(rate)) == fails


def test_known_roles_need_no_notice():
    assert "every voice" not in RunSummary("out", "model", scored=1).describe()
