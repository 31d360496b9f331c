"""An int8 linear layer on torch's FBGEMM, which runs on any x86 CPU with AVX2."""

import warnings

import numpy as np
import torch
from torch import Tensor, nn

from ray_ser.pretrained.kernels.compiled import kernel
from ray_ser.pretrained.kernels.quantise import NO_NORM, Levels, quantise, quantise_weight
from ray_ser.pretrained.kernels.rowwise import Floats


class FbgemmLinear(nn.Module):
    def __init__(self, weight: Tensor, bias: Tensor, levels: Levels) -> None:
        super().__init__()
        self._inputs = levels.inputs
        rounded, steps = map(torch.from_numpy, quantise_weight(weight.contiguous().numpy(), levels.weights))
        zeros = torch.zeros(len(weight), dtype=torch.long)
        with warnings.catch_warnings(action="ignore"):  # torch plans to move its quantised tensors.
            quantised = torch._make_per_channel_quantized_tensor(rounded, steps.double(), zeros, 0)
            torch.backends.quantized.engine = "fbgemm"
            self._packed = torch.ops.quantized.linear_prepack(quantised, None)
        self._product = torch.ops.quantized.linear_with_input_q_dq_qweight_dq_output_fp32
        self._bias = bias.clone().numpy()

    def forward(self, inputs: Tensor) -> Tensor:
        rows = inputs.contiguous().numpy().reshape(-1, inputs.shape[-1])
        levels = np.empty_like(rows)
        steps = quantise(rows, NO_NORM, self._inputs, 0.0, levels)
        outputs = self._product(torch.from_numpy(levels), 1.0, self._inputs.peak, self._packed)
        _restore(outputs.numpy(), steps, self._bias)
        return outputs.view(*inputs.shape[:-1], -1)


@kernel
def _restore(outputs: Floats, steps: Floats, bias: Floats) -> None:
    for row in range(len(outputs)):
        step = steps[row]
        for column in range(outputs.shape[1]):
            outputs[row, column] = outputs[row, column] * step + bias[column]
