"""Synthetic sounds that a line carries besides voices. The first stage learns to reject them."""

import numpy as np
from scipy import signal

from ray_ser.audio.augment import coloured_noise
from ray_ser.audio.level import decibels, rms
from ray_ser.records import SAMPLE_RATE, Waveform

KEYPAD_HZ = [(low, high) for low in (697, 770, 852, 941) for high in (1209, 1336, 1477)]
PROGRESS_HZ = [(350, 440), (440, 480), (480, 620), (400, 450), (425,), (1000,), (1400,), (2100,)]


def non_voice(rng: np.random.Generator) -> Waveform:
    """Tones, noise, music, or what a handset picks up between words, up to 4 s long."""
    time_s = np.arange(int(rng.uniform(0.3, 2) ** 2 * SAMPLE_RATE) + SAMPLE_RATE // 4) / SAMPLE_RATE
    sources = (_tones, _noise, _notes, _knocks, _clicks, _breath, _breath, _rustle)
    sound = sources[rng.integers(len(sources))](time_s, rng)
    if rng.random() < 0.25:
        other = (_noise, _knocks, _clicks, _breath, _rustle)[rng.integers(5)](time_s, rng)
        sound = sound / rms(sound) + other / rms(other) * decibels(rng.uniform(-15, 0))
    if rng.random() < 0.6:  # The segmenter leaves a little silence around a burst.
        sound = np.pad(sound, SAMPLE_RATE // 10)
    if rng.random() < 0.7:  # Vocal sounds are recorded in rooms, so a noise floor must not give them away.
        sound = sound + _coloured(len(sound), rng) * rms(sound) * decibels(-rng.uniform(10, 40))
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


def _clicks(time_s: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Keys, a mouse, lips or crackle: impulses that ring for a moment in something small."""
    impulses = np.zeros(len(time_s))
    count = 1 + rng.poisson(time_s[-1] * 10 ** rng.uniform(0, 2))
    impulses[rng.integers(len(time_s) - 400, size=count)] = rng.lognormal(0, 0.8, count)
    since_s = time_s[: SAMPLE_RATE // 8]
    modes = zip(10 ** rng.uniform(2, 3.6, 4), 10 ** rng.uniform(-3.3, -1.6, 4), strict=True)
    ring = sum(np.cos(2 * np.pi * hz * since_s) * _struck(since_s, decay_s) for hz, decay_s in modes)
    ring += _coloured(len(since_s), rng) * _struck(since_s, rng.uniform(0.001, 0.02)) * rng.uniform(0, 2)
    return signal.fftconvolve(impulses, ring)[: len(time_s)]


def _breath(time_s: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Air through the mouth or the nose, which may also buffet the microphone."""
    air = rng.standard_normal(len(time_s))
    formants_hz = rng.uniform((350, 1100, 2200, 3200), (900, 2000, 3000, 4500))
    sound = sum(
        rng.lognormal(0, 0.8) * signal.lfilter(*signal.iirpeak(hz, rng.uniform(2, 10), SAMPLE_RATE), air)
        for hz in formants_hz
    )
    wind = signal.lfilter(*signal.butter(2, rng.uniform(80, 500), fs=SAMPLE_RATE), air)
    breaths = max(1, round(time_s[-1] / rng.uniform(0.6, 2)))
    swell = np.abs(np.sin(np.pi * breaths * (time_s / time_s[-1]) ** rng.uniform(0.5, 1.5)))
    return (sound + wind * rng.choice([0, 1, 8])) * swell ** rng.uniform(0.5, 4)


def _rustle(time_s: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Paper, cloth or a handset that is moved: noises whose levels jump about."""
    sound = np.zeros(len(time_s))
    for _ in range(rng.integers(1, 4)):
        knots_s = np.arange(0, time_s[-1] + 0.2, 10 ** rng.uniform(-2.2, -0.7))
        levels = rng.lognormal(0, rng.uniform(0.5, 1.8), len(knots_s))
        sound += _coloured(len(time_s), rng) * np.interp(time_s, knots_s, levels)
    return sound


def _coloured(samples: int, rng: np.random.Generator) -> np.ndarray:
    """Noise of unit power with a resonance somewhere."""
    noise = coloured_noise(samples, rng)
    peak = signal.iirpeak(10 ** rng.uniform(2.2, 3.6), rng.uniform(1, 6), SAMPLE_RATE)
    noise = noise + signal.lfilter(*peak, noise) * rng.uniform(0, 6)
    return noise / rms(noise)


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
