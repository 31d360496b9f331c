"""The pieces that Whisper's encoder and decoder share."""

import torch
from torch import Tensor, nn

from ray_ser.pretrained.arithmetic import Arithmetic
from ray_ser.pretrained.checkpoint import Checkpoint


def projections(
    attention: Checkpoint, parts: str, heads: int, arithmetic: Arithmetic, norm: Tensor
) -> nn.Module:
    """One layer for the named parts (of `q`, `k` and `v`), with the attention scale folded into `q`."""
    weights, biases = [], []
    for part in parts:
        weight, bias = attention.affine(f"{part}_proj")
        scale = (len(weight) // heads) ** -0.5 if part == "q" else 1.0
        weights.append(weight * scale)
        biases.append(bias * scale)
    return arithmetic.linear(torch.cat(weights), torch.cat(biases), norm)


class Block:
    """A transformer layer's self-attention projections and feed-forward network."""

    def __init__(self, source: Checkpoint, heads: int, arithmetic: Arithmetic) -> None:
        self.heads = heads
        self._qkv = projections(
            source / "self_attn", "qkv", heads, arithmetic, source.norm("self_attn_layer_norm")
        )
        self.merge = arithmetic.linear(*source.affine("self_attn.out_proj"))
        self.neurons = arithmetic.linear(*source.affine("fc1"), source.norm("final_layer_norm"), gelu=True)
        self.narrow = arithmetic.linear(*source.affine("fc2"))

    def feed_forward(self, states: Tensor) -> Tensor:
        return self.narrow(self.neurons(states), states)

    def qkv(self, states: Tensor) -> Tensor:
        """Queries, keys and values, [rows, 3, heads, width]."""
        return self._qkv(states).view(states.shape[0], 3, self.heads, -1)
