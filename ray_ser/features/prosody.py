"""The first paper's 33 acoustic dimensions: 20 MFCC, 12 CQT and F0."""

from functools import cache

import librosa
import numpy as np

from ray_ser.features.spectrum import HOP, WINDOW, at_least_one_window, log_mel, mfcc, power_spectrum
from ray_ser.records import SAMPLE_RATE, Waveform

LOWEST_HZ = 65.406
"""The note C2, where both the CQT and the search for F0 begin."""
HIGHEST_F0_HZ = 800
NOTES, OCTAVES = 12, 6
VOICED_APERIODICITY = 0.65


def prosody(waveform: Waveform) -> np.ndarray:
    """[frames, 33]"""
    waveform = at_least_one_window(waveform)
    return np.vstack([mfcc(log_mel(power_spectrum(waveform))), _cqt(waveform), _f0(waveform)]).T


def _frames(waveform: Waveform, length: int) -> np.ndarray:
    """[frames, length], centred where the STFT's are."""
    padded = np.pad(waveform, (length // 2, length - length // 2))
    return librosa.util.frame(padded, frame_length=length, hop_length=HOP, axis=0)


def _cqt(waveform: Waveform) -> np.ndarray:
    """Folded into one octave. One product with the wavelets replaces librosa's resampling of each octave."""
    wavelets = _wavelets()
    responses = np.ascontiguousarray(_frames(waveform, len(wavelets))) @ wavelets
    magnitudes = np.abs(responses.view(np.complex64)).reshape(-1, OCTAVES, NOTES)
    return librosa.util.normalize(magnitudes.sum(1).T)


@cache
def _wavelets() -> np.ndarray:
    """[samples, bins], each bin as a real and an imaginary column."""
    frequencies = librosa.cqt_frequencies(NOTES * OCTAVES, fmin=LOWEST_HZ)
    wavelets, lengths = librosa.filters.wavelet(freqs=frequencies, sr=SAMPLE_RATE, pad_fft=False)
    return np.ascontiguousarray(wavelets.T * np.sqrt(lengths), np.complex64).view(np.float32)


def _f0(waveform: Waveform) -> np.ndarray:
    """In Hz. yin names a pitch even in noise, so a frame that does not repeat at that pitch gets 0."""
    f0 = librosa.yin(
        waveform, fmin=LOWEST_HZ, fmax=HIGHEST_F0_HZ, sr=SAMPLE_RATE, frame_length=WINDOW, hop_length=HOP
    )
    periods = np.rint(SAMPLE_RATE / f0).astype(int)
    # librosa does not return yin's own measure: the difference at the period, over its mean at shorter lags.
    correlations = librosa.autocorrelate(_frames(waveform, WINDOW), max_size=periods.max() + 1)
    differences = correlations[:, :1] - correlations
    at_period = np.arange(len(f0)), periods
    voiced = differences[at_period] < VOICED_APERIODICITY * differences.cumsum(1)[at_period] / periods
    return np.where(voiced, f0, 0)
