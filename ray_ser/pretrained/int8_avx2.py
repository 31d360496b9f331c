"""An int8 linear layer for CPUs that stop at AVX2."""

import numpy as np
import torch
from torch import Tensor, nn

from ray_ser.pretrained.avx2_product import TILE_COLUMNS, TILE_ROWS, multiply, pack
from ray_ser.pretrained.quantise import NARROW, quantise


class Avx2Linear(nn.Module):
    def __init__(self, weight: Tensor, bias: Tensor) -> None:
        super().__init__()
        self._units, width = weight.shape
        levels = np.zeros((self._units + -self._units % TILE_COLUMNS, width), np.uint8)
        self._steps = quantise(weight.contiguous().numpy(), NARROW, 128.5, levels)
        self._bias = np.pad(bias.numpy(), (0, len(levels) - self._units))
        self._panels = pack((levels - 128).view(np.int8))

    def forward(self, inputs: Tensor) -> Tensor:
        rows = inputs.contiguous().numpy().reshape(-1, inputs.shape[-1])
        levels = np.empty((len(rows) + -len(rows) % TILE_ROWS, rows.shape[1]), np.uint8)
        steps = quantise(rows, NARROW, NARROW.peak + 0.5, levels)
        outputs = torch.empty(len(levels), len(self._bias)).numpy()
        multiply(levels, steps, self._panels, self._steps, self._bias, outputs)
        return torch.from_numpy(outputs[: len(rows), : self._units].reshape(*inputs.shape[:-1], self._units))
