"""The decoder's memories and its choice of a token: the readable path, for GPUs and for plain CPUs."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional as F
from torch.nn.utils.rnn import pad_sequence

from ray_ser.pretrained.arithmetic import Arithmetic


class TextMemory:
    """The keys and values of the tokens so far. All rows that are still being decoded have as many."""

    def __init__(self, steps: int, rows: int, heads: int, width: int, arithmetic: Arithmetic) -> None:
        # With time first, the steps that are never reached take no memory.
        shape = steps, rows, 2, heads, width
        self._held = torch.empty(shape, device=arithmetic.device, dtype=arithmetic.dtype)
        self._rows = torch.arange(rows, device=arithmetic.device)

    def attend(self, position: int, rows: Tensor, qkv: Tensor) -> Tensor:
        """Adds [rows, 3, heads, width] to the rows, which ascend, and mixes their values."""
        held = self._held[: position + 1, : len(rows)]
        if len(rows) < len(self._rows):
            held[:-1] = self._held[:position, torch.searchsorted(self._rows, rows)]
            self._rows = rows
        held[-1] = qkv[:, 1:]
        keys, values = held.permute(2, 1, 3, 0, 4)
        return F.scaled_dot_product_attention(qkv[:, 0, :, None], keys, values, scale=1.0).flatten(1)


class AudioMemory:
    """The keys and values of encoded windows. Each has `biases`, which are added to its frames' scores."""

    def __init__(
        self, biases: Sequence[Tensor], heads: int, width: int, watched: Sequence[int], arithmetic: Arithmetic
    ) -> None:
        device, padded = arithmetic.device, pad_sequence(list(biases), True, -torch.inf)
        self._biases = arithmetic.place(padded[:, None])
        self._held = self._biases.new_zeros(2, len(biases), heads, padded.shape[1], width)
        self._watched = torch.tensor(watched, dtype=torch.long, device=device)

    def fill(self, row: int, kv: Tensor) -> None:
        """Sets a row from [frames, 2, heads, width]."""
        self._held[:, row, :, : len(kv)] = kv.permute(1, 2, 0, 3)

    def attend(self, rows: Tensor, queries: Tensor) -> tuple[Tensor, Tensor]:
        """The mixed values for [rows, heads * width], and the weights [rows, watched heads, frames]."""
        keys, values = self._held
        # Finished rows are computed and dropped, which is cheaper than copying out the others' keys.
        every = queries.new_zeros(len(keys), queries.shape[1]).index_copy_(0, rows, queries)
        scores = (keys @ every.view(*keys.shape[:2], -1, 1))[..., 0]
        weights = (scores + self._biases).softmax(-1)
        return (weights[:, :, None] @ values)[rows].flatten(1), weights[rows[:, None], self._watched]


def most_likely(logits: Tensor, bans: Tensor) -> tuple[Tensor, Tensor]:
    """Each row's token and its probability, once `bans` is added to the logits."""
    probabilities, tokens = (logits.float() + bans).softmax(-1).max(-1)
    return tokens, probabilities
