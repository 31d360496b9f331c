"""Chooses how the frozen networks compute on the machine at hand."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ray_ser.pretrained.dense import Dense
from ray_ser.pretrained.kernels.int8_fbgemm import FbgemmLinear
from ray_ser.pretrained.kernels.product import COLUMNS
from ray_ser.pretrained.kernels.quantise import FEATURE_LEVELS, SPEECH_LEVELS, WIDTH_MULTIPLE, Levels
from ray_ser.pretrained.kernels.tiled_attention import BF16, FLOAT32, tiled_attention
from ray_ser.pretrained.kernels.tiled_linear import (
    Avx2Linear,
    Avx512Linear,
    FloatGelu,
    NarrowAvx512Linear,
    TiledLinear,
)
from ray_ser.pretrained.kernels.tiles import VNNI, Bf16Tile, cpu_has
from ray_ser.pretrained.sequences import Sequences

GPU_FRAMES, GPU_WINDOWS = 16_000, 64
CACHED_FRAMES, INT8_WINDOWS = 400, 96


def linear_paths(network: nn.Module) -> list[str]:
    return [path for path, layer in network.named_modules() if isinstance(layer, nn.Linear)]


@dataclass(frozen=True)
class Arithmetic:
    """The defaults are the reference path: plain float32 on the CPU."""

    device: str = "cpu"
    dtype: torch.dtype = torch.float32
    int8: type[TiledLinear] | type[FbgemmLinear] | None = None
    """The linear layer, where the CPU has integer kernels."""
    levels: Levels = SPEECH_LEVELS
    attention_words: np.dtype | None = None
    """BF16 or FLOAT32, where the CPU has tiles for floating point."""
    frames_at_once: int = 0
    """How many an encoder takes from several sequences. torch's kernels would round one by its neighbours."""
    windows_at_once: int = 16
    """In the decoder. The readable path keeps floats, and pads them all to the longest window."""

    @staticmethod
    def fastest() -> Arithmetic:
        if torch.cuda.is_available():
            return Arithmetic("cuda", torch.float16, frames_at_once=GPU_FRAMES, windows_at_once=GPU_WINDOWS)
        return Arithmetic.on_cpu()

    @staticmethod
    def on_cpu() -> Arithmetic:
        vectors = torch.backends.cpu.get_cpu_capability()
        if vectors not in ("AVX2", "AVX512") or "fbgemm" not in torch.backends.quantized.supported_engines:
            return Arithmetic()
        if not Avx512Linear.TILE.runs_here():
            int8 = Avx2Linear if Avx2Linear.TILE.runs_here() else FbgemmLinear
            return Arithmetic(int8=int8, windows_at_once=INT8_WINDOWS)
        return Arithmetic(
            int8=Avx512Linear if cpu_has(VNNI) else NarrowAvx512Linear,
            attention_words=BF16 if Bf16Tile.runs_here() else FLOAT32,
            frames_at_once=CACHED_FRAMES,
            windows_at_once=INT8_WINDOWS,
        )

    def for_features(self) -> Arithmetic:
        wider: dict[Any, Any] = {Avx2Linear: FbgemmLinear, NarrowAvx512Linear: Avx512Linear}
        return replace(self, int8=wider.get(self.int8, self.int8), levels=FEATURE_LEVELS)

    def place(self, tensor: Tensor) -> Tensor:
        return tensor.detach().to(self.device, self.dtype)

    def linear(
        self, weight: Tensor, bias: Tensor | None = None, norm: Tensor | None = None, gelu: bool = False
    ) -> nn.Module:
        """A layer that does as `Dense` does."""
        bias = torch.zeros(len(weight)) if bias is None else bias
        norm = None if norm is None else self.place(norm)
        if not self.int8 or weight.shape[1] % WIDTH_MULTIPLE:
            return Dense(self._product(weight, bias), norm, gelu)
        weight, bias = weight.detach().float(), bias.detach().float()
        if issubclass(self.int8, TiledLinear):
            return self.int8(weight, bias, self.levels, norm, gelu)
        return Dense(self.int8(weight, bias, self.levels), norm, gelu)

    def freeze(self, network: nn.Module) -> None:
        """Moves a network here. Each linear layer's floats are dropped before the next one's are read."""
        network.to(self.device, self.dtype)
        for path in linear_paths(network):
            layer: Any = network.get_submodule(path)
            network.set_submodule(path, self.linear(layer.weight, layer.bias))

    def unrounded_gelu(self, weight: Tensor, bias: Tensor) -> nn.Module:
        """A layer that stays in floating point, and its activation."""
        if self.attention_words is not None and len(weight) % COLUMNS == 0:
            return FloatGelu(weight, bias)
        return Dense(self._product(weight.clone(), bias.clone()), None, True)

    def attention(self, qkv: Tensor, sequences: Sequences) -> Tensor:
        """As `Sequences.attend`."""
        if self.attention_words is None or qkv.shape[-1] != COLUMNS:
            return sequences.attend(qkv)
        lengths, bias = np.array(sequences.lengths), sequences.bias.numpy()
        return torch.from_numpy(tiled_attention(qkv.numpy(), lengths, bias, self.attention_words))

    def _product(self, weight: Tensor, bias: Tensor) -> Callable[[Tensor], Tensor]:
        return partial(F.linear, weight=self.place(weight), bias=self.place(bias))
