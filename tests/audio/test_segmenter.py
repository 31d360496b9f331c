import numpy as np
import pytest

from ray_ser.audio.arrays import from_array
from ray_ser.audio.segmenter import find_spans
from ray_ser.audio.voice import Activity, VoiceDetector
from ray_ser.records import SAMPLE_RATE
from tests.voices import AGENT, silence, turns


def spans_of(*parts, detector=None):
    return find_spans(from_array(np.concatenate(parts), SAMPLE_RATE), 0, detector or VoiceDetector())


def test_a_turn_is_found_where_it_is():
    turn = turns(AGENT)[0]
    [span] = spans_of(silence(20), turn, silence(3))
    assert (span.start_s, span.stop / SAMPLE_RATE) == pytest.approx(
        (20, 20 + len(turn) / SAMPLE_RATE), abs=0.2
    )


def test_long_speech_is_split_where_it_is_quiet():
    speech = np.concatenate([turn[1000:-1000] for turn in turns(AGENT)] * 3)
    spans = spans_of(speech)
    assert len(spans) >= 3
    assert all(span.duration_s <= 12 for span in spans)
    assert all(speech[span.stop - 160 : span.stop + 160].std() < 0.2 * speech.std() for span in spans[:-1])


def test_a_loud_burst_is_a_candidate_and_steady_noise_is_not():
    noise = np.random.default_rng(0).normal(0, 0.05, 10 * SAMPLE_RATE).astype(np.float32)
    assert spans_of(noise) == []
    assert [span.heard_speech for span in spans_of(silence(2), noise[:8000], silence(2))] == [False]


@pytest.mark.parametrize("samples", [1, 511, 16_000])
def test_silence_has_no_spans(samples):
    assert spans_of(np.zeros(samples, np.float32)) == []


@pytest.mark.parametrize("seed", range(20))
def test_spans_are_ordered_apart_and_inside_the_recording(seed):
    rng = np.random.default_rng(seed)
    lengths = rng.geometric(1 / rng.choice([4, 20, 200]), 60)
    activity = Activity(
        np.repeat(rng.random(60) ** 2, lengths), np.repeat(rng.uniform(-90, -10, 60), lengths[::-1])
    )
    samples = lengths.sum() * 512 - 100
    spans = spans_of(np.zeros(samples, np.float32), detector=lambda *_: activity)
    edges = [0, *(edge for span in spans for edge in (span.start, span.stop)), samples]
    assert spans and edges == sorted(edges)
    assert all(0 < span.duration_s <= 12 for span in spans)
