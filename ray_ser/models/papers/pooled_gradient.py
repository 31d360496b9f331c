"""The gradients of a 3x3 convolution that max pooling follows, on a CPU.

Of 4x4 outputs one survives the pooling, so fifteen sixteenths of autograd's work would be on zeros.
"""

from collections.abc import Iterable, Sequence

import numba
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

Pooled = tuple[Tensor, Tensor, Tensor]
"""A map, max pooling's indices, and the gradient of what pooling kept."""


def pooled_gradients(weight: Tensor, groups: Iterable[Sequence[Pooled]]) -> tuple[Tensor, list[Tensor]]:
    """For the weight and for each map. The maps of a group are worked on together."""
    outputs, channels = weight.shape[:2]
    kernels = weight.detach().permute(0, 2, 3, 1).reshape(outputs, 3, 3 * channels).contiguous()
    for_kernels, for_maps = torch.zeros_like(kernels), []
    for group in groups:
        maps, winners, gradients = zip(*group, strict=True)
        width, heights = maps[0].shape[1], [len(one) + 2 for one in maps]
        padded = torch.cat([F.pad(one, (0, 0, 1, 1, 1, 1)) for one in maps])
        tops = np.cumsum([0, *heights[:-1]]).tolist()
        places = torch.cat([one + top * width for one, top in zip(winners, tops, strict=True)])
        for_padded = torch.zeros_like(padded)
        _accumulate(
            torch.cat(gradients).flatten(0, 1).numpy(),
            places.flatten(0, 1).numpy(),
            width,
            kernels.numpy(),
            padded.flatten(1).numpy(),
            for_kernels.numpy(),
            for_padded.flatten(1).numpy(),
        )
        for_maps += [one[1:-1, 1:-1] for one in for_padded.split(heights)]
    return for_kernels.view(outputs, 3, 3, channels).permute(0, 3, 1, 2), for_maps


def first_layer_gradient(weight: Tensor, pool: int, rows: Iterable[Pooled]) -> Tensor:
    """For the weight alone, where maps have one channel: `_accumulate` would have no vectors to work on."""
    for_taps = torch.zeros(9, len(weight))
    for one, winners, gradient in rows:
        padded = F.pad(one[..., 0], (1, 1, 1, 1))
        _accumulate_taps(
            gradient.contiguous().numpy(), winners.numpy(), pool, padded.numpy(), for_taps.numpy()
        )
    return for_taps.T.reshape(weight.shape)


@numba.njit(cache=True, fastmath=True)
def _accumulate(
    gradients: np.ndarray,
    places: np.ndarray,
    width: int,
    kernels: np.ndarray,
    inputs: np.ndarray,
    for_kernels: np.ndarray,
    for_inputs: np.ndarray,
) -> None:
    """Four cells at a time: their inputs stay in cache, and a kernel's gradient is stored once for all."""
    cells, outputs, span = len(gradients), len(kernels), np.uint64(kernels.shape[2])
    x, for_x = inputs.ravel(), for_inputs.ravel()
    starts, factors = np.empty((4, outputs), np.uint64), np.empty((4, outputs), np.float32)
    for first in range(0, cells, 4):
        for own in range(4):
            cell = min(first + own, cells - 1)
            for output in range(outputs):
                place = places[cell, output]
                starts[own, output] = (place + 2 * np.int32((place + 0.5) / width)) * (kernels.shape[2] // 3)
                factors[own, output] = gradients[cell, output] * (first + own < cells)
        for row in range(3):
            for output in range(outputs):
                a, b, c, d = starts[0, output], starts[1, output], starts[2, output], starts[3, output]
                p, q, r, s = factors[0, output], factors[1, output], factors[2, output], factors[3, output]
                for i in range(span):
                    for_kernels[output, row, i] += p * x[a + i] + q * x[b + i] + r * x[c + i] + s * x[d + i]
            for output in range(outputs):
                for own in range(4):
                    start, factor = starts[own, output], factors[own, output]
                    for i in range(span):
                        for_x[start + i] += factor * kernels[output, row, i]
            starts += np.uint64(inputs.shape[1])


@numba.njit(cache=True, fastmath=True)
def _accumulate_taps(
    gradients: np.ndarray, winners: np.ndarray, pool: int, padded: np.ndarray, for_taps: np.ndarray
) -> None:
    height, width, outputs = len(padded) - 2, padded.shape[1] - 2, for_taps.shape[1]
    won = np.empty(outputs, np.float32)
    for time in range(height):
        for band in range(width):
            cell = np.uint64(time // pool), np.uint64(band // pool)
            for output in range(outputs):
                won[output] = gradients[cell][output] * (winners[cell][output] == time * width + band)
            for tap in range(9):
                value = padded[time + tap // 3, band + tap % 3]
                for output in range(outputs):
                    for_taps[tap, output] += value * won[output]
