"""A recording with its echoes turned down to the line's noise, and both voices of double talk left in."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from scipy.ndimage import binary_dilation, binary_opening, uniform_filter, uniform_filter1d

from ray_ser.audio.leaks import Leak, with_tail
from ray_ser.audio.voice import FRAME_SAMPLES
from ray_ser.records import SAMPLE_RATE, Audio, Waveform

HOP = FRAME_SAMPLES // 2
CONTEXT = 48 * HOP
"""Read on each side of a block: an echo's tail fades within it."""
FITTED_BLOCKS, FITTED_FRAMES = 12, 48
SPREAD = 10 ** (-25 / 10)
"""A codec spreads this share of a sound's power over all frequencies."""
CLEAR = 10 ** (4.5 / 10)
OWN_SHARE = 0.25
"""A frame is the channel's own if this much of its power stands CLEAR times over the echo."""
SHORTEST_OWN, OWN_MARGIN = 3, 2
"""In hops."""


class EchoFree:
    """`Audio` whose distinct channels are `channels`, less the `leaks` among them."""

    def __init__(self, audio: Audio, channels: tuple[int, ...], leaks: Sequence[Leak]) -> None:
        self.info = replace(audio.info, distinct_channels=channels)
        self.samples = audio.samples
        self._audio = audio
        self._paths = [(leak, self._fit(leak)) for leak in leaks]

    def read(self, channel: int, start: int, stop: int) -> Waveform:
        start, stop = max(start, 0), min(stop, self.samples)
        first, last = start // HOP * HOP - CONTEXT, -(-stop // HOP) * HOP + CONTEXT
        frames = np.arange(first, last + 1, HOP) // FRAME_SAMPLES
        paths = [
            (leak, gains)
            for leak, gains in self._paths
            if leak.target == channel
            and frames[0] - leak.lag < leak.during.stop
            and frames[-1] >= leak.during.start
        ]
        if not paths or start >= stop:
            return self._audio.read(channel, start, stop)
        spectrum = self._spectrum(channel, first, last)
        power = _power(spectrum)
        direct, most = np.zeros((2, *power.shape), np.float32)
        for leak, gains in paths:
            late = leak.lag * FRAME_SAMPLES
            echo = gains * _power(self._spectrum(leak.source, first - late, last - late))
            echo[(frames - leak.lag < leak.during.start) | (frames - leak.lag >= leak.during.stop)] = 0
            echo += SPREAD * echo.max(1, keepdims=True)
            tail_db = with_tail(10 * np.log10(uniform_filter1d(echo, 5) + 1e-12), HOP / SAMPLE_RATE)
            direct, most = np.maximum(direct, echo), np.maximum(most, 10 ** (tail_db / 10))
        cleaned = spectrum * torch.from_numpy(_passed(power, direct, most)).sqrt_()
        waveform = torch.istft(cleaned.T, FRAME_SAMPLES, HOP, window=torch.hann_window(FRAME_SAMPLES))
        return waveform[start - first : stop - first].numpy()

    def _fit(self, leak: Leak) -> np.ndarray:
        """The echo's share of the source's power at each frequency, from the blocks with most echo alone."""
        blocks, counts = np.unique(leak.frames // FITTED_FRAMES, return_counts=True)
        said, heard = np.zeros((2, HOP + 1), np.float32)
        for block in blocks[np.argsort(-counts, kind="stable")[:FITTED_BLOCKS]].tolist():
            # A frame's middle is the hop after its start.
            hops = 2 * (leak.frames[leak.frames // FITTED_FRAMES == block] % FITTED_FRAMES) + 1
            for total, channel, lag in ((said, leak.source, 0), (heard, leak.target, leak.lag)):
                first = (block * FITTED_FRAMES + lag) * FRAME_SAMPLES
                power = _power(self._spectrum(channel, first, first + FITTED_FRAMES * FRAME_SAMPLES))
                total += power[hops].sum(0)
        # Where the source has next to nothing, the quotient would be of noise.
        return uniform_filter1d(heard, 5) / (uniform_filter1d(said, 5) + 1e-3 * said.mean() + 1e-12)

    def _spectrum(self, channel: int, first: int, last: int) -> torch.Tensor:
        """[hops, frequencies], with silence outside the recording."""
        samples = np.zeros(last - first, np.float32)
        inside = self._audio.read(channel, first, last)
        samples[max(0, -first) :][: len(inside)] = inside
        window = torch.hann_window(FRAME_SAMPLES)
        return torch.stft(torch.from_numpy(samples), FRAME_SAMPLES, HOP, window=window, return_complex=True).T


def _power(spectrum: torch.Tensor) -> np.ndarray:
    return (spectrum.real.square() + spectrum.imag.square()).contiguous().numpy() + 1e-14


def _passed(power: np.ndarray, direct: np.ndarray, most: np.ndarray) -> np.ndarray:
    """The share of its power that each cell keeps, given the echo that is expected in it and the most."""
    clear = uniform_filter(power, (3, 5)) > most * CLEAR
    totals = power.sum(1)
    own = (power * clear).sum(1) > OWN_SHARE * totals
    own = binary_dilation(binary_opening(own, np.ones(SHORTEST_OWN)), iterations=OWN_MARGIN)
    sounding = totals[totals > 1e-10]
    noise = power[(totals > 1e-10) & (totals <= np.percentile(sounding, 5))].mean(0) if len(sounding) else 0
    return np.where(own[:, None], (1 - direct / power).clip(0.1), (noise / power).clip(0, 1)).astype(
        np.float32
    )
