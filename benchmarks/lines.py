"""Faults of a two-channel line, for calls of [samples, channel] at 16 kHz."""

import numpy as np
from scipy import signal

from ray_ser.audio.level import decibels
from ray_ser.audio.telephone import telephone
from ray_ser.records import SAMPLE_RATE


def delayed(waveform, seconds):
    return np.pad(waveform, (round(seconds * SAMPLE_RATE), 0))[: len(waveform)]


def echo_of(waveform, gain_db, delay_s, rng=None, codec=None):
    """With `rng`, through a room whose tail is as strong as the direct sound."""
    echo = waveform
    if rng is not None:
        decay_s = rng.uniform(0.2, 0.5)
        time_s = np.arange(int(decay_s * SAMPLE_RATE)) / SAMPLE_RATE
        response = rng.standard_normal(len(time_s)) * 10 ** (-3 * time_s / decay_s)
        response /= np.linalg.norm(response)
        response[0] = 1
        echo = signal.fftconvolve(echo, response)[: len(waveform)].astype(np.float32)
    if codec:
        echo = telephone(echo, codec)
    return delayed(echo, delay_s) * np.float32(decibels(gain_db) * waveform.std() / echo.std())


def babble(voices, samples, rng, talkers=6):
    """Several people talking at once, at unit power. `voices` are stretches of speech."""
    lines = [
        np.resize(
            np.concatenate([voices[n] / voices[n].std() for n in rng.permutation(len(voices))]), samples
        )
        for _ in range(talkers)
    ]
    return (sum(lines) / sum(lines).std()).astype(np.float32)
