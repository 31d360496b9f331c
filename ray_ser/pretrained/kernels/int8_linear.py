"""Int8 linear layers on this package's own product. They have FBGEMM's sums, sooner."""

import numpy as np
import torch
from torch import Tensor, nn

from ray_ser.pretrained.kernels.int8_product import multiply, pack_for_avx2, pack_for_vnni
from ray_ser.pretrained.kernels.int8_tiles import TILE_ROWS, Avx2Tile, Tile, VnniTile
from ray_ser.pretrained.kernels.quantise import Levels, quantise, quantise_weight


class TiledLinear(nn.Module):
    TILE: type[Tile]

    def __init__(self, weight: Tensor, bias: Tensor, levels: Levels) -> None:
        super().__init__()
        self._units, self._levels = len(weight), levels
        spare = 0, -self._units % self.TILE.COLUMNS
        rounded, steps = quantise_weight(weight.contiguous().numpy(), levels.weights)
        self._steps, self._bias = np.pad(steps, spare), np.pad(bias.numpy(), spare)
        self._panels = self._pack(np.pad(rounded, (spare, (0, 0))))

    def forward(self, inputs: Tensor) -> Tensor:
        rows = inputs.contiguous().numpy().reshape(-1, inputs.shape[-1])
        levels = np.empty((len(rows) + -len(rows) % TILE_ROWS, rows.shape[1]), np.uint8)
        steps = quantise(rows, self._levels.inputs, self._levels.inputs.peak + 0.5, levels)
        outputs = torch.empty(len(levels), len(self._bias)).numpy()
        multiply(levels, steps, self._panels, self._steps, self._bias, outputs)
        return torch.from_numpy(outputs[: len(rows), : self._units].reshape(*inputs.shape[:-1], self._units))

    def _pack(self, rounded: np.ndarray) -> np.ndarray:
        raise NotImplementedError


class VnniLinear(TiledLinear):
    TILE = VnniTile

    def _pack(self, rounded: np.ndarray) -> np.ndarray:
        return pack_for_vnni(rounded, self._levels.inputs.peak)


class Avx2Linear(TiledLinear):
    """Only for SPEECH_LEVELS: others would overflow its sums."""

    TILE = Avx2Tile

    def _pack(self, rounded: np.ndarray) -> np.ndarray:
        return pack_for_avx2(rounded)
