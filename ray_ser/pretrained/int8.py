"""A linear layer in 8-bit integers whose result for a row depends on that row alone.

torch's own dynamic quantisation takes one scale from the whole batch, so a recording's text would
depend on its neighbours. Here each row has its own range, and integer sums are exact in any order.
"""

import warnings

import numpy as np
import torch
from numba import njit
from numpy.typing import NDArray
from torch import Tensor, nn

# Without VNNI, x86 adds pairs of products in 16 bits: 2 * 255 * 63 fits, and 2 * 255 * 127 does not.
WEIGHT_LEVELS = 63
INPUT_LEVELS = 255

Floats = NDArray[np.float32]


class Int8Linear(nn.Module):
    def __init__(self, weight: Tensor, bias: Tensor) -> None:
        super().__init__()
        steps = weight.abs().amax(1).clamp_min(1e-12) / WEIGHT_LEVELS
        levels = (weight / steps[:, None]).round_().to(torch.int8)
        zeros = torch.zeros(len(weight), dtype=torch.long)
        with warnings.catch_warnings(action="ignore"):  # torch plans to move its quantised tensors.
            quantised = torch._make_per_channel_quantized_tensor(levels, steps.double(), zeros, 0)
            torch.backends.quantized.engine = "fbgemm"
            self._packed = torch.ops.quantized.linear_prepack(quantised, None)
        self._row_sums = (levels.sum(1) * steps).numpy()
        self._bias = bias.clone().numpy()

    def forward(self, inputs: Tensor) -> Tensor:
        levels, steps, lows = _spread(inputs.contiguous().numpy().reshape(-1, inputs.shape[-1]))
        outputs = _PRODUCT(torch.from_numpy(levels), 1.0, 0, self._packed)
        _restore(outputs.numpy(), steps, lows, self._row_sums, self._bias)
        return outputs.view(*inputs.shape[:-1], -1)


_PRODUCT = torch.ops.quantized.linear_with_input_q_dq_qweight_dq_output_fp32.default


@njit(cache=True, fastmath=True, nogil=True)
def _spread(rows: Floats) -> tuple[Floats, Floats, Floats]:
    """Stretches each row over 0 to INPUT_LEVELS, so that row = levels * step + low."""
    levels = np.empty_like(rows)
    steps = np.empty(len(rows), np.float32)
    lows = np.empty(len(rows), np.float32)
    # LLVM vectorises integer maxima but not float ones. Read as integers, the bits of positive floats
    # keep their order, and so do the magnitudes of negative ones.
    signed, unsigned = rows.view(np.int32), rows.view(np.uint32)
    ends = np.empty(2, np.float32)
    end_bits = ends.view(np.uint32)
    for row in range(len(rows)):
        top, bottom = np.int32(0), np.uint32(1 << 31)
        for column in range(rows.shape[1]):
            top = max(top, signed[row, column])
            bottom = max(bottom, unsigned[row, column])
        end_bits[0], end_bits[1] = top, bottom
        low = ends[1]
        step = np.float32(max(ends[0] - low, 1e-12) / INPUT_LEVELS)
        inverse = np.float32(1) / step
        for column in range(rows.shape[1]):
            levels[row, column] = (rows[row, column] - low) * inverse
        steps[row], lows[row] = step, low
    return levels, steps, lows


@njit(cache=True, nogil=True)
def _restore(outputs: Floats, steps: Floats, lows: Floats, row_sums: Floats, bias: Floats) -> None:
    for row in range(len(outputs)):
        step, low = steps[row], lows[row]
        for column in range(outputs.shape[1]):
            outputs[row, column] = outputs[row, column] * step + (low * row_sums[column] + bias[column])
