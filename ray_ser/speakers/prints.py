"""The voice prints of one channel, a few for each second of its voice."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file
from torch import Tensor

from ray_ser.records import SAMPLE_RATE, Waveform
from ray_ser.speakers.network import BINS_HZ, STEP_SAMPLES, WIDTH, SpeakerNetwork, describe, filters, spectra

WEIGHTS = Path(__file__).with_name("network.safetensors")
"""Written by tools/train_speakers.py."""
SLICE_STEPS = 4
SLICE_SAMPLES = SLICE_STEPS * STEP_SAMPLES
SLICE_S = SLICE_SAMPLES / SAMPLE_RATE


@dataclass(frozen=True)
class Prints:
    """A row for each slice of each span. The sum of any rows of `vectors` is the print of their audio."""

    vectors: np.ndarray
    seconds: np.ndarray
    """How much clear voice the slice is worth: little in a pause, and SLICE_S on average."""
    arousal: np.ndarray
    """From about 0 for a calm voice to 1 for a raised one."""
    extents: tuple[np.ndarray, np.ndarray]
    """Each span's first row, and how many it has."""


@torch.inference_mode()
def voice_prints(waveforms: Iterable[Waveform]) -> Prints:
    network, (bands, combs) = _parts()
    vectors, weights = [], []
    for waveform in waveforms:
        [activations], [trust] = network(describe(spectra(waveform)[None], bands, combs))
        firsts = np.arange(0, len(trust), SLICE_STEPS)
        vectors.append(np.add.reduceat((network.project(activations) * trust[:, None]).numpy(), firsts))
        weights.append(np.add.reduceat(trust.numpy(), firsts))
    lengths = np.array([len(own) for own in weights])
    sums, weight = np.concatenate(vectors), np.concatenate(weights)
    rows = sums[:, :WIDTH] * (SLICE_S / np.linalg.norm(sums[:, :WIDTH], axis=1).mean())
    extents = lengths.cumsum() - lengths, lengths
    return Prints(rows, weight * (SLICE_S / weight.mean()), sums[:, WIDTH] / weight, extents)


@cache
def _parts() -> tuple[SpeakerNetwork, tuple[Tensor, Tensor]]:
    network = SpeakerNetwork()
    network.load_state_dict(load_file(WEIGHTS))
    return network.eval(), filters(BINS_HZ)
