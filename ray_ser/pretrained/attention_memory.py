"""The keys and values that a decoder attends to, one row per window being decoded."""

import torch
from torch import Tensor
from torch.nn import functional as F

from ray_ser.pretrained.arithmetic import Arithmetic

Shape = tuple[int, int, int, int]
"""Rows, heads, a head's width, and the most steps of time."""


class TextMemory:
    """The tokens so far. All rows that are still being decoded have as many."""

    def __init__(self, shape: Shape, arithmetic: Arithmetic) -> None:
        rows, heads, width, steps = shape
        self._held = torch.empty(
            2, rows, steps, heads, width, device=arithmetic.device, dtype=arithmetic.dtype
        )
        self._rows = torch.arange(rows, device=arithmetic.device)
        self._steps = 0

    def reserve(self, steps: int) -> None:
        """Makes room for this many steps in all."""
        old = self._held[:, :, : self._steps]
        self._held = old.new_empty(*old.shape[:2], steps, *old.shape[3:])
        self._held[:, :, : self._steps] = old

    def attend(self, rows: Tensor, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        """Adds a step to the rows, which ascend, and gives their mixed values, all [rows, heads, width]."""
        if len(rows) < len(self._rows):
            # Moving up in place spares a copy at every step, whose growing size would fragment the heap.
            for place, old in enumerate(torch.searchsorted(self._rows, rows).tolist()):
                if place != old:
                    self._held[:, place, : self._steps] = self._held[:, old, : self._steps]
            self._rows = rows
        held = self._held[:, : len(rows)]
        held[0, :, self._steps], held[1, :, self._steps] = keys, values
        self._steps += 1
        return self._mix(queries)

    def _mix(self, queries: Tensor) -> Tensor:
        keys, values = self._held[:, : len(queries), : self._steps].transpose(2, 3)
        return F.scaled_dot_product_attention(queries[:, :, None], keys, values, scale=1.0)[:, :, 0]


class AudioMemory:
    """The encoded windows. This is the readable path, for GPUs and for CPUs without int8 kernels."""

    def __init__(self, shape: Shape, arithmetic: Arithmetic) -> None:
        self._keys, self._values = torch.zeros(2, *shape, device=arithmetic.device, dtype=arithmetic.dtype)
        self._lengths = torch.zeros(shape[0], device=arithmetic.device, dtype=torch.long)

    def fill(self, row: int, keys: Tensor, values: Tensor) -> None:
        """Sets a row from [time, heads, width]."""
        self._keys[row, ..., : len(keys)] = keys.permute(1, 2, 0)
        self._values[row, ..., : len(keys)] = values.permute(1, 2, 0)
        self._lengths[row] = len(keys)

    def attend(self, rows: Tensor, queries: Tensor) -> tuple[Tensor, Tensor]:
        """The mixed values [rows, heads, width] and their weights [rows, heads, time]."""
        # Finished rows are computed and dropped, which is cheaper than copying out the others' keys.
        every = queries.new_zeros(len(self._keys), *queries.shape[1:]).index_copy_(0, rows, queries)
        unused = torch.arange(self._keys.shape[-1], device=rows.device) >= self._lengths[:, None, None]
        weights = (every[:, :, None] @ self._keys)[:, :, 0].masked_fill(unused, -torch.inf).softmax(-1)
        return (self._values @ weights[..., None])[rows, :, :, 0], weights[rows]
