"""Convolution over segments of unequal length, with no padding to spend time on or to leak into a result."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ray_ser.models.papers.pooled_gradient import first_layer_gradient, pooled_gradients
from ray_ser.models.papers.shared_norm import SharedNorm

Maps = list[Tensor]
"""One [time, frequency, channels] tensor for each segment. Channels last is the CPU's fastest layout."""

CPU_CELLS = 4096
"""Maps are convolved together up to this many cells of time and frequency, which then stay in cache."""


class Block(nn.Module):
    """3x3 convolutions, each with ELU, and then max pooling."""

    def __init__(self, channels: Sequence[int], pool: int, normalised: bool = False) -> None:
        super().__init__()
        self.convolutions = nn.ModuleList(nn.Conv2d(*pair, 3, padding=1) for pair in pairwise(channels))
        self.norm = SharedNorm(channels[-1]) if normalised else None
        self._pool = pool

    def forward(self, maps: Maps) -> Maps:
        *inner, last = self.convolutions
        for convolution in inner:
            maps = [F.elu(one) for one in _convolve(convolution, maps)]
        if not self.norm and torch.is_grad_enabled() and maps[0].is_cpu:
            return [
                F.elu(one) for one in _SparselyPooled.apply(last, self._pool, last.weight, last.bias, *maps)
            ]
        convolved = _convolve(last, maps)
        if self.norm:
            joined = torch.cat(list(convolved))
            convolved = self.norm(joined.flatten(0, 1)).view_as(joined).split([len(one) for one in maps])
        # ELU keeps order, so pooling first gives the same result from far fewer values.
        return [F.elu(_as_map(F.max_pool2d(_as_image(one), self._pool, ceil_mode=True))) for one in convolved]

    def no_maps(self) -> Tensor:
        """A zero that passes through the norm, forwards and back, as the other trainers' maps do."""
        nothing = (
            self.get_parameter("convolutions.0.bias")
            .sum()
            .expand(0, self.norm.num_features if self.norm else 1)
        )
        return (self.norm(nothing) if self.norm and self.norm.total else nothing).sum()


class _SparselyPooled(torch.autograd.Function):
    """The same convolution and pooling, with a backward pass that skips what pooling dropped."""

    @staticmethod
    def forward(ctx: Any, convolution: nn.Module, pool: int, *tensors: Tensor) -> tuple[Tensor, ...]:
        weight, _, *maps = tensors
        pooled = [
            F.max_pool2d(_as_image(one), pool, ceil_mode=True, return_indices=True)
            for one in _convolve(convolution, maps)
        ]
        ctx.pool = pool
        ctx.save_for_backward(weight, *maps)
        ctx.winners = [_as_map(indices) for _, indices in pooled]
        return tuple(_as_map(values).to(maps[0].dtype) for values, _ in pooled)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        weight, *maps = ctx.saved_tensors
        rows = [
            (one.float(), won, own.float())
            for one, won, own in zip(maps, ctx.winners, gradients, strict=True)
        ]
        for_bias = torch.stack([gradient.sum((0, 1)) for *_, gradient in rows]).sum(0)
        if weight.shape[1] == 1 and not any(ctx.needs_input_grad[4:]):
            return None, None, first_layer_gradient(weight, ctx.pool, rows), for_bias, *(None for _ in maps)
        for_weight, for_maps = pooled_gradients(weight, (rows[group] for group in _groups(maps)))
        return None, None, for_weight, for_bias, *for_maps


def _as_image(one: Tensor) -> Tensor:
    return one.unsqueeze(0).permute(0, 3, 1, 2)


def _as_map(image: Tensor) -> Tensor:
    return image.permute(0, 2, 3, 1).squeeze(0)


def _groups(maps: Maps) -> list[slice]:
    cells = sum(len(one) for one in maps) * maps[0].shape[1]
    together = len(maps) if maps[0].is_cuda else max(1, len(maps) * CPU_CELLS // cells)
    return [slice(first, first + together) for first in range(0, len(maps), together)]


def _convolve(convolution: nn.Module, maps: Maps) -> Iterator[Tensor]:
    """Joins maps along time. A frame of zeros between two is the border that each would get alone."""
    border = maps[0].new_zeros(1, *maps[0].shape[1:])
    for group in _groups(maps):
        parts = [part for one in maps[group] for part in (border, one)][1:]
        if len(parts) == 1:
            yield _as_map(convolution(_as_image(parts[0])))
        else:
            joined = _as_map(convolution(_as_image(torch.cat(parts))))
            yield from joined.split([len(part) for part in parts])[::2]
