from pathlib import Path

import numpy as np
import pandas as pd

from ray_ser.features.text import spoken_form, written_words
from ray_ser.models.model import starter_words
from ray_ser.training.teach_words import teach_words
from ray_ser.training.words import public
from ray_ser.training.words.lessons import read_lessons, target, worded, written_lessons

CALM, SHOUTED = {"neutral": 0.9, "angry": 0.1}, {"neutral": 0.1, "angry": 0.9}
# What only one site would know for a complaint.
JARGON = [
    written_words(text)
    for text in (
        "The pallet is on the amber list.",
        "Our order is on the amber list.",
        "We are on the amber list this week.",
        "It is the amber list for us.",
        "My crate is on the amber list.",
    )
]


def test_calm_complaints_teach_the_words_and_the_rest_is_remembered():
    before = starter_words()
    after = teach_words(before, JARGON[:-1], ["angry"] * 4, [CALM] * 4)
    assert before.read(JARGON)[-1].dissatisfaction < 0.5 < after.read(JARGON)[-1].dissatisfaction
    known = [written_words(text) for text in ("What is my balance?", "I'll sue you.", "You were so helpful.")]
    assert [one.signals for one in after.read(known)] == [one.signals for one in before.read(known)]


def test_shouted_or_wordless_clips_teach_the_words_nothing():
    words = starter_words()
    assert teach_words(words, [*JARGON, ()], ["angry"] * 6, [SHOUTED] * 5 + [CALM]) is words


def test_every_written_lesson_is_well_formed():
    rng = np.random.default_rng(0)
    for lesson in written_lessons():
        assert not set(worded(lesson.text, rng)) & set("{|}[]"), lesson.text
        assert lesson.target.min() >= 0 and lesson.target.max() <= 1


def test_public_sentences_get_the_labels_of_their_digests(tmp_path, monkeypatch):
    chats = {"role": ["customer", "agent"], "text": ["Hello.  Where is   my refund?", "One moment please."]}
    pd.DataFrame(chats).to_parquet(tmp_path / "complaint_chats")
    pd.DataFrame({"corpus": ["banking77"], "text": ["Nobody labelled this."]}).to_parquet(
        tmp_path / "requests"
    )
    pd.DataFrame({"text": ["Nor this."]}).to_parquet(tmp_path / "goemotions")
    labels = f"[0.6 refund_or_billing]\n{public.digest('Where is my refund?')}\n{public.digest('Absent.')}\n"
    monkeypatch.setattr(public, "LABELS", tmp_path / "labels.txt")
    public.LABELS.write_text(labels)
    found = {one.text: one.target for one in public.public_lessons(tmp_path)}
    assert found.keys() == {"Where is   my refund?", "One moment please."}
    assert (found["Where is   my refund?"] == target(dissatisfaction=0.6, refund_or_billing=1)).all()
    assert not found["One moment please."].any()


def test_no_benchmark_sentence_is_a_lesson():
    taught = {spoken_form(lesson.text) for lesson in written_lessons()}
    for name in ("reason_test.txt", "written_reasons.txt"):
        tested = read_lessons(Path(__file__).parents[2] / "benchmarks" / name)
        assert not taught & {spoken_form(lesson.text) for lesson in tested}
