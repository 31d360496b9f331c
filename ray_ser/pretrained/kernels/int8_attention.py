"""The decoder's memories on the int8 path."""

import numpy as np
import torch
from numba import njit
from torch import Tensor

from ray_ser.pretrained.attention_memory import Shape, TextMemory
from ray_ser.pretrained.kernels.softmax import softmax


class CompiledTextMemory(TextMemory):
    """On several threads, torch's attention rounds a row by its place in the batch."""

    def _mix(self, queries: Tensor) -> Tensor:
        return torch.from_numpy(
            _attend_to_text(queries.contiguous().numpy(), self._held.numpy(), self._steps)
        )


class Int8AudioMemory:
    """It has a scale per head and dimension. Decoding on a CPU waits on memory."""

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


@njit(cache=True, fastmath=True, nogil=True)
def _attend_to_text(queries: np.ndarray, held: np.ndarray, steps: int) -> np.ndarray:
    rows, heads, width = queries.shape
    mixed, weights = np.zeros_like(queries), np.empty((heads, steps), np.float32)
    for row in range(rows):
        for step in range(steps):
            for head in range(heads):
                score = np.float32(0)
                for d in range(width):
                    score += queries[row, head, d] * held[0, row, step, head, d]
                weights[head, step] = score
        for head in range(heads):
            softmax(weights[head])
        for step in range(steps):
            for head in range(heads):
                weight = weights[head, step]
                for d in range(width):
                    mixed[row, head, d] += weight * held[1, row, step, head, d]
    return mixed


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
            softmax(w)
            for d in range(width):
                mix = np.float32(0)
                for t in range(length):
                    mix += w[t] * np.float32(v[d, t])
                mixed[slot, head, d] = mix * scales[row, head, 1, d]
    return mixed
