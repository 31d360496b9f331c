"""A small network that gives every 40 ms of telephone speech a voice print. Prints add up over time."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ray_ser.records import SAMPLE_RATE, Waveform

HOP_SAMPLES, WINDOW_SAMPLES = 320, 640
STEP_SAMPLES = 2 * HOP_SAMPLES
BINS_HZ = torch.arange(180) * SAMPLE_RATE / WINDOW_SAMPLES
BANDS, PITCHES = 56, 56
HIDDEN, POOLED, WIDTH = 256, 512, 96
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


class SpeakerNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.first = nn.Linear(2 * (1 + BANDS + PITCHES), HIDDEN)
        self.second = nn.Linear(3 * HIDDEN, HIDDEN)
        self.first_norm, self.second_norm = nn.BatchNorm1d(HIDDEN), nn.BatchNorm1d(HIDDEN)
        self.widen = nn.Linear(HIDDEN, POOLED)
        self.trust = nn.Linear(HIDDEN, 1)
        self.project = nn.Sequential(nn.BatchNorm1d(POOLED), nn.Linear(POOLED, WIDTH + 1))

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """Each step's activations and weight. Of their mean, `project` makes a print and then its arousal."""
        clips = len(features)
        steps = features.reshape(-1, self.first.in_features)
        hidden = self.first_norm(self.first(steps).relu())
        padded = F.pad(hidden.view(clips, -1, HIDDEN), (0, 0, 1, 1))
        context = torch.cat([padded[:, :-2], padded[:, 1:-1], padded[:, 2:]], -1).flatten(0, 1)
        hidden = hidden + self.second_norm(self.second(context).relu())
        audible = (0.85 * features[..., 0] + 1.45).clamp(0.01, 1).reshape(clips, -1, 2).mean(-1)
        weights = audible * self.trust(hidden).float().sigmoid().view(clips, -1)
        return self.widen(hidden).relu().view(clips, -1, POOLED), weights
