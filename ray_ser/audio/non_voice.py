"""Synthetic sounds that a line carries besides voices. The first stage learns to reject them."""

import numpy as np

from ray_ser.audio.augment import coloured_noise
from ray_ser.audio.level import decibels, rms
from ray_ser.records import SAMPLE_RATE, Waveform

KEYPAD_HZ = [(low, high) for low in (697, 770, 852, 941) for high in (1209, 1336, 1477)]
PROGRESS_HZ = [(350, 440), (440, 480), (480, 620), (400, 450), (425,), (1000,), (1400,), (2100,)]


def non_voice(rng: np.random.Generator) -> Waveform:
    """A tone, a noise, a knock or a few notes of music, up to 4 s long."""
    time_s = np.arange(int(rng.uniform(0.3, 2) ** 2 * SAMPLE_RATE) + SAMPLE_RATE // 4) / SAMPLE_RATE
    sound = (_tones, _tones, _noise, _knocks, _notes, _notes)[rng.integers(6)](time_s, rng)
    if rng.random() < 0.6:  # The segmenter leaves a little silence around a burst.
        sound = np.pad(sound, SAMPLE_RATE // 10)
    return (sound / rms(sound) * decibels(rng.uniform(-45, -15))).clip(-1, 1).astype(np.float32)


def _tones(time_s: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    if rng.random() < 0.5:
        period_s = rng.uniform(0.12, 0.6)
        keys = np.array(KEYPAD_HZ)[rng.integers(len(KEYPAD_HZ), size=64)]
        pitches_hz = keys[(time_s / period_s).astype(int)].T
    else:
        period_s = rng.uniform(0.4, 6)
        chord = (
            PROGRESS_HZ[rng.integers(len(PROGRESS_HZ))] if rng.random() < 0.7 else (rng.uniform(200, 3000),)
        )
        pitches_hz = np.array(chord)[:, None]
    sounding = time_s % period_s < period_s * rng.uniform(0.4, 0.8)
    return np.sin(2 * np.pi * pitches_hz * time_s).sum(0) * sounding


def _noise(time_s: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    mains_hz = rng.choice([50, 60])
    hum = sum(rng.random() / k * np.sin(2 * np.pi * mains_hz * k * time_s) for k in range(1, 20))
    swell = 1 + rng.uniform(0, 0.8) * np.sin(2 * np.pi * rng.uniform(0.1, 3) * time_s)
    return coloured_noise(len(time_s), rng) * swell + hum * rng.choice([0, 0, 3, 30])


def _knocks(time_s: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    onsets_s = np.append(rng.uniform(0, time_s[-1], rng.integers(10)), 0)
    decay_s = rng.uniform(0.003, 0.06)
    envelope = sum(rng.uniform(0.2, 1) * _struck(time_s - onset_s, decay_s) for onset_s in onsets_s)
    return coloured_noise(len(time_s), rng) * (envelope + 0.003)


def _notes(time_s: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    beat_s, decay_s = rng.uniform(0.15, 0.7), rng.uniform(0.1, 1.5)
    timbre = rng.random(6) / np.arange(1, 7) ** rng.uniform(0.5, 2.5)
    music = np.zeros(len(time_s), np.float32)
    for onset_s in np.arange(0, time_s[-1], beat_s):
        first = int(onset_s * SAMPLE_RATE)
        since_s = time_s[: min(len(time_s) - first, int(3 * decay_s * SAMPLE_RATE))].astype(np.float32)
        for semitone in rng.integers(-20, 14, rng.integers(1, 4)):
            phase = float(2 * np.pi * 440 * 2 ** (semitone / 12)) * since_s
            note = sum(float(weight) * np.sin(k * phase) for k, weight in enumerate(timbre, 1))
            music[first : first + len(since_s)] += note * _struck(since_s, decay_s)
    return music


def _struck(since_s: np.ndarray, decay_s: float) -> np.ndarray:
    return np.exp(-np.abs(since_s) / decay_s) * (since_s >= 0)
