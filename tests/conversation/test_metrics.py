import math
from dataclasses import asdict, replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ray_ser.conversation.metrics import measure
from ray_ser.records import AudioInfo, Segment, Verdict, Word

LABELS = ("angry", "happy", "neutral", "sad", "bored")
CHANNELS = {"customer": 0, "agent": 1, "unknown": 0}


def voice(role, start, end, emotion=None, text=None, **fields):
    probabilities = {label: float(label == emotion) for label in LABELS}
    words = None if text is None else tuple(Word(word, start, end, 1.0) for word in text.split())
    verdict = emotion and Verdict(emotion, 1.0, probabilities, {})
    return Segment(
        **{"channel": CHANNELS[role], "speaker": fields.get("channel", CHANNELS[role]), **fields},
        role=role,
        start_s=start,
        end_s=end,
        words=words,
        verdict=verdict,
    )


def call(*segments, duration=100.0, channels=(0, 1)):
    return measure(segments, AudioInfo(duration, len(channels), 8000, "pcm_mulaw", channels))


def test_talk_silence_and_overlap():
    metrics = call(voice("agent", 2, 10), voice("customer", 8, 20), voice("agent", 50, 90))
    assert (metrics.customer_talk_s, metrics.agent_talk_s, metrics.talk_s) == (12, 48, 58)
    assert (metrics.silence_s, metrics.longest_silence_s, metrics.overlap_s) == (42, 30, 2)


def test_words_per_minute_counts_transcribed_speech_only():
    metrics = call(
        voice("customer", 0, 3, text="I lost my card this morning"),
        voice("customer", 4, 9, text="ha ha", kind="vocal"),
        voice("agent", 10, 20),
    )
    assert (metrics.customer_wpm, metrics.agent_wpm) == (120, None)


def test_loudness_is_the_level_of_the_joined_segments():
    metrics = call(
        voice("customer", 0, 1, loudness_db=-10),
        voice("customer", 2, 11, loudness_db=-30),
        voice("agent", 20, 30, loudness_db=-20),
    )
    assert metrics.customer_loudness_db == pytest.approx(10 * math.log10(0.0109))
    assert metrics.agent_loudness_db == pytest.approx(-20)


@pytest.mark.parametrize(
    ("second", "expected"),
    [
        (voice("customer", 5, 12), 1),
        (voice("customer", 5, 7, text="no that is wrong"), 1),
        (voice("customer", 9.8, 15), 0),  # padding
        (voice("customer", 5, 5.6), 0),
        (voice("customer", 5, 7, text="Yeah, okay."), 0),
        (voice("customer", 5, 8, kind="vocal"), 0),
        (voice("customer", 0.2, 8), 0),  # both start at once
    ],
)
def test_what_counts_as_an_interruption(second, expected):
    metrics = call(voice("agent", 0, 10), second)
    assert (metrics.interruptions, metrics.customer_interruptions) == (expected, expected)
    assert metrics.agent_interruptions == 0


def test_a_turn_cut_into_segments_interrupts_once():
    metrics = call(
        voice("customer", 0, 10), voice("agent", 4, 8), voice("customer", 10, 20), voice("agent", 8, 15)
    )
    assert (metrics.agent_interruptions, metrics.customer_interruptions) == (1, 0)


def test_shares_sentiment_and_quarters():
    metrics = call(
        voice("customer", 0, 10, "happy"),
        voice("customer", 20, 40, "neutral"),
        voice("customer", 80, 85, "angry"),
        voice("customer", 90, 95, "bored"),
    )
    assert metrics.customer_share == {"angry": 0.125, "happy": 0.25, "neutral": 0.5, "sad": 0, "bored": 0.125}
    assert (metrics.emotion, metrics.sentiment, metrics.worst_moment_s) == ("neutral", 0.125, 80)
    quarters = [metrics.sentiment_q1, metrics.sentiment_q2, metrics.sentiment_q3, metrics.sentiment_q4]
    assert quarters == [pytest.approx(2 / 3), 0, None, -0.5]
    assert metrics.sentiment_change == pytest.approx(-0.5 - 2 / 3)


