import subprocess
import sys

import numpy as np
import pytest

from benchmarks.plain_prosody import plain_prosody
from ray_ser.features.prosody import prosody
from ray_ser.records import SAMPLE_RATE
from tests.audio.sounds import tones

CQT, F0 = slice(20, 32), 32


def vowel(pitch):
    return tones(pitch, 2 * pitch, 3 * pitch, seconds=0.6, rate=SAMPLE_RATE) @ np.float32([1, 0.5, 0.3])


def test_the_fast_features_follow_plain_librosa():
    waveform = np.concatenate([vowel(110), vowel(262)])
    fast, plain = prosody(waveform), plain_prosody(waveform)
    assert fast.shape == plain.shape == (38, 33)
    assert fast[:, :20] == pytest.approx(plain[:, :20], abs=0.01)
    assert np.abs(fast - plain)[:, CQT].mean() < 0.02
    steady = np.r_[2:16, 22:36]
    assert fast[steady, F0] == pytest.approx(plain[steady, F0], rel=0.01)
    assert fast[[8, 28], F0] == pytest.approx([110, 262], rel=0.01)
    assert fast[[8, 28], CQT].argmax(1).tolist() == [9, 0]  # The notes A and C.


def test_noise_and_silence_have_no_pitch():
    noise = np.random.default_rng(0).normal(0, 0.1, SAMPLE_RATE).astype(np.float32)
    assert not prosody(np.concatenate([noise, 0 * noise]))[:, F0].any()


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("samples", [1, 511, 1024, 1537])
def test_the_shortest_clips_have_features(samples):
    features = prosody(vowel(200)[:samples])
    assert len(features) >= 3 and np.isfinite(features.astype(np.float16)).all()


def test_choosing_a_recipe_imports_neither_librosa_nor_vosk():
    code = (
        "import sys, ray_ser.scoring.scorer, ray_ser.models.catalogue;"
        "print({'librosa', 'vosk'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
