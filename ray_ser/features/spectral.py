"""The second paper's 161 combined features: 128 log-mel bands, 20 MFCC, zero-crossing rate and 12 chroma."""

from functools import cache

import librosa
import numpy as np

from ray_ser.features.spectrum import HOP, WINDOW, at_least_one_window, log_mel, mfcc, power_spectrum
from ray_ser.records import SAMPLE_RATE, Waveform

SILENCE_DB = 40
"""A frame this far below the loudest one is silence."""


def spectral(waveform: Waveform) -> np.ndarray:
    """[frames, 161], without the silent frames. The mel bands come first, as some CNNs read only them."""
    waveform = at_least_one_window(waveform)
    power = power_spectrum(waveform)
    mel = log_mel(power)
    crossings = librosa.feature.zero_crossing_rate(waveform, frame_length=WINDOW, hop_length=HOP)
    chroma = librosa.util.normalize(_chroma_filters() @ power)
    sounding = librosa.power_to_db(power.sum(0), ref=np.max) > -SILENCE_DB
    return np.vstack([mel, mfcc(mel), crossings, chroma]).T[sounding]


@cache
def _chroma_filters() -> np.ndarray:
    return librosa.filters.chroma(sr=SAMPLE_RATE, n_fft=WINDOW)