@pytest.mark.parametrize(("emotion", "expected"), [("angry", 1), ("sad", 0.5), ("happy", 0), ("bored", 0)])
def test_escalation_of_one_emotion_throughout(emotion, expected):
    assert call(voice("customer", 0, 60, emotion)).escalation == pytest.approx(expected)


def test_a_stretch_of_anger_outweighs_filler_and_scattered_false_alarms():
    def hour(angry):
        turns = (
            voice("customer", 10 * n, 10 * n + 5, "angry" if n in angry else "neutral") for n in range(360)
        )
        return call(*turns, duration=3600)

    stretch, scattered = hour({100, 101, 102}), hour(range(0, 360, 30))
    assert stretch.escalation == pytest.approx(0.7 + 0.15 * 3 / 360)
    assert scattered.escalation < 0.25
    assert (stretch.emotion, stretch.worst_moment_s) == ("neutral", 1000)


def test_ending_angry_is_worse_than_calming_down():
    calms = call(voice("customer", 0, 20, "angry"), voice("customer", 30, 50, "neutral"))
    flares = call(voice("customer", 0, 20, "neutral"), voice("customer", 30, 50, "angry"))
    assert flares.escalation - calms.escalation == pytest.approx(0.15)


def test_scoring_the_agent_leaves_the_figures_alone():
    customer = voice("customer", 0, 10, "happy")
    assert call(customer, voice("agent", 20, 90, "angry")) == call(customer, voice("agent", 20, 90))


def test_a_silent_customer_has_no_emotion():
    metrics = call(voice("agent", 0, 10, "happy"))
    assert (metrics.emotion, metrics.escalation, metrics.customer_talk_s) == (None, None, 0)


def test_a_mono_mix_has_emotion_but_nothing_by_role():
    metrics = asdict(call(voice("unknown", 0, 20, "angry", text="no"), channels=(0,)))
    assert (metrics["emotion"], metrics["sentiment"], metrics["talk_s"]) == ("angry", -1, 20)
    assert metrics.pop("customer_share") == {}
    unknown = [name for name in metrics if name.startswith(("customer", "agent", "overlap", "interruptions"))]
    assert {metrics[name] for name in unknown} == {None}


def test_two_unnamed_channels_still_show_interruptions():
    metrics = call(voice("unknown", 0, 10), voice("unknown", 5, 12, channel=1))
    assert (metrics.interruptions, metrics.overlap_s, metrics.customer_interruptions) == (1, 5, None)


def test_a_call_without_voice():
    metrics = call(duration=30)
    assert (metrics.emotion, metrics.sentiment, metrics.loudness_db) == (None, None, None)
    assert (metrics.talk_s, metrics.silence_s, metrics.longest_silence_s) == (0, 30, 30)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    st.lists(
        st.tuples(
            st.sampled_from(["customer", "agent"]),
            st.floats(0, 80),
            st.floats(0.1, 20),
            st.sampled_from(LABELS),
        ),
        min_size=1,
    )
)
def test_times_add_up_and_scores_stay_in_range(rows):
    segments = [voice(role, start, start + length, emotion) for role, start, length, emotion in rows]
    metrics = call(*segments)
    talk = metrics.customer_talk_s + metrics.agent_talk_s - metrics.overlap_s
    assert talk + metrics.silence_s == pytest.approx(100)
    everyone = call(*(replace(segment, role="unknown") for segment in segments))
    assert 0 <= everyone.escalation <= 1 and -1 <= everyone.sentiment <= 1


def test_a_voice_without_a_role_counts_only_in_the_customers_channel():
    sides = voice("customer", 0, 5, "neutral"), voice("agent", 5, 10)
    assert call(*sides, voice("unknown", 10, 30, "angry", speaker=2)).emotion == "angry"
    assert call(*sides, voice("unknown", 10, 30, "angry", channel=2)).emotion == "neutral"
