"""A softmax that compiled loops can call."""

import numpy as np
from numba import njit

_SERIES = tuple(np.float32(term) for term in (1, 0.69304484, 0.24128021, 0.05224247, 0.01342668))
"""2**x from 0 to 1, within four millionths."""


@njit(cache=True, fastmath=True, nogil=True, inline="always")
def _exp(x: np.float32) -> np.float32:
    """For x <= 0: a power of two, which is written into a float's exponent, times a series for the rest."""
    power = max(x * np.float32(1 / np.log(2)), np.float32(-60))
    whole = np.floor(power)
    rest, (a, b, c, d, e) = power - whole, _SERIES
    scale = np.int32((np.int32(whole) + 127) << 23).view(np.float32)
    return scale * (a + rest * (b + rest * (c + rest * (d + rest * e))))


@njit(cache=True, nogil=True, inline="always")
def _ordered(bits: np.int32) -> np.int32:
    """A float's bits as an integer of the same order, and back. Only integer maxima vectorise."""
    return np.int32(bits ^ ((bits >> 31) & 0x7FFFFFFF))


@njit(cache=True, fastmath=True, nogil=True)
def softmax(row: np.ndarray) -> None:
    bits, highest = row.view(np.int32), np.int32(-(2**31))
    for i in range(len(row)):
        highest = max(highest, _ordered(bits[i]))
    top, total = np.int32(_ordered(highest)).view(np.float32), np.float32(0)
    for i in range(len(row)):
        row[i] = _exp(row[i] - top)
        total += row[i]
    share = np.float32(1) / total
    for i in range(len(row)):
        row[i] *= share
