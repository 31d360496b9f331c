"""A small network that gives every 40 ms of telephone speech a voice print. Prints add up over time."""

import math
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ray_ser.records import SAMPLE_RATE, Waveform

HOP_SAMPLES, WINDOW_SAMPLES = 320, 640
STEP_SAMPLES = 2 * HOP_SAMPLES
BINS_HZ = torch.arange(180) * SAMPLE_RATE / WINDOW_SAMPLES
BANDS, PITCHES = 56, 56
MAPS = (16, 32, 48)
HIDDEN, SOUNDS, POOLED, WIDTH = 256, 16, 512, 96
PEAK_HOPS = 61
"""Levels count from the loudest moment nearby, so that a quiet speaker beside a loud one is heard too."""


def spectra(waveform: Waveform) -> Tensor:
    """Power, [hops, bins], for a whole number of steps."""
    margin = (WINDOW_SAMPLES - HOP_SAMPLES) // 2
    samples = F.pad(torch.tensor(waveform), (margin, margin + -len(waveform) % STEP_SAMPLES))
    windows = samples.unfold(0, WINDOW_SAMPLES, HOP_SAMPLES) * torch.hann_window(WINDOW_SAMPLES)
    spectrum = torch.fft.rfft(windows)[:, : len(BINS_HZ)]
    return spectrum.real.square() + spectrum.imag.square()


def filters(bins_hz: Tensor) -> tuple[Tensor, Tensor]:
    """Mel bands over what a telephone carries, and a comb for each pitch from 60 to 480 Hz."""
    hz = bins_hz[:, None]
    edges = torch.linspace(math.log1p(100 / 700), math.log1p(3700 / 700), BANDS + 2)
    bands = (1 - ((hz / 700).log1p() - edges[1:-1]).abs() / (edges[1] - edges[0])).clamp_min(0)
    taper = ((hz - 100) / 150).clamp(0, 1) * ((2200 - hz) / 1400).clamp(0, 1)
    combs = torch.cos(2 * torch.pi * hz / (60 * 2 ** torch.linspace(0, 3, PITCHES)))
    return bands / bands.sum(0), torch.cat([combs * taper, taper], 1)


def describe(power: Tensor, bands: Tensor, combs: Tensor) -> Tensor:
    """[clips, hops, features]: the level, the spectrum's shape and each pitch's strength, free of gain."""
    energy = power @ bands + 1e-9
    level = energy[..., 6:].sum(-1, keepdim=True).log()
    peak = F.max_pool1d(level.mT, PEAK_HOPS, 1, PEAK_HOPS // 2).mT
    shape = torch.maximum(energy.log(), peak - 14)
    pitches = power.sqrt().sqrt() @ combs
    strengths = 8 * pitches[..., :-1] / (pitches[..., -1:] + 1e-6)
    return torch.cat([(level - peak) / 3 + 1, (shape - shape.mean(-1, keepdim=True)) / 2, strengths], -1)


def _halving(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.Conv2d(inputs, outputs, 3, (1, 2), 1), nn.ReLU(True), nn.BatchNorm2d(outputs))


class SpeakerNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        # The same weights at every frequency carry over to new voices better than a weight for each band.
        self.patch = nn.Linear(4 * 6, MAPS[0])
        self.maps = nn.Sequential(*(_halving(*pair) for pair in pairwise(MAPS)))
        self.first = nn.Linear(2 * (1 + PITCHES) + BANDS // 8 * MAPS[-1], HIDDEN)
        self.second = nn.Linear(3 * HIDDEN, HIDDEN)
        self.first_norm, self.second_norm = nn.BatchNorm1d(HIDDEN), nn.BatchNorm1d(HIDDEN)
        self.widen, self.gate = nn.Linear(HIDDEN, POOLED), nn.Linear(HIDDEN, SOUNDS)
        self.trust = nn.Linear(HIDDEN, 1)
        self.project = nn.Sequential(nn.BatchNorm1d(POOLED), nn.Linear(POOLED, WIDTH + 1))

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """Each step's activations and weight. Of their mean, `project` makes a print and then its arousal."""
        clips, steps = len(features), features.shape[1] // 2
        level, shape, pitches = features.split([1, BANDS, PITCHES], -1)
        patches = F.pad(shape, (2, 2, 1, 1)).unfold(1, 4, 2).unfold(2, 6, 2).flatten(-2)
        maps = self.maps(self.patch(patches).relu_().permute(0, 3, 1, 2)).permute(0, 2, 3, 1)
        inputs = [part.reshape(clips * steps, -1) for part in (level, pitches, maps)]
        hidden = self.first_norm(self.first(torch.cat(inputs, 1)).relu())
        padded = F.pad(hidden.view(clips, steps, -1), (0, 0, 1, 1))
        context = torch.cat([padded[:, :-2], padded[:, 1:-1], padded[:, 2:]], -1).flatten(0, 1)
        hidden = hidden + self.second_norm(self.second(context).relu())
        audible = (0.85 * level.float() + 1.45).clamp(0.01, 1).view(clips, steps, 2).mean(-1)
        weights = audible * self.trust(hidden).float().sigmoid().view(clips, steps)
        # Each kind of sound fills its own part of the mean, so that like is compared with like.
        gated = self.widen(hidden).view(clips * steps, SOUNDS, -1) * self.gate(hidden).sigmoid()[..., None]
        return gated.view(clips, steps, POOLED), weights
