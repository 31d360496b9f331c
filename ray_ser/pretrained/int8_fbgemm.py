"""An int8 linear layer on torch's FBGEMM, which has kernels for AVX-512 and VNNI."""

import warnings

import numpy as np
import torch
from numba import njit
from torch import Tensor, nn

from ray_ser.pretrained.quantise import NARROW, Floats, Range, quantise


class FbgemmLinear(nn.Module):
    INPUTS = WEIGHTS = NARROW
    ZERO = NARROW.peak

    def __init__(self, weight: Tensor, bias: Tensor) -> None:
        super().__init__()
        levels = torch.empty(weight.shape)
        steps = torch.from_numpy(quantise(weight.contiguous().numpy(), self.WEIGHTS, 0.0, levels.numpy()))
        levels, zeros = levels.round_().to(torch.int8), torch.zeros(len(weight), dtype=torch.long)
        with warnings.catch_warnings(action="ignore"):  # torch plans to move its quantised tensors.
            quantised = torch._make_per_channel_quantized_tensor(levels, steps.double(), zeros, 0)
            torch.backends.quantized.engine = "fbgemm"
            self._packed = torch.ops.quantized.linear_prepack(quantised, None)
        self._product = torch.ops.quantized.linear_with_input_q_dq_qweight_dq_output_fp32
        self._bias = bias.clone().numpy()

    def forward(self, inputs: Tensor) -> Tensor:
        rows = inputs.contiguous().numpy().reshape(-1, inputs.shape[-1])
        levels = np.empty_like(rows)
        steps = quantise(rows, self.INPUTS, 0.0, levels)
        outputs = self._product(torch.from_numpy(levels), 1.0, self.ZERO, self._packed)
        _restore(outputs.numpy(), steps, self._bias)
        return outputs.view(*inputs.shape[:-1], -1)


class FeatureLinear(FbgemmLinear):
    """The levels behind emotion features, on every x86 CPU.

    A model learns the weights' rounding along with its features. Other levels, however exact, would change
    some labels of every stored model, so these must stay as they are.
    """

    INPUTS, WEIGHTS = Range(127), Range(63)
    ZERO = 128


@njit(cache=True, nogil=True)
def _restore(outputs: Floats, steps: Floats, bias: Floats) -> None:
    for row in range(len(outputs)):
        step = steps[row]
        for column in range(outputs.shape[1]):
            outputs[row, column] = outputs[row, column] * step + bias[column]
