"""The pieces that Whisper's encoder and decoder share, rebuilt from transformers' modules."""

from typing import Any

import torch
from torch import Tensor, nn

from ray_ser.pretrained.arithmetic import Arithmetic
from ray_ser.pretrained.dense import norm_of


def projections(attention: Any, parts: str, arithmetic: Arithmetic, norm: nn.Module) -> nn.Module:
    """One layer for the named parts (of `q`, `k` and `v`), with the attention scale folded into `q`."""
    weights, biases = [], []
    for part in parts:
        layer = getattr(attention, f"{part}_proj")
        scale = attention.head_dim**-0.5 if part == "q" else 1.0
        weights.append(layer.weight * scale)
        biases.append(torch.zeros(len(layer.weight)) if layer.bias is None else layer.bias * scale)
    return arithmetic.linear(torch.cat(weights), torch.cat(biases), norm_of(norm))


class Block:
    """A transformer layer's self-attention projections and feed-forward network."""

    def __init__(self, source: Any, arithmetic: Arithmetic) -> None:
        attention = source.self_attn
        self.heads: int = attention.num_heads
        self._qkv = projections(attention, "qkv", arithmetic, source.self_attn_layer_norm)
        self.merge = arithmetic.linear(attention.out_proj.weight, attention.out_proj.bias)
        self.neurons = arithmetic.linear(
            source.fc1.weight, source.fc1.bias, norm_of(source.final_layer_norm), gelu=True
        )
        self.narrow = arithmetic.linear(source.fc2.weight, source.fc2.bias)

    def qkv(self, states: Tensor) -> Tensor:
        """Queries, keys and values, [rows, 3, heads, width]."""
        return self._qkv(states).view(states.shape[0], 3, self.heads, -1)
