import numpy as np
import pytest

from ray_ser.audio.augment import CODECS, augment, random_cut
from ray_ser.audio.level import rms
from ray_ser.audio.non_voice import non_voice
from ray_ser.audio.telephone import telephone
from ray_ser.records import SAMPLE_RATE
from tests.voices import AGENT, turns


def tone(hz):
    return (0.2 * np.sin(2 * np.pi * hz * np.arange(SAMPLE_RATE) / SAMPLE_RATE)).astype(np.float32)


@pytest.mark.parametrize("codec", sorted(set(CODECS)))
def test_the_line_keeps_its_band_alone(codec):
    low, middle, high = (rms(telephone(tone(hz), codec)) for hz in (80, 1000, 6000))
    assert middle == pytest.approx(rms(tone(1000)), rel=0.3)
    assert max(low, high) < middle / 20


@pytest.mark.parametrize("samples", [1, 300, 20_000])
def test_copies_keep_their_length_and_stay_finite(samples):
    speech = turns(AGENT)[0][4000:][:samples]
    for seed in range(25):
        copy = augment(speech, np.random.default_rng(seed))
        assert copy.shape == speech.shape and copy.dtype == np.float32 and np.isfinite(copy).all()
        assert len(speech[random_cut(0, samples, np.random.default_rng(seed))])


def test_a_seed_decides_the_copy():
    first, again, other = (augment(turns(AGENT)[0], np.random.default_rng(seed)) for seed in (1, 1, 2))
    assert np.array_equal(first, again) and not np.allclose(first, other)


def test_non_voice_sounds_are_audible_and_within_full_scale():
    rng = np.random.default_rng(0)
    for sound in (non_voice(rng) for _ in range(30)):
        assert rms(sound) > 0.003 and np.abs(sound).max() <= 1
