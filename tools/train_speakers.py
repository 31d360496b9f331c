"""Trains the shipped speaker network, in minutes on one core: python tools/train_speakers.py CORPORA"""

import io
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd
import soundfile
import soxr
import torch
from safetensors.torch import save_file
from torch import Tensor, nn
from torch.nn import functional as F

from ray_ser.records import SAMPLE_RATE, Waveform
from ray_ser.speakers.network import BINS_HZ, HOP_SAMPLES, WIDTH, SpeakerNetwork, describe, filters, spectra
from ray_ser.speakers.prints import WEIGHTS

CORPORA = {"librispeech": 1, "cremad": 3, "emodb": 3}
"""How often each one's speakers are drawn. Only the actors show that a voice stays itself in anger."""
WARPS = 1.07 ** torch.arange(-2.0, 3)
"""A speaker made larger or smaller counts as another."""
AROUSAL = {"angry": 1.0, "happy": 0.6, "fear": 0.6, "disgust": 0.3}
HELD_OUT = {f"cremad-{number}" for number in range(1004, 1092, 8)}
"""The rule that merges voices is fitted on speakers whom the network has not heard."""
STEPS, VOICES, CROP_HOPS = 4500, 64, 60
KNOTS_HZ = [0, 200, 500, 1000, 1600, 2300, 3000, 4000]


def read_speakers(corpora: Path) -> list[tuple[Tensor, int]]:
    """Each speaker's spectra, with arousal as a last column, and how often the speaker is drawn."""
    clips = defaultdict(list)
    for corpus, often in CORPORA.items():
        for row in pd.read_parquet(corpora / corpus).itertuples():
            samples, rate = soundfile.read(io.BytesIO(row.audio["bytes"]), dtype="float32")
            power = spectra(trimmed(soxr.resample(samples, rate, SAMPLE_RATE)))
            if (level := power.sum(1).mean()) and row.speaker not in HELD_OUT:
                labelled = F.pad(power / level, (0, 1), value=AROUSAL.get(row.label, 0.0))
                clips[row.speaker, often].append(labelled.bfloat16())
    joined = [(torch.cat(own), often) for (_, often), own in clips.items()]
    return [(power, often) for power, often in joined if len(power) > 2 * CROP_HOPS]


