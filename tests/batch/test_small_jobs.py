from dataclasses import replace

import pytest

from ray_ser.batch.small_jobs import is_small
from ray_ser.batch.task import Task
from ray_ser.config import ScoreOptions
from ray_ser.inputs.recording import Recording


def calls(count, minutes):
    return [Task(Recording(f"/{n}.wav", "1", minutes * 60 * 32_000), "") for n in range(count)]


@pytest.mark.parametrize(
    ("cpus", "count", "small"),
    [(1, 29, True), (1, 30, False), (2, 29, True), (2, 30, False), (64, 16, True), (64, 17, False)],
)
def test_more_cpus_make_a_pool_pay_sooner(cpus, count, small, monkeypatch):
    monkeypatch.setattr("os.process_cpu_count", lambda: cpus)
    assert is_small(calls(count, 1), ScoreOptions()) == small


def test_a_larger_transcriber_is_shared_unless_there_is_nothing_to_share():
    assert [is_small(calls(count, 1), ScoreOptions(asr_model="small")) for count in (1, 2)] == [True, False]


def test_what_may_have_killed_a_worker_is_not_tried_in_the_driver():
    assert not is_small([replace(*calls(1, 1), failed_before=True)], ScoreOptions())
