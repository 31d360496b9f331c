"""The framing and the spectra that both papers' features start from. Neither paper gives its framing."""

from functools import cache

import librosa
import numpy as np

from ray_ser.records import SAMPLE_RATE, Waveform

WINDOW, HOP = 1024, 512
"""64 ms every 32 ms. The hop is librosa's default."""
MEL_BANDS, MFCCS = 128, 20


def at_least_one_window(waveform: Waveform) -> Waveform:
    return librosa.util.fix_length(waveform, size=max(WINDOW, len(waveform)))


def power_spectrum(waveform: Waveform) -> np.ndarray:
    """[bins, frames]"""
    return np.abs(librosa.stft(waveform, n_fft=WINDOW, hop_length=HOP)) ** 2


def log_mel(power: np.ndarray) -> np.ndarray:
    return librosa.power_to_db(_mel_filters() @ power)


def mfcc(log_mel: np.ndarray) -> np.ndarray:
    return librosa.feature.mfcc(S=log_mel, n_mfcc=MFCCS)


@cache
def _mel_filters() -> np.ndarray:
    """librosa would build them anew for each clip, which takes longer than using them."""
    return librosa.filters.mel(sr=SAMPLE_RATE, n_fft=WINDOW, n_mels=MEL_BANDS)
