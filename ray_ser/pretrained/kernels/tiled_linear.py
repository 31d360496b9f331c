"""Linear layers on this package's own product. They do as `Dense` does, and have FBGEMM's sums."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ray_ser.pretrained.kernels.compiled import aligned_floats, kernel
from ray_ser.pretrained.kernels.product import apply_layer, pack_for_avx512, pack_narrow, pack_words
from ray_ser.pretrained.kernels.quantise import NO_NORM, Levels, Range, quantise, quantise_weight
from ray_ser.pretrained.kernels.rowwise import Floats
from ray_ser.pretrained.kernels.tiles import TILE_ROWS, Avx2Tile, Avx512Tile, NarrowAvx512Tile, Tile

_NOTHING = np.empty((0, 0), np.float32)


class TiledLinear(nn.Module):
    TILE: type[Tile]

    def __init__(self, weight: Tensor, bias: Tensor, levels: Levels, norm: Tensor | None, gelu: bool) -> None:
        super().__init__()
        self._units, self._inputs, self._gelu = len(weight), levels.inputs, gelu
        self._norm = NO_NORM if norm is None else norm.numpy()
        spare = 0, -self._units % self.TILE.COLUMNS
        rounded, steps = quantise_weight(weight.contiguous().numpy(), levels.weights)
        panels = self._pack(np.pad(rounded, (spare, (0, 0))) if any(spare) else rounded)
        self._weights = panels, np.pad(steps, spare), np.pad(bias.numpy(), spare)

    def forward(self, inputs: Tensor, onto: Tensor | None = None) -> Tensor:
        added = _NOTHING if onto is None else _rows(onto)
        outputs = _forward(_rows(inputs), self._norm, *self._inputs, *self._weights, self._gelu, added)
        return torch.from_numpy(outputs[:, : self._units].reshape(*inputs.shape[:-1], self._units))

    def _pack(self, rounded: np.ndarray) -> np.ndarray:
        raise NotImplementedError


class Avx512Linear(TiledLinear):
    TILE = Avx512Tile

    def _pack(self, rounded: np.ndarray) -> np.ndarray:
        return pack_for_avx512(rounded, self._inputs.peak)


class Avx2Linear(TiledLinear):
    """Only for SPEECH_LEVELS: others would overflow its sums."""

    TILE = Avx2Tile

    def _pack(self, rounded: np.ndarray) -> np.ndarray:
        return pack_narrow(rounded, self.TILE.COLUMNS)


class NarrowAvx512Linear(Avx2Linear):
    TILE = NarrowAvx512Tile

    def _pack(self, rounded: np.ndarray) -> np.ndarray:
        return super()._pack(rounded).view(np.uint32)


class FloatGelu(nn.Module):
    """A layer in float32 and its activation, for AVX-512. Its units must fill whole tiles."""

    def __init__(self, weight: Tensor, bias: Tensor) -> None:
        super().__init__()
        self._panels, self._bias = pack_words(weight.numpy()), bias.clone().numpy()

    def forward(self, inputs: Tensor) -> Tensor:
        rows = F.pad(inputs, (0, 0, 0, -len(inputs) % TILE_ROWS)).contiguous().numpy()
        return torch.from_numpy(_forward_in_floats(rows, self._panels, self._bias)[: len(inputs)])


def _rows(tensor: Tensor) -> Floats:
    return np.ascontiguousarray(tensor.numpy()).reshape(-1, tensor.shape[-1])


@kernel
def _forward(
    rows: Floats,
    norm: Floats,
    peak: int,
    lane_length: float,
    panels: np.ndarray,
    unit_steps: Floats,
    bias: Floats,
    gelu: bool,
    onto: Floats,
) -> Floats:
    """A named tuple would cost numba longer to look at than a token takes to compute."""
    levels = np.empty((len(rows) + -len(rows) % TILE_ROWS, rows.shape[1]), np.uint8)
    steps = quantise(rows, norm, Range(peak, lane_length), peak + 0.5, levels)
    outputs = aligned_floats(len(levels), len(bias))
    apply_layer(levels, steps, panels, unit_steps, bias, gelu, onto, outputs)
    return outputs[: len(rows)]


@kernel
def _forward_in_floats(rows: Floats, panels: Floats, bias: Floats) -> Floats:
    outputs = aligned_floats(len(rows), len(bias))
    apply_layer(rows, np.ones(len(rows), np.float32), panels, bias, bias, True, outputs[:0], outputs)
    return outputs
