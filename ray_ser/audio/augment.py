"""Random rooms, microphones, levels, lines and cuts, so that a model cannot learn any one of them."""

import numpy as np
import soxr
from scipy import fft, signal

from ray_ser.audio.level import decibels, rms
from ray_ser.audio.telephone import Codec, telephone
from ray_ser.records import SAMPLE_RATE, Waveform

CODECS: tuple[Codec, ...] = ("mu-law", "mu-law", "mu-law", "a-law", "gsm", "opus", "mp3")
GAIN_DB = (-12, 12)
SHORTEST_CUT_S = 0.5


def augment(waveform: Waveform, rng: np.random.Generator) -> Waveform:
    """The same sound, as another caller's equipment might deliver it."""
    level = rms(waveform)
    if rng.random() < 0.3:
        waveform = _reverberate(waveform, rng)
    if rng.random() < 0.7:
        waveform = _equalise(waveform, rng)
    if rng.random() < 0.3:
        waveform = _suppress_noise(waveform, rng)
    waveform = waveform * (level / rms(waveform))
    if rng.random() < 0.5:
        waveform = waveform + coloured_noise(len(waveform), rng) * level * decibels(-rng.uniform(12, 40))
    gain = min(decibels(rng.uniform(*GAIN_DB)), 1.2 / max(float(np.abs(waveform).max()), 1e-6))
    waveform = (waveform * gain).clip(-1, 1).astype(np.float32)
    if rng.random() < 0.9:
        band_hz = (300, 3400) if rng.random() < 0.4 else (rng.uniform(50, 350), rng.uniform(3200, 3950))
        waveform = telephone(waveform, CODECS[rng.integers(len(CODECS))], band_hz)
    return waveform


def random_cut(start: int, stop: int, rng: np.random.Generator) -> slice:
    """The voice between two samples as the segmenter might cut it: loosely, or as one short turn."""
    shortest = int(SHORTEST_CUT_S * SAMPLE_RATE)
    if rng.random() < 0.2 and stop - start > 2 * shortest:
        length = int(rng.integers(shortest, stop - start))
        first = int(rng.integers(start, stop - length))
        return slice(first, first + length)
    before, after = (rng.uniform(-0.04, 0.15, 2) * SAMPLE_RATE).astype(int).clip(-((stop - start) // 4))
    return slice(max(0, start - before), stop + after)


def change_speed(waveform: Waveform, rng: np.random.Generator) -> Waveform:
    """Half the time, a slightly larger or smaller speaker: pitch, formants and pace move together."""
    if rng.random() < 0.5 or len(waveform) < SHORTEST_CUT_S * SAMPLE_RATE:
        return waveform
    return soxr.resample(waveform, SAMPLE_RATE * rng.uniform(0.92, 1.08), SAMPLE_RATE)


def coloured_noise(samples: int, rng: np.random.Generator) -> Waveform:
    """Noise of unit power, anywhere from white to brown."""
    noise = signal.lfilter([1], [1, -rng.uniform(0, 0.99)], rng.standard_normal(samples)).astype(np.float32)
    return noise / rms(noise)


def _reverberate(waveform: Waveform, rng: np.random.Generator) -> Waveform:
    decay_s = rng.uniform(0.1, 0.6)
    time_s = np.arange(int(decay_s * SAMPLE_RATE)) / SAMPLE_RATE
    response = (rng.standard_normal(len(time_s)) * 10 ** (-3 * time_s / decay_s)).astype(np.float32)
    response *= decibels(-rng.uniform(3, 18)) / np.linalg.norm(response)
    response[0] = 1
    return signal.fftconvolve(waveform, response)[: len(waveform)]


def _equalise(waveform: Waveform, rng: np.random.Generator) -> Waveform:
    size = fft.next_fast_len(len(waveform), real=True)
    knots_hz = [0, 200, 500, 1000, 2000, 3000, 4500, 8000]
    gains_db = rng.normal(0, 3, len(knots_hz)) + np.linspace(-1, 1, len(knots_hz)) * rng.uniform(-6, 6)
    curve = np.interp(fft.rfftfreq(size, 1 / SAMPLE_RATE), knots_hz, 10 ** (gains_db / 20))
    return fft.irfft(fft.rfft(waveform, size) * curve.astype(np.float32), size)[: len(waveform)]


def _suppress_noise(waveform: Waveform, rng: np.random.Generator) -> Waveform:
    """Spectral subtraction, as handsets and softphones apply it. It also removes a studio's own hum."""
    if len(waveform) < 512:
        return waveform
    spectrum = signal.stft(waveform, nperseg=512)[2]
    power = np.abs(spectrum) ** 2 + 1e-14
    floor = np.percentile(power, 15, axis=1, keepdims=True) * rng.uniform(4, 12)
    return signal.istft(spectrum * (1 - floor / power).clip(0.05, 1))[1][: len(waveform)]
