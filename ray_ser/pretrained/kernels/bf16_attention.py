"""Attention in bf16. torch's fused CPU kernel gains nothing from that type; two products in cache do."""

import numpy as np
import torch
from numba import njit
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional as F

from ray_ser.pretrained.kernels.quantise import Floats
from ray_ser.pretrained.kernels.softmax import softmax

QUERY_BLOCK = 256
TIME_MULTIPLE = 32
"""oneDNN compiles and keeps a kernel for every shape that it meets, so lengths are rounded up."""
NEVER = -1e9
"""The score of a key that only fills up a length."""


def bf16_attention(queries: Tensor, keys: Tensor, values: Tensor, bias: Tensor | None) -> Tensor:
    """All are [heads, time, width]."""
    time, spare = queries.shape[1], -queries.shape[1] % TIME_MULTIPLE
    queries, keys, values = (
        F.pad(part.bfloat16(), (0, 0, 0, spare)).contiguous() for part in (queries, keys, values)
    )
    added = F.pad(torch.zeros(time) if bias is None else bias, (0, spare), value=NEVER).numpy()
    mixed = torch.empty_like(queries)
    heads_at_once = max(1, 2 * QUERY_BLOCK // queries.shape[1]) ** 2
    for head in range(0, len(queries), heads_at_once):
        heads = slice(head, head + heads_at_once)
        for first in range(0, queries.shape[1], QUERY_BLOCK):
            block = heads, slice(first, first + QUERY_BLOCK)
            scores = queries[block] @ keys[heads].mT
            _softmax(scores.view(torch.uint16).flatten(0, 1).numpy(), added)
            mixed[block] = scores @ values[heads]
    return mixed[:, :time].float()


@njit(cache=True, nogil=True, fastmath=True)
def _softmax(scores: NDArray[np.uint16], bias: Floats) -> None:
    """In place, on the bits of bf16 numbers, which are the upper halves of float32's."""
    values = np.empty_like(bias)
    bits = values.view(np.int32)
    for row in range(len(scores)):
        for i in range(len(bits)):
            bits[i] = scores[row, i] << 16
        for i in range(len(values)):
            values[i] += bias[i]
        softmax(values)
        for i in range(len(bits)):
            scores[row, i] = (bits[i] + 0x8000) >> 16
