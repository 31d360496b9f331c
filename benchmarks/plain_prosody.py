"""The first paper's features as plain librosa calls, to compare the product's with."""

import librosa
import numpy as np

from ray_ser.features.prosody import HIGHEST_F0_HZ, LOWEST_HZ, NOTES, OCTAVES
from ray_ser.features.spectrum import HOP, WINDOW, at_least_one_window
from ray_ser.records import SAMPLE_RATE, Waveform


def plain_prosody(waveform: Waveform) -> np.ndarray:
    """The reference for `prosody`: one librosa call for each part, with pyin for F0."""
    y, sr = at_least_one_window(waveform), SAMPLE_RATE
    cepstrum = librosa.feature.mfcc(y=y, sr=sr, n_fft=WINDOW, hop_length=HOP)
    cqt = librosa.feature.chroma_cqt(
        y=y, sr=sr, hop_length=HOP, fmin=LOWEST_HZ, n_octaves=OCTAVES, bins_per_octave=NOTES, tuning=0
    )
    f0, _, _ = librosa.pyin(
        y, fmin=LOWEST_HZ, fmax=HIGHEST_F0_HZ, sr=sr, frame_length=WINDOW, hop_length=HOP, fill_na=0
    )
    return np.vstack([cepstrum, cqt, f0]).T
