from dataclasses import replace

import pytest

from ray_ser.features.text import written_words
from ray_ser.models.model import starter_words
from ray_ser.models.words import PASSAGE_WORDS, passages
from ray_ser.records import Segment, Verdict, Word
from ray_ser.scoring.weigh_words import weigh_words

WORDS = starter_words()
COMPLAINT = "Honestly, the way you handled my order is a disgrace."


def turn(text, voice="neutral", confidence=1.0):
    probabilities = {
        label: 0.88 if label == voice else 0.04 for label in ("angry", "happy", "neutral", "sad")
    }
    words = tuple(Word(word, 0, 1, confidence) for word in text.split())
    return Segment(0, "customer", 0, 3, words=words, verdict=Verdict(voice, 0.88, probabilities, {}))


def weigh(segment, language="en", **options):
    return weigh_words([segment], WORDS, language, **options)[0]


@pytest.mark.parametrize(
    ("text", "voice", "emotion", "dissatisfied"),
    [
        (COMPLAINT, "neutral", "angry", True),
        (COMPLAINT, "happy", "angry", True),
        ("We are so disappointed with the sofa.", "neutral", "sad", True),
        ("My number is 4 5 1.", "angry", "angry", True),
        ("Wow, you have been really wonderful!", "angry", "happy", False),
        ("Wow, you have been really wonderful!", "neutral", "happy", False),
        ("Alright, thank you, bye.", "neutral", "neutral", False),
        ("I lost my card on the bus.", "neutral", "neutral", False),
    ],
)
def test_words_and_voice_together(text, voice, emotion, dissatisfied):
    weighed = weigh(turn(text, voice))
    assert (weighed.verdict.emotion, weighed.dissatisfaction >= 0.5) == (emotion, dissatisfied)
    assert sum(weighed.verdict.probabilities.values()) == pytest.approx(1)


@pytest.mark.parametrize(
    ("text", "signal", "near_miss"),
    [
        ("I'll be moving to another bank.", "cancellation", "Please cancel the two o'clock."),
        ("Let me talk to whoever is in charge.", "asks_for_manager", "My manager wants the invoice."),
        ("I'll take you to court over it.", "legal_threat", "My lawyer needs a copy of the policy."),
        ("I was holding for fifty minutes.", "long_wait", "I don't mind holding."),
    ],
)
def test_signals_go_by_meaning(text, signal, near_miss):
    assert signal in weigh(turn(text)).signals
    assert signal not in weigh(turn(near_miss)).signals


def test_doubtful_words_count_for_less():
    assert (
        weigh(turn(COMPLAINT, confidence=0.15)).dissatisfaction
        < weigh(turn(COMPLAINT)).dissatisfaction - 0.15
    )


@pytest.mark.parametrize("stop", [".", ""])
def test_a_complaint_is_found_at_the_end_of_a_long_segment(stop):
    assert (
        "complaint" in weigh(turn(f"The address is 14 Elm Street in Dayton{stop} " * 20 + COMPLAINT)).signals
    )


def test_passages_leave_no_word_out():
    for count in range(4 * PASSAGE_WORDS):
        words = written_words(" ".join(map(str, range(count))))
        parts = list(passages(words))
        assert {word for part in parts for word in part} == set(words)
        assert all(0 < len(part) <= PASSAGE_WORDS for part in parts)


def test_the_voice_alone_decides_without_english_words():
    said = turn(COMPLAINT)
    for weighed in (
        weigh(said, "de"),
        weigh(replace(said, words=None)),
        weigh(turn("... ♪")),
        weigh_words([said], None, "en")[0],
    ):
        assert (weighed.verdict, weighed.signals) == (said.verdict, ()) and weighed.dissatisfaction < 0.05


def test_an_unscored_agent_is_left_alone_and_an_old_model_keeps_its_verdict():
    said = turn(COMPLAINT)
    agent = replace(said, role="agent", verdict=None)
    assert weigh(agent) == agent
    old = weigh(said, keep_verdicts=True)
    assert old.verdict == said.verdict and old.dissatisfaction > 0.5


def test_praise_between_two_complaints_is_sarcasm():
    turns = [turn(COMPLAINT), turn("You people are doing a wonderful job."), turn(COMPLAINT)]
    assert weigh_words(turns[:2], WORDS, "en")[1].signals == ("praise",)
    between = weigh_words(turns, WORDS, "en")[1]
    assert (between.signals, between.verdict.emotion) == ((), "neutral")


def test_a_sentence_that_a_pause_cuts_is_read_whole_and_counts_once():
    first, second = turn("I would like to close"), turn("my account.")
    near = weigh_words([first, replace(second, start_s=4, end_s=5)], WORDS, "en")
    assert ["cancellation" in one.signals for one in near] == [True, False]
    far = weigh_words([first, replace(second, start_s=40, end_s=41)], WORDS, "en")
    assert far[0] == weigh(first)


def test_an_amount_in_figures_is_money():
    assert weigh(turn("I'd like my $60 back.")).signals == weigh(turn("I'd like my 60 dollars back.")).signals
    assert "refund_or_billing" in weigh(turn("I'd like my $60 back.")).signals
