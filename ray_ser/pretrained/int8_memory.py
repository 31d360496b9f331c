"""`AudioMemory` in int8, with a scale per head and dimension. Decoding on a CPU waits on memory."""

import numpy as np
import torch
from numba import njit
from torch import Tensor

from ray_ser.pretrained.attention_memory import Shape

_SERIES = tuple(np.float32(term) for term in (1, 0.69304484, 0.24128021, 0.05224247, 0.01342668))
"""2**x from 0 to 1, within four millionths."""


class Int8AudioMemory:
    def __init__(self, shape: Shape) -> None:
        rows, self._heads, self._width, self._steps = shape
        # A row's levels are [heads, keys and values, width, its own length], which is the order of reading.
        self._levels = np.empty((rows, 2 * self._heads * self._width * self._steps), np.int8)
        self._scales = np.empty((rows, self._heads, 2, self._width), np.float32)
        self._lengths = np.zeros(rows, np.int64)

    def fill(self, row: int, keys: Tensor, values: Tensor) -> None:
        levels = self._levels[row, : 2 * keys.numel()].reshape(self._heads, 2, self._width, len(keys))
        for part, source in enumerate((keys, values)):
            scales = torch.maximum(source.amax(0), -source.amin(0)).clamp_min_(1e-12) / 127
            self._scales[row, :, part] = scales.numpy()
            _store((source / scales).round_().to(torch.int8).numpy(), levels, part)
        self._lengths[row] = len(keys)

    def attend(self, rows: Tensor, queries: Tensor) -> tuple[Tensor, Tensor]:
        weights = np.zeros((len(rows), self._heads, self._steps), np.float32)
        held = self._levels, self._scales, self._lengths
        mixed = _attend(rows.numpy(), queries.contiguous().numpy(), *held, weights)
        return torch.from_numpy(mixed), torch.from_numpy(weights)


@njit(cache=True, nogil=True)
def _store(levels: np.ndarray, target: np.ndarray, part: int) -> None:
    """Turns [time, heads, width] into one part of a row, in tiles that stay in cache."""
    for first in range(0, len(levels), 64):
        tile = levels[first : first + 64]
        for head in range(target.shape[0]):
            for dim in range(target.shape[2]):
                line = target[head, part, dim, first:]
                for step in range(len(tile)):
                    line[step] = tile[step, head, dim]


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
def _softmax(row: np.ndarray) -> None:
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


@njit(cache=True, fastmath=True, nogil=True)
def _attend(
    rows: np.ndarray,
    queries: np.ndarray,
    levels: np.ndarray,
    scales: np.ndarray,
    lengths: np.ndarray,
    weights: np.ndarray,
) -> np.ndarray:
    _, heads, width = queries.shape
    mixed = np.empty_like(queries)
    for slot, row in enumerate(rows):
        length = lengths[row]
        own = levels[row, : heads * 2 * width * length].reshape(heads, 2, width, length)
        for head in range(heads):
            w, k, v = weights[slot, head, :length], own[head, 0], own[head, 1]
            q = queries[slot, head] * scales[row, head, 0]
            for d in range(0, width, 4):
                q0, q1, q2, q3 = q[d], q[d + 1], q[d + 2], q[d + 3]
                for t in range(length):
                    near = q0 * np.float32(k[d, t]) + q1 * np.float32(k[d + 1, t])
                    w[t] += near + q2 * np.float32(k[d + 2, t]) + q3 * np.float32(k[d + 3, t])
            _softmax(w)
            for d in range(width):
                mix = np.float32(0)
                for t in range(length):
                    mix += w[t] * np.float32(v[d, t])
                mixed[slot, head, d] = mix * scales[row, head, 1, d]
    return mixed
