"""Tell a channel that repeats another from one that holds its own speaker."""

import numpy as np
from numpy.typing import NDArray

from ray_ser.records import SAMPLE_RATE

CODEC_NOISE = 0.05
"""The share of their power by which two copies may differ overall after a lossy codec."""
OWN_SOUND = 0.5
"""A second in which the channels differ by this share of their power holds two different sounds..."""
AUDIBLE_POWER = 10 ** (-45 / 10)
"""...unless the difference is as faint as the hiss that codecs make up anew for each channel."""


class ChannelComparison:
    """Compares every pair of channels second by second, in constant memory."""

    def __init__(self, channels: int) -> None:
        self._products = np.zeros((channels, channels))
        self._differ = np.zeros((channels, channels), dtype=bool)

    def add(self, block: NDArray[np.float32]) -> None:
        """Take the next samples, shaped (time, channel)."""
        if block.shape[1] == 1:
            return
        for start in range(0, len(block), SAMPLE_RATE):
            second = block[start : start + SAMPLE_RATE].T.astype(np.float64, order="C")
            products = np.vecdot(second[:, None], second)
            self._products += products
            difference, energy = _difference_and_energy(products)
            self._differ |= difference > np.maximum(OWN_SOUND * energy, AUDIBLE_POWER * SAMPLE_RATE)

    def distinct(self) -> tuple[int, ...]:
        difference, energy = _difference_and_energy(self._products)
        same = ~self._differ & (difference <= CODEC_NOISE * energy)
        kept: list[int] = []
        for channel in range(len(same)):
            if not same[channel, kept].any():
                kept.append(channel)
        return tuple(kept)


def _difference_and_energy(products: NDArray[np.float64]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """For each pair a, b: the energy of a - b, and the mean energy of a and b."""
    own = np.diag(products)
    both = own[:, None] + own[None, :]
    return both - 2 * products, both / 2
