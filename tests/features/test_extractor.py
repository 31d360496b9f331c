import numpy as np
import pytest

from ray_ser.errors import UsageError
from ray_ser.features.extractor import Extractor, Features
from ray_ser.features.text import spoken_form, written_words
from ray_ser.models.default_recipe import DEFAULT
from ray_ser.pretrained.arithmetic import Arithmetic
from ray_ser.records import Word
from tests.voices import AGENT, turns

TINY = DEFAULT.features.changed(encoder="tiny")


def test_fast_features_lie_close_to_the_float_ones():
    fast, plain = (
        np.concatenate([Extractor(TINY, arithmetic).hear(turn).acoustic for turn in turns(AGENT)]).astype(
            float
        )
        for arithmetic in (None, Arithmetic())
    )
    assert np.linalg.norm(fast - plain) < 0.3 * np.linalg.norm(plain - plain.mean(0))


def test_waveforms_that_are_heard_together_keep_their_own_features():
    waveforms = [*turns(AGENT)[:2], turns(AGENT)[2][:700]]
    for arithmetic, gap in ((Arithmetic.fastest(), 0), (Arithmetic(frames_at_once=10_000), 0.01)):
        extractor = Extractor(TINY, arithmetic)
        for waveform, together in zip(waveforms, extractor.hear_all(waveforms), strict=True):
            assert np.abs(together.acoustic - extractor.hear(waveform).acoustic).max() <= gap


@pytest.mark.parametrize("samples", [1, 700, 40 * 16_000])
def test_any_length_gives_one_finite_row(samples):
    acoustic = Extractor(TINY).hear(np.resize(turns(AGENT)[0], samples)).acoustic
    assert len(acoustic) == 1 and np.isfinite(acoustic).all()


def test_a_depth_past_the_encoder_is_refused():
    with pytest.raises(UsageError, match="has 4 layers"):
        Extractor(TINY.changed(depth=9)).load()


def test_word_pieces_take_their_words_confidence_and_no_words_give_none():
    words = [Word("Unrefundable,", 0, 1, 0.25), Word("...", 1, 1, 0.9), Word("fee", 1, 2, 0.75)]
    read, empty, marks = Extractor(TINY).read([Features()] * 3, [words, [], words[1:2]])
    assert len(read.pieces) == len(read.confidences) > 2
    assert set(read.confidences[:-1]) == {0.25} and read.confidences[-1] == 0.75
    assert empty.pieces is None and marks.pieces is None


def test_typed_and_heard_text_look_alike():
    assert spoken_form("I’m FURIOUS!! [noise] Really.") == "i'm furious really"
    assert [word.confidence for word in written_words("Two words")] == [1, 1]
