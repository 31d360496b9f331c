"""Echo, copies and babble, as the survey of a call leaves them."""

import numpy as np
import pytest

from benchmarks.lines import babble, delayed, echo_of
from ray_ser.audio.arrays import from_array
from ray_ser.audio.level import decibels, rms
from ray_ser.audio.voice import VoiceDetector
from ray_ser.records import SAMPLE_RATE
from ray_ser.scoring.call import Call
from ray_ser.scoring.survey import survey
from tests.voices import AGENT, CUSTOMER, paced, silence, turns


def side(*placed, seconds=20):
    line = np.random.default_rng(len(placed)).normal(0, 2e-4, seconds * SAMPLE_RATE).astype(np.float32)
    for start_s, turn in placed:
        line[start_s * SAMPLE_RATE :][: len(turn)] += turn
    return line


@pytest.fixture(scope="module")
def sides():
    """The customer's second turn lies over the agent's."""
    customer, agent = turns(CUSTOMER), turns(AGENT)
    return side((4, customer[0]), (13, customer[2])), side((0, agent[0]), (8, agent[1]), (12, agent[2]))


def surveyed(*channels):
    return survey(Call(from_array(np.stack(channels, 1), SAMPLE_RATE)), VoiceDetector())


def times(result, channel):
    return np.array([(span.start, span.stop) for span in result.spans[channel]]) / SAMPLE_RATE


@pytest.mark.parametrize(
    ("gain_db", "delay_s", "room", "codec"),
    [(-10, 0.5, True, "gsm"), (-20, 0, False, None), (-28, 0.15, False, "opus"), (-35, 0.3, True, None)],
)
def test_echo_goes_and_double_talk_stays(sides, gain_db, delay_s, room, codec):
    customer, agent = sides
    echo = echo_of(agent, gain_db, delay_s, np.random.default_rng(0) if room else None, codec)
    clean, echoing = surveyed(customer, agent), surveyed(customer + echo, agent)
    assert (clean.warnings, echoing.warnings) == ((), ("echo",))
    for channel in (0, 1):
        assert times(echoing, channel) == pytest.approx(times(clean, channel), abs=0.25)
    double_talk = slice(13 * SAMPLE_RATE, 15 * SAMPLE_RATE)
    kept = echoing.audio.read(0, double_talk.start, double_talk.stop)
    assert rms(kept - customer[double_talk]) < 0.35 * rms(customer[double_talk])


def test_each_side_can_echo_in_the_other(sides):
    customer, agent = sides
    echoing = surveyed(customer + echo_of(agent, -18, 0.2), agent + echo_of(customer, -22, 0.1))
    assert [len(spans) for spans in echoing.spans] == [2, 3]


@pytest.fixture(scope="module")
def long_sides():
    """Eight turns each, without double talk."""
    pairs = [(turns(AGENT)[n % 4][:48_000], turns(CUSTOMER)[n % 4][:40_000]) for n in range(8)]
    placed = [[(7 * n + 4 * who, pair[who]) for n, pair in enumerate(pairs)] for who in (1, 0)]
    return [side(*own, seconds=56) for own in placed]


@pytest.mark.parametrize(
    ("before", "after"), [((-15, 0.1), (-15, 0.45)), ((-32, 0.2), (-12, 0.2)), ((-99, 0), (-15, 0.3))]
)
def test_an_echo_that_changes_at_a_transfer_goes_too(long_sides, before, after):
    customer, agent = long_sides
    transfer = 35 * SAMPLE_RATE
    echo = np.concatenate([echo_of(agent, *before)[:transfer], echo_of(agent, *after)[transfer:]])
    clean, echoing = surveyed(customer, agent), surveyed(customer + echo, agent)
    assert times(echoing, 0) == pytest.approx(times(clean, 0), abs=0.25)


@pytest.mark.parametrize("talkers", [1, 2])
def test_a_few_clear_voices_behind_a_side_are_not_its_talk(long_sides, talkers):
    customer, agent = long_sides
    voices = [paced(turn, pace) for turn in turns(AGENT) for pace in (0.8, 1.15)]
    behind = babble(voices, len(customer), np.random.default_rng(0), talkers)
    noisy = surveyed(customer + behind * rms(turns(CUSTOMER)[0]) * decibels(-15), agent)
    assert np.diff(times(noisy, 0)).sum() == pytest.approx(
        np.diff(times(surveyed(*long_sides), 0)).sum(), 0.2
    )


def test_a_read_back_is_no_echo():
    digits = turns(CUSTOMER)[1]
    result = surveyed(side((1, digits)), side((7, 0.3 * digits)))
    assert result.warnings == () and all(result.spans)


@pytest.mark.parametrize(("gain_db", "delay_s"), [(2, 0), (-6, 0), (0, 1 / 8000), (-2, 0.4)])
def test_two_copies_of_a_mix_are_one_channel(sides, gain_db, delay_s):
    mix = sum(sides)
    result = surveyed(mix, delayed(mix, delay_s) * decibels(gain_db))
    assert (result.audio.info.distinct_channels, result.warnings) == ((0,), ())


def test_a_channel_that_mixes_the_others_counts_for_nothing(sides):
    assert surveyed(*sides, sum(sides) / 2).audio.info.distinct_channels == (0, 1)
    assert surveyed(sum(sides), *sides).audio.info.distinct_channels == (1, 2)


def test_a_silent_side_with_echo_stays_a_silent_side(sides):
    result = surveyed(side() + echo_of(sides[1], -20, 0.1), sides[1])
    assert result.audio.info.distinct_channels == (0, 1) and not result.spans[0]


def test_babble_is_not_the_speakers_talk(sides):
    customer, agent = sides
    voices = [paced(turn, pace) for turn in turns(AGENT) for pace in (0.8, 1.15)]
    murmur = babble(voices, len(customer), np.random.default_rng(0)) * rms(turns(CUSTOMER)[0]) * decibels(-15)
    assert times(surveyed(customer + murmur, agent), 0) == pytest.approx(times(surveyed(*sides), 0), abs=0.4)


def test_talking_through_the_other_side_is_not_babble(sides):
    # A shout makes the rest of the caller's speech look like a murmur.
    monologue = side(*((3 * n, turns(CUSTOMER)[n % 4][:44_000] * (0.25 if n else 1)) for n in range(6)))
    alone, over = surveyed(monologue, side()), surveyed(monologue, sides[1])
    assert times(over, 0) == pytest.approx(times(alone, 0))


def test_a_faint_voice_on_a_noisy_line_is_not_babble():
    faint = [(3 * n, turns(CUSTOMER)[n % 4][:40_000] * decibels(-22)) for n in range(1, 6)]
    mix = side((0, turns(AGENT)[0]), *faint)
    mix += np.random.default_rng(1).normal(0, rms(faint[0][1]) * decibels(-8), len(mix)).astype(np.float32)
    assert np.diff(times(surveyed(mix), 0)).sum() > 12


def test_a_moment_of_audio_is_surveyed_too():
    assert surveyed(silence(0.01), turns(AGENT)[0][4000:4160]).warnings == ()
