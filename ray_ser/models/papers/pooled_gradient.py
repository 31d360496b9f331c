"""The gradients of a 3x3 convolution that max pooling follows, on a CPU.

Of 4x4 outputs one survives the pooling, so fifteen sixteenths of autograd's work would be on zeros.
"""

from collections.abc import Sequence

import numba
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

_CELLS_TOGETHER = 16
"""Their inputs stay in cache while the kernels go past."""


def pooled_gradients(
    weight: Tensor, maps: Sequence[Tensor], winners: Sequence[Tensor], gradients: Sequence[Tensor]
) -> tuple[Tensor, list[Tensor]]:
    """For the weight and for each map. `winners` are max pooling's indices, shaped like `gradients`."""
    _, width, channels = maps[0].shape
    padded = torch.cat([F.pad(one, (0, 0, 1, 1, 1, 1)) for one in maps])
    heights = [len(one) + 2 for one in maps]
    tops = np.cumsum([0, *heights[:-1]]).tolist()
    places = torch.cat([one + top * width for one, top in zip(winners, tops, strict=True)])
    kernels = weight.detach().permute(0, 2, 3, 1).reshape(len(weight), 3, 3 * channels).contiguous()
    for_kernels, for_padded = torch.zeros_like(kernels), torch.zeros_like(padded)
    _accumulate(
        torch.cat(list(gradients)).flatten(0, 1).numpy(),
        places.flatten(0, 1).numpy(),
        width,
        kernels.numpy(),
        padded.flatten(1).numpy(),
        for_kernels.numpy(),
        for_padded.flatten(1).numpy(),
    )
    for_weight = for_kernels.view(len(weight), 3, 3, channels).permute(0, 3, 1, 2)
    return for_weight, [one[1:-1, 1:-1] for one in for_padded.split(heights)]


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
    span = kernels.shape[2]
    for first in range(0, len(gradients), _CELLS_TOGETHER):
        for output in range(len(kernels)):
            for cell in range(first, min(first + _CELLS_TOGETHER, len(gradients))):
                gradient = gradients[cell, output]
                time, band = divmod(places[cell, output], width)
                start = np.uint64(band * (span // 3))
                for row in range(3):
                    for i in range(np.uint64(span)):
                        for_kernels[output, row, i] += gradient * inputs[time + row, start + i]
                    for i in range(np.uint64(span)):
                        for_inputs[time + row, start + i] += gradient * kernels[output, row, i]
