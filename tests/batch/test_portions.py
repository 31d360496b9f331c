from dataclasses import replace

import numpy as np
import pytest

from ray_ser.batch import portions
from ray_ser.batch.isolation import finish
from ray_ser.batch.portions import Exchange, assemble, divide
from ray_ser.batch.task import Task
from ray_ser.errors import RecordingError
from ray_ser.inputs.recording import Recording
from ray_ser.records import AudioInfo, Segment, Word
from ray_ser.scoring.call import Heard, Portion, Trace
from tests.archive import (
    RAISES_HZ,
    CheapScorer,
    assert_same_tables,
    read_tables,
    score_inline,
    write_call,
    write_calls,
)

INFO = AudioInfo(60, 2, 8000, "pcm_mulaw", (0, 1))


def task(minutes, name="call"):
    return Task(Recording(f"{name}.wav", "", minutes * 60 * 16_000), "")


def saying(channel, start_s, text):
    words = tuple(Word(word, start_s, start_s + 1, 1) for word in text.split())
    segment = Segment(channel, "unknown", start_s, start_s + 1, words=words)
    return Heard(INFO, [Trace(segment, np.zeros(0))])


def portion(number):
    return replace(task(60), portion=Portion(number, 2))


def assembled(*heard):
    exchange = Exchange()
    assert assemble(portion(1), heard[0], exchange.hand_in) is None
    return finish(CheapScorer(), assemble(portion(0), heard[1], exchange.hand_in))


@pytest.mark.parametrize(
    ("minutes", "workers", "counts"),
    [
        ([240], 1, [1]),
        ([240], 2, [2]),
        ([240], 100, [8]),
        ([15], 100, [1]),
        ([30, 5], 100, [3, 1]),
        ([240] * 5, 2, [1] * 5),
    ],
)
def test_a_recording_is_divided_only_where_workers_would_wait(minutes, workers, counts):
    divided = divide([task(length, n) for n, length in enumerate(minutes)], workers)
    assert [one.portion.of for one in divided if one.portion.number == 0] == counts


def test_a_question_in_one_portion_masks_its_answer_in_another():
    result = assembled(saying(0, 12, "42"), saying(1, 10, "your PIN please"))
    assert [segment.text for segment in result.segments] == ["your PIN please", "[number]"]


def test_one_failed_or_different_portion_fails_the_recording():
    failure = RecordingError("read", "not_found", "gone")
    assert assembled(saying(0, 1, "hello"), failure).code == "not_found"
    assert assembled(saying(0, 1, "hello"), Heard(replace(INFO, duration_s=9), [])).code == "changed"


def test_only_the_portion_that_completed_a_recording_gets_it_again_when_shards_are_repeated():
    exchange = Exchange()
    wholes = [assemble(portion(n), saying(n, n, "hello"), exchange.hand_in) for n in (0, 0, 1, 0, 1)]
    assert [whole and len(whole.traces) for whole in wholes] == [None, None, 2, None, 2]


def test_a_fault_in_masking_costs_one_recording_and_quotes_nothing(monkeypatch):
    monkeypatch.setattr("ray_ser.scoring.conclude.redact", lambda segments, _: int(segments[0].text))
    failure = assembled(saying(0, 1, "secret"), Heard(INFO, []))
    assert failure.code == "scoring_failed" and "secret" not in failure.message


def test_a_job_gives_a_divided_recording_the_rows_of_a_whole_one(tmp_path, monkeypatch):
    write_calls(tmp_path / "calls", 2)
    write_call(tmp_path / "calls/long.wav", 5, seconds=40)
    write_call(tmp_path / "calls/raises.wav", 6, seconds=40, rate=RAISES_HZ)
    score_inline(tmp_path / "calls", tmp_path / "whole")
    monkeypatch.setattr(portions, "SHORTEST_PORTION_S", 10)
    hear, seen = CheapScorer.listen, []
    monkeypatch.setattr(CheapScorer, "listen", lambda self, calls: seen.extend(calls) or hear(self, calls))
    summary = score_inline(tmp_path / "calls", tmp_path / "divided")
    assert {call.portion for call in seen} == {(0, 1), (0, 2), (1, 2)}
    assert (summary.scored, summary.failed) == (3, 1)
    assert_same_tables(tmp_path / "divided", read_tables(tmp_path / "whole"))
