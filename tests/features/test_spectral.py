import librosa
import numpy as np
import pytest

from ray_ser.features.spectral import spectral
from ray_ser.records import SAMPLE_RATE

NOISE = np.random.default_rng(0).normal(0, 0.1, SAMPLE_RATE).astype(np.float32)


def test_the_161_features_are_librosas():
    given = {"y": NOISE, "sr": SAMPLE_RATE, "n_fft": 1024, "hop_length": 512}
    parts = (
        librosa.power_to_db(librosa.feature.melspectrogram(**given)),
        librosa.feature.mfcc(**given),
        librosa.feature.zero_crossing_rate(NOISE, frame_length=1024, hop_length=512),
        librosa.feature.chroma_stft(**given, tuning=0),
    )
    assert spectral(NOISE).shape == (32, 161)
    assert spectral(NOISE) == pytest.approx(np.vstack(parts).T, abs=0.001)


@pytest.mark.parametrize("gain", [1, 0.01])
def test_a_pause_is_removed_at_any_level(gain):
    paused = gain * np.concatenate([NOISE, NOISE / 300, NOISE / 300, NOISE])
    assert 63 <= len(spectral(paused)) <= 66


@pytest.mark.parametrize("waveform", [0 * NOISE, NOISE[:1]], ids=["silence", "one sample"])
def test_some_frame_is_always_left(waveform):
    features = spectral(waveform)
    assert len(features) and np.isfinite(features.astype(np.float16)).all()
