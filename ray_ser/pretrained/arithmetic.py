"""Chooses how the frozen networks compute on the machine at hand."""

from dataclasses import dataclass, replace

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ray_ser.pretrained.kernels.bf16_attention import bf16_attention
from ray_ser.pretrained.kernels.int8_fbgemm import FbgemmLinear
from ray_ser.pretrained.kernels.int8_linear import Avx2Linear, VnniLinear
from ray_ser.pretrained.kernels.quantise import FEATURE_LEVELS, SPEECH_LEVELS, WIDTH_MULTIPLE, Levels


@dataclass(frozen=True)
class Arithmetic:
    """The defaults are the reference path: plain float32 on the CPU."""

    device: str = "cpu"
    dtype: torch.dtype = torch.float32
    int8: type[nn.Module] | None = None
    """The linear layer, where the CPU has integer kernels."""
    levels: Levels = SPEECH_LEVELS
    bf16_attention: bool = False

    @staticmethod
    def fastest() -> "Arithmetic":
        if torch.cuda.is_available():
            return Arithmetic("cuda", torch.float16)
        vectors = torch.backends.cpu.get_cpu_capability()
        if vectors not in ("AVX2", "AVX512") or "fbgemm" not in torch.backends.quantized.supported_engines:
            return Arithmetic()
        return Arithmetic(
            int8=next((own for own in (VnniLinear, Avx2Linear) if own.TILE.runs_here()), FbgemmLinear),
            bf16_attention=vectors == "AVX512" and torch.cpu._is_avx512_bf16_supported(),
        )

    def for_features(self) -> "Arithmetic":
        return replace(
            self, int8=FbgemmLinear if self.int8 is Avx2Linear else self.int8, levels=FEATURE_LEVELS
        )

    def place(self, tensor: Tensor) -> Tensor:
        return tensor.detach().to(self.device, self.dtype)

    def linear(self, weight: Tensor, bias: Tensor | None = None) -> nn.Module:
        bias = torch.zeros(len(weight)) if bias is None else bias
        if self.int8 and weight.shape[1] % WIDTH_MULTIPLE == 0:
            return self.int8(weight.detach().float(), bias.detach().float(), self.levels)
        layer = nn.Linear(weight.shape[1], weight.shape[0], device="meta")
        layer.weight = nn.Parameter(self.place(weight), requires_grad=False)
        layer.bias = nn.Parameter(self.place(bias), requires_grad=False)
        return layer

    def attention(self, queries: Tensor, keys: Tensor, values: Tensor, bias: Tensor | None = None) -> Tensor:
        """Full attention within one sequence, all [time, heads, width].

        The queries are already scaled. `bias` [time] is added to each key's scores.
        """
        queries, keys, values = (part.transpose(0, 1) for part in (queries, keys, values))
        if self.bf16_attention:
            return bf16_attention(queries, keys, values, bias).transpose(0, 1)
        mask = None if bias is None else bias[None, None, None]
        mixed = F.scaled_dot_product_attention(queries[None], keys[None], values[None], mask, scale=1.0)
        return mixed[0].transpose(0, 1)
