"""Attention in bf16. torch's fused CPU kernel gains nothing from that type; two products in cache do."""

import numpy as np
import torch
from numba import njit
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional as F

from ray_ser.pretrained.quantise import Floats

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
        # LLVM vectorises integer maxima only. Any score near the top keeps the powers in range.
        whole = np.int32(NEVER)
        for i in range(len(values)):
            whole = max(whole, np.int32(values[i]))
        top = np.float32(whole)
        total = np.float32(0)
        for i in range(len(values)):
            values[i] = _exp(values[i] - top)
            total += values[i]
        share = np.float32(1) / total
        for i in range(len(bits)):
            scores[row, i] = (np.float32(values[i] * share).view(np.int32) + 0x8000) >> 16


@njit(cache=True, nogil=True, fastmath=True, inline="always")
def _exp(x: np.float32) -> np.float32:
    """Within 0.02%, for x up to 1: a power of two from its bits, times a cubic for the fraction."""
    power = np.maximum(x * np.float32(1.442695), np.float32(-60))
    whole = np.floor(power)
    part = power - whole
    cubic = np.float32(1) + part * (
        np.float32(0.69583) + part * (np.float32(0.22607) + part * np.float32(0.07802))
    )
    return cubic * np.int32((np.int32(whole) + 127) << 23).view(np.float32)
