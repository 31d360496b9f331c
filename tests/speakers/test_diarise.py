import numpy as np
import pytest

from ray_ser.audio.arrays import from_array
from ray_ser.audio.segmenter import Span
from ray_ser.records import SAMPLE_RATE, Variant
from ray_ser.speakers import clustering, sameness
from ray_ser.speakers.diarise import Part, diarise
from ray_ser.speakers.prints import SLICE_S, Prints
from tests.voices import AGENT, CUSTOMER, paced, turns


def parts_of(*spans, mixed=True, bursts=()):
    """Each of `spans` is a list of waveforms that follow each other without a pause."""
    waveforms = [np.concatenate(span) for span in spans]
    edges = np.cumsum([0, *map(len, waveforms)]).tolist()
    found = [Span(0, edges[n], edges[n + 1], n not in bursts) for n in range(len(spans))]
    return list(diarise(from_array(np.concatenate(waveforms), SAMPLE_RATE), found, mixed).values())


def speakers(parts):
    order = list(dict.fromkeys(part.speaker for span in parts for part in span))
    return [[order.index(part.speaker) for part in span] for span in parts]


@pytest.mark.parametrize("gain", [1, 0.25])
def test_a_span_is_cut_where_the_speaker_changes_without_a_pause(gain):
    pairs = [
        (agent[:-2400], gain * customer[2400:])
        for agent, customer in zip(turns(AGENT), turns(CUSTOMER), strict=True)
    ]
    parts = parts_of(*pairs)
    assert speakers(parts) == [[0, 1]] * 4
    misses = []
    for (first, second), (agent, customer) in zip(parts, pairs, strict=True):
        assert (first.start, first.stop, second.stop) == (0, second.start, len(agent) + len(customer))
        misses.append(abs(first.stop - len(agent)) / SAMPLE_RATE)
    assert np.median(misses) < 0.2 and max(misses) < 0.6


@pytest.mark.parametrize("channel", [AGENT, CUSTOMER])
def test_one_side_stays_one_person_when_louder_and_higher(channel):
    calm, raised = ([0.3 * turn] for turn in turns(channel)), ([paced(turn, 1.05)] for turn in turns(channel))
    assert speakers(parts_of(*calm, *raised, mixed=False)) == [[0]] * 8


def test_only_doubtful_voices_are_transcribed_together():
    assert [Part(0, 1, 1, Variant(1, odds)).read_with for odds in (0.0, -5.0)] == [0, 1]


@pytest.mark.parametrize("mixed", [False, True], ids=["a transfer on one side", "a greeting and a message"])
def test_one_voice_can_follow_another_for_good(mixed):
    spans = [[turn] for turn in (*turns(AGENT), *turns(CUSTOMER))]
    assert speakers(parts_of(*spans, mixed=mixed)) == [[0]] * 4 + [[1]] * 4


def test_a_burst_joins_the_nearest_speaker_and_founds_none():
    spans = [[turn] for pair in zip(turns(AGENT), turns(CUSTOMER), strict=True) for turn in pair]
    assert speakers(parts_of(*spans, bursts={6, 7})) == [[0], [1]] * 4
    assert speakers(parts_of(*spans, bursts={1, 3, 5, 7})) == [[0]] * 8
    assert parts_of([np.ones(4000, np.float32)], bursts={0}) == [[Part(0, 4000)]]


@pytest.mark.parametrize("samples", [1, 700, 40_000])
def test_a_moment_of_digital_silence_is_one_part(samples):
    [[part]] = parts_of([np.zeros(samples, np.float32)])
    assert (part.start, part.stop, part.speaker) == (0, samples, 0)


def voices_found(who, run, arousal=(0, 0, 0), directions=None, span=30):
    """The speaker found for each made-up voice, which take turns of `run` slices as `who` says."""
    truth = np.repeat(who, run)
    noise = 0.08 * np.random.default_rng(0).standard_normal((len(truth), 96))
    vectors = SLICE_S * (0.6 * (np.eye(96) if directions is None else directions)[truth] + noise)
    firsts = np.arange(0, len(truth), span)
    extents = firsts, np.diff(firsts, append=len(truth))
    prints = Prints(vectors, np.full(len(truth), SLICE_S), np.array(arousal)[truth], noise[:, :28], extents)
    found = clustering.cluster(prints, True, sameness.shipped()).speakers
    return [set(found[truth == voice]) for voice in np.unique(truth)]


def test_a_third_voice_is_found_in_four_hours():
    who = np.tile([0, 1], 1500)
    who[-40::2] = 2
    assert sorted(map(tuple, voices_found(who, 30))) == [(0,), (1,), (2,)]


def test_sounds_that_alternate_faster_than_people_do_are_one_speaker():
    assert voices_found([0, 1] * 12, 5) == [{0}, {0}]


def test_the_close_halves_of_a_long_talk_are_one_speaker():
    close = np.zeros((2, 96))
    close[:, :2] = [[1, 0], [0.92, 0.39]]
    assert voices_found([0, 1] * 40, 30, directions=close) == [{0}, {0}]


def test_one_odd_sentence_is_not_a_person():
    assert voices_found([0, 0, 0, 1, 0, 0], 12, span=12) == [{0}, {0}]


def test_a_changed_voice_is_one_person_if_it_is_raised_and_stays_so_but_not_if_it_takes_turns():
    alike = np.zeros((2, 96))
    alike[:, :2] = [[1, 0], [0.5, 0.87]]
    assert voices_found([0] * 4 + [1] * 4, 30, (0, 0.7), alike) == [{0}, {0}]
    first, second = voices_found([0, 1] * 4, 30, (0, 0.7), alike)
    assert first.isdisjoint(second)


def test_one_side_is_never_cut_within_a_span():
    assert [
        len(span) for span in parts_of(*zip(turns(AGENT), turns(CUSTOMER), strict=True), mixed=False)
    ] == [1] * 4
