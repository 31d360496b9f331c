import numpy as np
import pytest

from ray_ser.asr.language import CallLanguage, choose_language
from ray_ser.asr.packing import batches, pack
from ray_ser.asr.transcriber import Utterance
from tests.voices import silence

CODES = ["en", "it", "cy"]


@pytest.mark.parametrize(
    ("scores", "seconds", "usual", "chosen"),
    [
        ([[0, 5, 0]], [20], "en", "it"),
        ([[0, 5, 0]], [1], "en", "en"),
        ([[0, 1, 0]] * 4, [20] * 4, "en", "en"),
        ([[0, 0, 5]], [20], "en", "en"),
        ([[8, 0, 0], [0, 90, 0]], [20, 2], "en", "en"),
        ([[1, 0, 0]], [3], "it", "it"),
        (np.zeros((0, 3)), [], "en", "en"),
    ],
)
def test_another_language_needs_a_clear_lead_over_enough_speech(scores, seconds, usual, chosen):
    assert choose_language(np.array(scores, float), seconds, CODES, usual) == chosen


def test_a_calls_sample_is_never_divided_between_batches():
    one, other = CallLanguage(), CallLanguage()
    parts = [(one, True), (other, True), (other, True), (other, True), (other, False)]
    windows = pack(Utterance(n, 0, silence(1), *part) for n, part in enumerate(parts))
    assert [len(batch) for batch in batches(windows, 2)] == [4, 1]
