"""The pieces that Whisper's encoder and decoder share, rebuilt from transformers' modules."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ray_ser.pretrained.arithmetic import Arithmetic


class Norm:
    def __init__(self, source: nn.LayerNorm, arithmetic: Arithmetic) -> None:
        self._weight = arithmetic.place(source.weight.clone())
        self._bias = arithmetic.place(source.bias.clone())

    def __call__(self, states: Tensor) -> Tensor:
        return F.layer_norm(states, self._weight.shape, self._weight, self._bias)


def projections(attention: Any, parts: str, arithmetic: Arithmetic) -> nn.Module:
    """One layer for the named parts (of `q`, `k` and `v`), with the attention scale folded into `q`."""
    weights, biases = [], []
    for part in parts:
        layer = getattr(attention, f"{part}_proj")
        scale = attention.head_dim**-0.5 if part == "q" else 1.0
        weights.append(layer.weight * scale)
        biases.append(torch.zeros(len(layer.weight)) if layer.bias is None else layer.bias * scale)
    return arithmetic.linear(torch.cat(weights), torch.cat(biases))


class Block:
    """A transformer layer's self-attention projections and feed-forward network."""

    def __init__(self, source: Any, arithmetic: Arithmetic) -> None:
        attention = source.self_attn
        self.heads: int = attention.num_heads
        self._attention_norm = Norm(source.self_attn_layer_norm, arithmetic)
        self._qkv = projections(attention, "qkv", arithmetic)
        self.merge = arithmetic.linear(attention.out_proj.weight, attention.out_proj.bias)
        self._feed_norm = Norm(source.final_layer_norm, arithmetic)
        self._widen = arithmetic.linear(source.fc1.weight, source.fc1.bias)
        self.narrow = arithmetic.linear(source.fc2.weight, source.fc2.bias)

    def qkv(self, states: Tensor) -> tuple[Tensor, ...]:
        """Queries, keys and values, each [rows, heads, width]."""
        return self._qkv(self._attention_norm(states)).view(len(states), 3, self.heads, -1).unbind(1)

    def neurons(self, states: Tensor) -> Tensor:
        """The feed-forward network's hidden activations."""
        return torch.ops.aten.gelu_(self._widen(self._feed_norm(states)))
