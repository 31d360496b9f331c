"""The keys and values that a decoder attends to, one row per window being decoded."""

from typing import Protocol

import numpy as np
import torch
from numba import njit
from torch import Tensor

from ray_ser.pretrained.arithmetic import Arithmetic


class Memory(Protocol):
    def fill(self, row: int, keys: Tensor, values: Tensor) -> None:
        """Sets a whole row from [time, heads, width]."""

    def append(self, rows: Tensor, keys: Tensor, values: Tensor) -> None:
        """Adds one step to each of the rows, from [rows, heads, width]."""

    def attend(self, rows: Tensor, queries: Tensor) -> tuple[Tensor, Tensor]:
        """The mixed values [rows, heads, width] and their weights [rows, heads, time]."""


def new_memory(shape: tuple[int, int, int, int], arithmetic: Arithmetic, filled_once: bool) -> Memory:
    """An empty memory of [rows, heads, width, time]."""
    if arithmetic.int8:
        return CompactMemory(shape, "cpu", torch.int8 if filled_once else torch.float32)
    return TorchMemory(shape, arithmetic.device, arithmetic.dtype)


class TorchMemory:
    """The readable path, for GPUs and for CPUs without int8 kernels."""

    def __init__(self, shape: tuple[int, int, int, int], device: str, dtype: torch.dtype) -> None:
        self.keys = torch.zeros(shape, device=device, dtype=dtype)
        self.values = torch.zeros(shape, device=device, dtype=dtype)
        self.lengths = torch.zeros(shape[0], device=device, dtype=torch.long)

    def fill(self, row: int, keys: Tensor, values: Tensor) -> None:
        self.keys[row, ..., : len(keys)] = keys.permute(1, 2, 0)
        self.values[row, ..., : len(keys)] = values.permute(1, 2, 0)
        self.lengths[row] = len(keys)

    def append(self, rows: Tensor, keys: Tensor, values: Tensor) -> None:
        steps = self.lengths[rows]
        self.keys[rows, :, :, steps] = keys
        self.values[rows, :, :, steps] = values
        self.lengths[rows] = steps + 1

    def attend(self, rows: Tensor, queries: Tensor) -> tuple[Tensor, Tensor]:
        # Finished rows are computed and dropped, which is cheaper than copying out the others' keys.
        every = queries.new_zeros(len(self.keys), *queries.shape[1:]).index_copy_(0, rows, queries)
        unused = torch.arange(self.keys.shape[-1], device=rows.device) >= self.lengths[:, None, None]
        weights = (every[:, :, None] @ self.keys)[:, :, 0].masked_fill(unused, -torch.inf).softmax(-1)
        return (self.values @ weights[..., None])[rows, :, :, 0], weights[rows]


class CompactMemory(TorchMemory):
    """Decoding on a CPU waits on memory, so the audio is held in int8 with a scale per head and dimension."""

    def __init__(self, shape: tuple[int, int, int, int], device: str, dtype: torch.dtype) -> None:
        super().__init__(shape, device, dtype)
        self._scales = np.ones((2, *shape[:3]), np.float32)
        self._arrays = self.keys.numpy(), self.values.numpy(), self._scales, self.lengths.numpy()

    def fill(self, row: int, keys: Tensor, values: Tensor) -> None:
        for part, source in enumerate((keys, values)):
            scales = torch.maximum(source.amax(0), -source.amin(0)).clamp_min_(1e-12) / 127
            self._scales[part, row] = scales.numpy()
            _store((source / scales).round_().to(torch.int8).numpy(), self._arrays[part][row])
        self.lengths[row] = len(keys)

    def attend(self, rows: Tensor, queries: Tensor) -> tuple[Tensor, Tensor]:
        mixed, weights = _attend(rows.numpy(), queries.contiguous().numpy(), *self._arrays)
        return torch.from_numpy(mixed), torch.from_numpy(weights)


@njit(cache=True, nogil=True)
def _store(levels: np.ndarray, target: np.ndarray) -> None:
    """Turns [time, heads, width] into [heads, width, time], in tiles that stay in cache."""
    for first in range(0, len(levels), 64):
        tile = levels[first : first + 64]
        for head in range(target.shape[0]):
            for dim in range(target.shape[1]):
                line = target[head, dim, first:]
                for step in range(len(tile)):
                    line[step] = tile[step, head, dim]


@njit(cache=True, fastmath=True, nogil=True, inline="always")
def _exp(x: np.float32) -> np.float32:
    """exp(x) for x <= 0, as a series for exp(x / 64) squared six times. Unlike libm's, it vectorises."""
    one = np.float32(1)
    t = max(x, np.float32(-30)) * np.float32(1 / 64)
    y = one + t * np.float32(1 / 4) * (one + t * np.float32(1 / 5))
    y = one + t * (one + t * np.float32(1 / 2) * (one + t * np.float32(1 / 3) * y))
    for _ in range(6):
        y *= y
    return y


@njit(cache=True, fastmath=True, nogil=True)
def _attend(
    rows: np.ndarray,
    queries: np.ndarray,
    keys: np.ndarray,
    values: np.ndarray,
    scales: np.ndarray,
    lengths: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    _, heads, width, capacity = keys.shape
    mixed = np.empty_like(queries)
    weights = np.zeros((len(rows), heads, capacity), np.float32)
    for slot, row in enumerate(rows):
        length = lengths[row]
        for head in range(heads):
            w, k, v = weights[slot, head], keys[row, head], values[row, head]
            q = queries[slot, head] * scales[0, row, head]
            for d in range(0, width, 4):
                q0, q1, q2, q3 = q[d], q[d + 1], q[d + 2], q[d + 3]
                for t in range(length):
                    near = q0 * np.float32(k[d, t]) + q1 * np.float32(k[d + 1, t])
                    w[t] += near + q2 * np.float32(k[d + 2, t]) + q3 * np.float32(k[d + 3, t])
            top, total = w[:length].max(), np.float32(0)
            for t in range(length):
                w[t] = _exp(w[t] - top)
                total += w[t]
            for t in range(length):
                w[t] /= total
            for d in range(width):
                mix = np.float32(0)
                for t in range(length):
                    mix += w[t] * np.float32(v[d, t])
                mixed[slot, head, d] = mix * scales[1, row, head, d]
    return mixed, weights
