import numpy as np

from ray_ser.training.words.mishearing import Ear

SAID = ["please", "cancel", "the", "plan", "that", "you", "billed", "me", "for"]


def transcripts(said, count=400):
    ear = Ear(said, np.random.default_rng(0))
    return [ear.hear(said) for _ in range(count)]


def test_most_words_are_heard_right_and_the_slips_are_whispers_own():
    words = [word for heard in transcripts(SAID) for word in heard]
    slips = [word for word in words if word.text not in SAID]
    assert 0.02 < len(slips) / len(words) < 0.25
    assert "build" in {word.text for word in slips}
    assert np.mean([word.confidence for word in slips]) < np.mean([word.confidence for word in words]) - 0.15


def test_a_very_short_sentence_keeps_its_words():
    assert {" ".join(word.text for word in heard) for heard in transcripts(["cancel", "it"])} == {"cancel it"}
