"""Sequences of frames that lie end to end in one tensor, so that a linear layer takes them all at once."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property

import torch
from torch import Tensor
from torch.nn import functional as F


class Sequences:
    def __init__(self, lengths: Sequence[int], bias: Tensor) -> None:
        """`bias` [frames] is added to the scores that each frame gets as a key."""
        self.lengths, self.bias = list(lengths), bias

    def attend(self, qkv: Tensor) -> Tensor:
        """Full attention within each, from [frames, 3, heads, width]. The queries are already scaled."""
        places, mask, real = self._padding
        padded = qkv[places] if len(places) > 1 else qkv[None]
        queries, keys, values = padded.permute(2, 0, 3, 1, 4)
        mixed = F.scaled_dot_product_attention(queries, keys, values, mask, scale=1.0)
        return mixed.transpose(1, 2).flatten(2).flatten(0, 1)[real]

    def pair_up(self, states: Tensor, shorter: Sequences) -> Tensor:
        """Averages each sequence's first frames two by two, until it is as long as in `shorter`."""
        parts = []
        for own, length in zip(states.split(self.lengths), shorter.lengths, strict=True):
            end = 2 * (len(own) - length)
            parts += [own[0:end:2].lerp(own[1:end:2], 0.5), own[end:]]
        return torch.cat(parts)

    @cached_property
    def _padding(self) -> tuple[Tensor, Tensor, Tensor]:
        """The frame at each place of a padded batch, that batch's mask, and its places that are real."""
        lengths, steps = torch.tensor(self.lengths)[:, None], torch.arange(max(self.lengths))
        places = (lengths.cumsum(0) - lengths + torch.minimum(steps, lengths - 1)).to(self.bias.device)
        inside = steps < lengths
        mask = self.bias[places].masked_fill(~inside.to(places.device), -torch.inf)
        return places, mask[:, None, None], inside.flatten().nonzero()[:, 0].to(places.device)


def grouped[Item](items: Iterable[Item], size: Callable[[Item], int], most: int) -> Iterator[list[Item]]:
    """Runs of neighbours whose sizes add up to `most` at most. A larger item stands alone."""
    group: list[Item] = []
    total = 0
    for item in items:
        if group and total + size(item) > most:
            yield group
            group, total = [], 0
        group.append(item)
        total += size(item)
    if group:
        yield group
