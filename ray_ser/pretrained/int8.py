"""A linear layer in 8-bit integers whose result for a row depends on that row alone.

torch's own dynamic quantisation takes one scale from the whole batch, so a recording's text would
depend on its neighbours. Here each row has its own scale, and integer sums are exact in any order.

A few of a transformer's channels are far larger than the rest, and would use up all the levels. Inputs
and weights therefore take the same Hadamard rotation first, which spreads those channels out and leaves
the product as it was.
"""

import warnings

import numpy as np
import torch
from numba import njit
from numpy.typing import NDArray
from torch import Tensor, nn

# Without VNNI, x86 adds pairs of products in 16 bits: 2 * 255 * 63 fits, and 2 * 255 * 127 does not.
WEIGHT_LEVELS = 63
INPUT_LEVELS, INPUT_ZERO = 127, 128
ROTATION_GAIN = 8
"""How much three passes of `_butterflies` lengthen a row."""

Floats = NDArray[np.float32]


class Int8Linear(nn.Module):
    """For an input width that is a multiple of four."""

    def __init__(self, weight: Tensor, bias: Tensor) -> None:
        super().__init__()
        spread, steps = _spread(weight.contiguous().numpy(), WEIGHT_LEVELS)
        levels = torch.from_numpy(spread).round_().to(torch.int8)
        scales, zeros = torch.from_numpy(steps).double(), torch.zeros(len(weight), dtype=torch.long)
        with warnings.catch_warnings(action="ignore"):  # torch plans to move its quantised tensors.
            quantised = torch._make_per_channel_quantized_tensor(levels, scales, zeros, 0)
            torch.backends.quantized.engine = "fbgemm"
            self._packed = torch.ops.quantized.linear_prepack(quantised, None)
        self._product = torch.ops.quantized.linear_with_input_q_dq_qweight_dq_output_fp32
        self._bias = bias.clone().numpy()

    def forward(self, inputs: Tensor) -> Tensor:
        spread, steps = _spread(inputs.contiguous().numpy().reshape(-1, inputs.shape[-1]), INPUT_LEVELS)
        outputs = self._product(torch.from_numpy(spread), 1.0, INPUT_ZERO, self._packed)
        _restore(outputs.numpy(), steps, self._bias)
        return outputs.view(*inputs.shape[:-1], -1)


@njit(cache=True, nogil=True)
def _butterflies(source: Floats, target: Floats) -> None:
    quarter = len(source) // 4
    first, second, third, fourth = source, source[quarter:], source[2 * quarter :], source[3 * quarter :]
    for i in range(quarter):
        a, b, c, d = first[i] + second[i], first[i] - second[i], third[i] + fourth[i], third[i] - fourth[i]
        target[4 * i], target[4 * i + 1], target[4 * i + 2], target[4 * i + 3] = a + c, b + d, a - c, b - d


@njit(cache=True, nogil=True)
def _spread(rows: Floats, levels: int) -> tuple[Floats, Floats]:
    """Each row rotated and stretched over -levels to levels, and the size of one of its levels."""
    spread, steps = np.empty_like(rows), np.empty(len(rows), np.float32)
    one, other = np.empty(rows.shape[1], np.float32), np.empty(rows.shape[1], np.float32)
    # LLVM vectorises integer maxima but not float ones, and the bits of magnitudes keep their order.
    bits, peak = one.view(np.int32), np.empty(1, np.int32)
    peak_value = peak.view(np.float32)
    for row in range(len(rows)):
        _butterflies(rows[row], one)
        _butterflies(one, other)
        _butterflies(other, one)
        top = np.int32(0)
        for column in range(len(bits)):
            top = max(top, np.int32(bits[column] & 0x7FFFFFFF))
        peak[0] = top
        stretch = np.float32(levels / max(peak_value[0], 1e-12))
        for column in range(len(one)):
            spread[row, column] = one[column] * stretch
        steps[row] = 1 / (stretch * ROTATION_GAIN)
    return spread, steps


@njit(cache=True, nogil=True)
def _restore(outputs: Floats, steps: Floats, bias: Floats) -> None:
    for row in range(len(outputs)):
        step = steps[row]
        for column in range(outputs.shape[1]):
            outputs[row, column] = outputs[row, column] * step + bias[column]
