import threading

import pytest

from ray_ser.batch.thread_pool import thread_pool
from ray_ser.errors import StorageError
from tests.archive import CheapScorer, assert_same_tables, read_tables, score_inline, write_calls


def two_threads(setup, *_):
    return thread_pool(setup, 2)


def test_two_shards_are_heard_at_once_by_one_model_and_give_the_usual_rows(tmp_path):
    together, loads = threading.Barrier(2, timeout=60), []

    class Meeting(CheapScorer):
        def load(self):
            loads.append(self)
            return self

        def listen(self, calls):
            together.wait()
            return super().listen(calls)

    write_calls(tmp_path / "in", 6)
    score_inline(tmp_path / "in", tmp_path / "alone")
    score_inline(tmp_path / "in", tmp_path / "out", Meeting(), two_threads)
    assert_same_tables(tmp_path / "out", read_tables(tmp_path / "alone"))
    assert len(loads) == 1


def test_a_failure_ends_the_run_without_waiting_for_the_other_thread(tmp_path):
    first, busy, released, finished = threading.Lock(), threading.Event(), threading.Event(), []

    class Failing(CheapScorer):
        def listen(self, calls):
            if first.acquire(blocking=False):
                busy.wait(60)
            else:
                busy.set()
                finished.append(released.wait(60))
            raise StorageError("no space left")

    write_calls(tmp_path / "in", 6)
    with pytest.raises(StorageError, match="no space left"):
        score_inline(tmp_path / "in", tmp_path / "out", Failing(), two_threads)
    assert busy.is_set() and not finished
    released.set()
