"""The real library. The model at hand is Korean, so these check times and confidences, not spelling."""

from pathlib import Path

import numpy as np
import pytest
import soundfile
import soxr

from ray_ser.asr.choice import check_transcriber, load_transcriber
from ray_ser.asr.transcriber import Utterance
from ray_ser.audio.arrays import from_array
from ray_ser.errors import ModelError
from ray_ser.records import SAMPLE_RATE


@pytest.fixture(scope="module")
def transcriber(vosk_model):
    return load_transcriber("vosk", vosk_model, "en")


def greeting(rate=8000):
    """The first 1.5 s of the example call's agent, from a recording at this rate."""
    call, call_rate = soundfile.read(Path(__file__).parents[2] / "examples/call.wav", dtype="float32")
    agent = call[np.argmax(np.abs(call[:, 1]) > 0.05) :, 1][: round(1.5 * call_rate)]
    audio = from_array(soxr.resample(agent, call_rate, rate), rate)
    return audio.read(0, 0, audio.samples)


@pytest.mark.parametrize("rate", [8000, 16000])
def test_words_are_timed_from_the_recordings_start(transcriber, rate):
    [words] = transcriber.transcribe([Utterance("a", 60, greeting(rate))])
    times = [time for word in words for time in (word.start_s, word.end_s)]
    assert words and times == sorted(times) and times[0] >= 60 and times[-1] <= 61.5
    assert all(word.text and 0 < word.confidence <= 1 for word in words)


def test_words_before_a_long_pause_are_kept(transcriber):
    waveform = np.concatenate([greeting(), np.zeros(3 * SAMPLE_RATE, np.float32), greeting()])
    [words] = transcriber.transcribe([Utterance("a", 0, waveform)])
    assert words[0].start_s < 1.5 and words[-1].end_s > 4.5


def test_what_came_before_changes_nothing(transcriber):
    spoken, empty = Utterance("a", 0, greeting()), Utterance("a", 0, greeting()[:0])
    first, nothing, again = transcriber.transcribe([spoken, empty, spoken])
    assert first and first == again and nothing == ()


@pytest.mark.parametrize(
    ("name", "cause"), [(None, "needs a model"), ("absent", "not a local folder"), (".", "no am/final.mdl")]
)
def test_a_missing_model_says_where_to_get_one(tmp_path, name, cause):
    with pytest.raises(ModelError, match=f"{cause}.*alphacephei.com/vosk/models"):
        check_transcriber("vosk", name and str(tmp_path / name), "en")


def test_a_damaged_model_is_named(tmp_path):
    pytest.importorskip("vosk")
    (tmp_path / "am").mkdir()
    (tmp_path / "am/final.mdl").write_text("not a model")
    with pytest.raises(ModelError, match="damaged or incomplete"):
        load_transcriber("vosk", str(tmp_path), "en")
