"""How loud a waveform is."""

import numpy as np

from ray_ser.records import Waveform


def rms(waveform: Waveform) -> float:
    return float(np.sqrt(np.mean(np.square(waveform)) + 1e-12))


def decibels(gain_db: float) -> float:
    return 10 ** (gain_db / 20)
