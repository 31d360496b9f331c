from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import soundfile

import ray_ser
from benchmarks.in_memory import decode_bytes
from ray_ser import ScoreOptions
from ray_ser.audio.arrays import from_array
from ray_ser.records import SAMPLE_RATE
from ray_ser.scoring import passages
from ray_ser.scoring.call import Call, Heard, Portion
from tests.voices import AGENT, CALL, CUSTOMER, paced, silence, turns


@pytest.fixture(scope="module")
def loaded():
    return ray_ser.Scorer()


@pytest.fixture
def scorer(loaded):
    loaded.options = ScoreOptions(customer_channel="left")
    return loaded


def call_of(*parts):
    return Call(from_array(np.concatenate(parts), SAMPLE_RATE))


def test_by_default_agents_get_no_emotion_and_numbers_are_masked(scorer):
    segments = scorer.score(CALL).segments
    assert [segment.role for segment in segments] == ["agent", "customer"] * 4
    assert all((segment.verdict is None) == (segment.role == "agent") for segment in segments)
    assert "check my balance" in segments[1].text
    assert "[" in segments[3].text and not any(letter.isdigit() for letter in segments[3].text)


def test_a_calm_complaint_escalates_the_call_even_if_no_text_is_kept(scorer):
    scorer.options = replace(scorer.options, transcripts="none")
    result = scorer.score(CALL)
    [quote] = (segment for segment in result.segments if "complaint" in segment.signals)
    assert result.metrics.escalation >= 0.5 and result.metrics.worst_moment_s == quote.start_s
    assert (result.reasons[0], quote.verdict.emotion, quote.text) == ("complaint", "angry", None)


def test_options_swap_roles_score_agents_and_drop_text(scorer):
    scorer.options = ScoreOptions(customer_channel="right", score_agents=True, transcripts="none")
    segments = scorer.score(CALL).segments
    assert segments[0].role == "customer"
    assert all(segment.verdict and segment.text is None for segment in segments)


def test_a_mix_has_no_roles_even_in_two_identical_channels(scorer):
    [segment] = scorer.score(np.stack([turns(AGENT)[0]] * 2), SAMPLE_RATE).segments
    assert segment.role == "unknown" and segment.verdict


def test_a_path_bytes_and_an_array_agree(scorer):
    assert scorer.score(str(CALL)).segments == scorer.score(CALL.read_bytes()).segments
    texts = [[s.text for s in scorer.score(*source).segments] for source in ([CALL], soundfile.read(CALL))]
    assert texts[0] == texts[1]


def test_bad_input_names_its_cause(scorer, tmp_path):
    with pytest.raises(ray_ser.RecordingError, match="gone.wav"):
        scorer.score(tmp_path / "gone.wav")
    with pytest.raises(ray_ser.RecordingError):
        scorer.score(b"not audio at all")
    with pytest.raises(ray_ser.RaySerError, match="sample_rate"):
        scorer.score(silence(1))
    with pytest.raises(ray_ser.RaySerError, match="transcripts is 'redact'"):
        ScoreOptions(transcripts="redact")


def test_a_call_does_not_depend_on_the_others(scorer, monkeypatch):
    monkeypatch.setattr(passages, "PASSAGE_S", 5)
    monkeypatch.setattr(passages, "BATCH_S", 9)
    call = call_of(*(part for turn in turns(CUSTOMER) for part in (turn, silence(1))))
    others = [call_of(paced(turn, 1.2)) for turn in turns(AGENT)[:2]]
    alone, among = scorer.score_calls([call])[0].segments, scorer.score_calls([*others, call])[2].segments
    assert [segment.words for segment in alone] == [segment.words for segment in among]
    for first, second in zip(alone, among, strict=True):
        assert first.verdict.probabilities == pytest.approx(second.verdict.probabilities, abs=1e-3)


def test_furious_words_in_the_same_voice_score_angrier(scorer):
    calm, furious = (scorer.score(turns(CUSTOMER)[turn], SAMPLE_RATE).segments[0].verdict for turn in (0, 2))
    assert calm.emotion == "neutral"
    assert furious.probabilities["angry"] > 3 * calm.probabilities["angry"]


def test_silence_tones_and_noise_get_no_emotion(scorer):
    time_s = np.arange(12 * SAMPLE_RATE) / SAMPLE_RATE
    ring = 0.1 * (np.sin(2 * np.pi * 440 * time_s) + np.sin(2 * np.pi * 480 * time_s)) * (time_s % 6 < 2)
    static = np.random.default_rng(0).normal(0, 0.05, len(time_s)) * (time_s % 3 < 0.5)
    for result in scorer.score_calls([call_of(silence(3)), call_of(ring), call_of(static)]):
        assert result.segments == () and result.metrics.emotion is None


def test_vocal_bursts_are_told_from_speech(scorer, corpora):
    laughs = pd.read_parquet(corpora / "emogator" / "part-0.parquet").query("label == 'happy'").audio[:12]
    events = [
        s.vocal_event for laugh in laughs for s in scorer.score(laugh["bytes"]).segments if s.kind == "vocal"
    ]
    assert len(events) >= 10 and events.count("laugh") >= 7


def test_the_portions_of_a_call_add_up_to_the_whole(scorer, monkeypatch):
    monkeypatch.setattr(passages, "PASSAGE_S", 2)
    monkeypatch.setattr(passages, "SAMPLE_S", 1)
    audio = from_array(*soundfile.read(CALL))
    whole, *portions = scorer.listen([Call(audio), *(Call(audio, portion=Portion(n, 3)) for n in range(3))])
    assert all(portion.traces and portion.language == "en" for portion in portions)
    ours, theirs = (
        [
            (one.start_s, one.speaker, one.words, one.verdict and one.verdict.emotion)
            for one in result.segments
        ]
        for result in map(scorer.finish, (Heard.joined(portions), whole))
    )
    assert ours == theirs


def test_each_half_of_the_network_meets_a_segment_once(scorer, monkeypatch):
    rows = {"hear": 0, "read": 0}
    for half in rows:
        original = getattr(scorer.model.network, half)

        def counted(*arguments, half=half, original=original):
            rows[half] += len(arguments[half == "read"].acoustic)
            return original(*arguments)

        monkeypatch.setattr(scorer.model.network, half, counted)
    assert [segment.speaker for segment in scorer.score(CALL).segments] == [1, 0] * 4
    assert rows == {"hear": 8, "read": 4}


def test_each_call_gets_its_own_language(scorer, corpora):
    clips = pd.read_parquet(corpora / "emodb" / "part-0.parquet").query("label == 'neutral'").audio[:6]
    german = call_of(
        *(part for clip in clips for part in (decode_bytes(clip["bytes"]).block[:, 0], silence(1)))
    )
    first, second = scorer.score_calls([german, call_of(turns(AGENT)[0])])
    assert (first.language, second.language) == ("de", "en")


def test_a_named_language_wins_and_one_that_cannot_be_masked_keeps_no_text(scorer):
    call = call_of(turns(CUSTOMER)[1])
    scorer.options = ScoreOptions(language="EN")
    english, russian, zulu = scorer.score_calls([replace(call, language=code) for code in (None, "ru", "zu")])
    assert english.language == "en" and english.segments[0].text
    assert "language_unsupported" not in english.warnings
    for result, code in ((russian, "ru"), (zulu, "zu")):
        assert (result.language, result.segments[0].text) == (code, None)
        assert "language_unsupported" in result.warnings and result.segments[0].verdict