def trimmed(waveform: Waveform) -> Waveform:
    sharpened = 2 * np.diff(waveform, prepend=0) + 0.3 * waveform  # Studios rumble.
    hops = sharpened[: len(waveform) // HOP_SAMPLES * HOP_SAMPLES].reshape(-1, HOP_SAMPLES)
    level_db = 10 * np.log10(hops.var(1) + 1e-10)
    above_noise_db = min(np.percentile(level_db, 10) + 8, level_db.max() - 6)
    loud = np.flatnonzero(level_db > max(level_db.max() - 28, above_noise_db))
    return waveform[max(0, loud[0] - 3) * HOP_SAMPLES : (loud[-1] + 4) * HOP_SAMPLES]


def raised(power: Tensor) -> Tensor:
    """[crops, hops, bins] as if shouted: higher harmonics under the same formants, and a brighter sound."""
    blur = F.normalize((-0.5 * ((BINS_HZ[:, None] - BINS_HZ) / 100) ** 2).exp(), p=1, dim=0)
    magnitude, effort = power.sqrt() + 1e-9, torch.rand(len(power), 1, 1)
    envelope = magnitude @ blur
    sources = (torch.arange(len(BINS_HZ)) / (1.1 + 0.6 * effort)).round().long()
    harmonics = (magnitude / envelope).gather(2, sources.expand_as(power))
    gain_db = (8 * effort + 4 * torch.rand_like(effort)) * ((BINS_HZ / 1000).clamp_max(1) - 0.5)
    return (envelope * harmonics).square() * 10 ** (gain_db / 10)


class Lines:
    """Random microphones, bands, rooms and noise, applied to spectra, which is far cheaper than to sound."""

    def __init__(self) -> None:
        self._hz = BINS_HZ * WARPS[:, None]
        curves = [[np.interp(hz, KNOTS_HZ, knot) for knot in np.eye(len(KNOTS_HZ))] for hz in self._hz]
        self._curves = torch.tensor(np.array(curves)).float()
        self._noise = torch.empty(4000, len(BINS_HZ)).exponential_()
        self._bands, self._combs = map(torch.stack, zip(*map(filters, self._hz), strict=True))

    def __call__(self, power: Tensor, warps: Tensor) -> Tensor:
        """Features for [voices, 2, hops, bins]. Both crops of a voice share a line, as in a call."""
        # Half the time there are only two lines, so that the line alone cannot tell voices apart.
        line = torch.randint(VOICES if torch.rand(1) < 0.5 else 2, (VOICES,))

        def uniform(low: float, high: float) -> Tensor:
            return torch.empty(VOICES, 1).uniform_(low, high)[line]

        hz, knots = self._hz[warps] + 1, len(KNOTS_HZ)
        band = 1 / (1 + (uniform(50, 350) / hz) ** 8) / (1 + (hz / uniform(3200, 3950)) ** 24)
        colour_db = 2 * (torch.randn(VOICES, knots) + torch.linspace(-1, 1, knots) * torch.randn(VOICES, 1))
        gains_db = (colour_db[line, None] + torch.randn(VOICES, 2, knots)) @ self._curves[warps]
        power *= (10 ** (gains_db / 10) * band[:, None])[:, :, None]
        power[:, :, 2:] += uniform(-0.35, 0.15).clamp_min(0)[..., None, None] * power[:, :, :-2]
        hiss = F.normalize((hz + 100) ** -uniform(0, 2) * band, p=1)
        # A line's noise stays put while a voice rises and falls, so each crop has its own share of it.
        above_noise_db = (uniform(10, 45) + 8 * torch.randn(VOICES, 2)).clamp_min(4)
        level = 10 ** (-above_noise_db / 10) * power.sum(-1).mean(-1)
        noise = self._noise[torch.randint(len(self._noise), (2, CROP_HOPS))]
        power.addcmul_(noise, (level[..., None] * hiss[:, None])[:, :, None])
        warps = warps.repeat_interleave(2)
        return describe(power.flatten(0, 1), self._bands[warps], self._combs[warps])


def train(speakers: list[tuple[Tensor, int]]) -> SpeakerNetwork:
    torch.manual_seed(0)
    network, lines = SpeakerNetwork(), Lines()
    odds = torch.tensor([float(often) for _, often in speakers])
    centres = nn.Parameter(0.05 * torch.randn(len(speakers) * len(WARPS), WIDTH))
    optimiser = torch.optim.AdamW([*network.parameters(), centres], weight_decay=0.1, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.01, STEPS, pct_start=0.1)
    for step in range(1, STEPS + 1):
        chosen, warps = torch.multinomial(odds, VOICES), torch.randint(len(WARPS), (VOICES,))
        crops = [
            power[first : first + CROP_HOPS]
            for power in (speakers[index][0] for index in chosen.tolist())
            for first in torch.randint(len(power) - CROP_HOPS, (2,)).tolist()
        ]
        rows = torch.stack(crops).float()
        power, arousal = rows[..., :-1].contiguous(), rows[..., -1].mean(1)
        shouted = (arousal == 0) & (torch.rand(len(rows)) < 0.2)
        power[shouted], arousal[shouted] = raised(power[shouted]), 0.8
        features = lines(power.unflatten(0, (VOICES, 2)), warps)
        with torch.autocast("cpu", torch.bfloat16):
            activations, weights = network(features)
            pooled = (F.normalize(weights, p=1)[:, None] @ activations)[:, 0]
        outputs = network.project(pooled.float())
        prints = F.normalize(outputs[:, :WIDTH])
        # Each crop must pick its voice among all by a margin, and its twin among the batch.
        voices = (chosen * len(WARPS) + warps).repeat_interleave(2)
        cosines = prints @ F.normalize(centres).T - 0.1 * F.one_hot(voices, len(centres))
        twins = (12 * prints @ prints.T).fill_diagonal_(-99)
        loss = F.cross_entropy(20 * cosines, voices) + F.cross_entropy(twins, torch.arange(2 * VOICES) ^ 1)
        loss += 2 * F.mse_loss(outputs[:, WIDTH], arousal)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
        if step % 500 == 0:
            print(f"step {step}: loss {loss.item():.2f}", flush=True)
    return network


if __name__ == "__main__":
    state = train(read_speakers(Path(sys.argv[1]))).state_dict()
    save_file({name: tensor.half() for name, tensor in state.items()}, WEIGHTS, {"format_version": "1"})
