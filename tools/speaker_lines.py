"""Changes to training voices, made on their spectra, which is far cheaper than on sound."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from ray_ser.speakers.network import BINS_HZ, describe, filters

WARPS = 1.07 ** torch.arange(-2.0, 3)
"""A speaker made larger or smaller counts as another."""
KNOTS_HZ = [0, 200, 500, 1000, 1600, 2300, 3000, 4000]
BLUR = F.normalize((-0.5 * ((BINS_HZ[:, None] - BINS_HZ) / 100) ** 2).exp(), p=1, dim=0)


def with_effort(power: Tensor, efforts: Tensor) -> Tensor:
    """[crops, hops, bins], softer below an effort of 0 and shouted at 1, as EmoDB's actors shout.

    The pitch rises by up to an octave, the first formant by a quarter, and the sound gets brighter.
    """

    def up_to(low: float, high: float) -> Tensor:
        return (efforts * torch.empty_like(efforts).uniform_(low, high))[:, None, None]

    magnitude = power.sqrt() + 1e-9
    envelope = magnitude @ BLUR
    harmonics = _stretched(magnitude / envelope, 2 ** up_to(0.35, 1))
    envelope = _stretched(envelope, 1 + up_to(0.05, 0.25) * (1 - BINS_HZ / 1800).clamp_min(0))
    knee_hz = torch.empty(len(power), 1, 1).uniform_(450, 700)
    gain_db = up_to(4, 12) * ((BINS_HZ - knee_hz) / 120).sigmoid() + up_to(0, 7) * (BINS_HZ / 2500).clamp_max(
        1
    )
    return (envelope * harmonics).square() * 10 ** ((gain_db - up_to(8, 8)) / 10)


def _stretched(spectra: Tensor, factors: Tensor) -> Tensor:
    sources = (torch.arange(len(BINS_HZ)) / factors).clamp_max(len(BINS_HZ) - 1.01)
    below, above = (spectra.gather(2, (sources.long() + step).expand_as(spectra)) for step in (0, 1))
    return torch.lerp(below, above, sources.frac())


class Lines:
    """Random microphones, bands, rooms and noise."""

    def __init__(self) -> None:
        self._hz = BINS_HZ * WARPS[:, None]
        curves = [[np.interp(hz, KNOTS_HZ, knot) for knot in np.eye(len(KNOTS_HZ))] for hz in self._hz]
        self._curves = torch.tensor(np.array(curves)).float()
        self._noise = torch.empty(4000, len(BINS_HZ)).exponential_()
        self._bands, self._combs = map(torch.stack, zip(*map(filters, self._hz), strict=True))

    def __call__(self, power: Tensor, warps: Tensor) -> Tensor:
        """Features for [voices, 2, hops, bins]. Both crops of a voice share a line, as in a call."""
        voices, _, hops, _ = power.shape
        # Half the time there are only two lines, so that the line alone cannot tell voices apart.
        line = torch.randint(voices if torch.rand(1) < 0.5 else 2, (voices,))

        def uniform(low: float, high: float) -> Tensor:
            return torch.empty(voices, 1).uniform_(low, high)[line]

        hz, knots = self._hz[warps] + 1, len(KNOTS_HZ)
        band = 1 / (1 + (uniform(50, 350) / hz) ** 8) / (1 + (hz / uniform(3200, 3950)) ** 24)
        colour_db = 2 * (torch.randn(voices, knots) + torch.linspace(-1, 1, knots) * torch.randn(voices, 1))
        gains_db = (colour_db[line, None] + torch.randn(voices, 2, knots)) @ self._curves[warps]
        power *= (10 ** (gains_db / 10) * band[:, None])[:, :, None]
        power[:, :, 2:] += uniform(-0.35, 0.15).clamp_min(0)[..., None, None] * power[:, :, :-2]
        hiss = F.normalize((hz + 100) ** -uniform(0, 2) * band, p=1)
        # A line's noise stays put while a voice rises and falls, so each crop has its own share of it.
        above_noise_db = (uniform(10, 45) + 8 * torch.randn(voices, 2)).clamp_min(4)
        level = 10 ** (-above_noise_db / 10) * power.sum(-1).mean(-1)
        noise = self._noise[torch.randint(len(self._noise), (2, hops))]
        power.addcmul_(noise, (level[..., None] * hiss[:, None])[:, :, None])
        warps = warps.repeat_interleave(2)
        return describe(power.flatten(0, 1), self._bands[warps], self._combs[warps])
