"""The voice prints of one channel, a few for each second of its voice."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file
from torch import Tensor
from torch.nn import functional as F

from ray_ser.records import SAMPLE_RATE, Waveform
from ray_ser.speakers.network import (
    BANDS,
    BINS_HZ,
    STEP_SAMPLES,
    WIDTH,
    SpeakerNetwork,
    describe,
    filters,
    spectra,
)

WEIGHTS = Path(__file__).with_name("network.safetensors")
"""Written by tools/train_speakers.py."""
SLICE_STEPS = 4
SLICE_SAMPLES = SLICE_STEPS * STEP_SAMPLES
SLICE_S = SLICE_SAMPLES / SAMPLE_RATE
BLOCK_SLICES = 32
"""The network always gets this many, since oneDNN compiles and keeps a convolution for each shape."""
FILTERS = filters(BINS_HZ)


@dataclass(frozen=True)
class Prints:
    """A row for each slice of each span. The sum of any rows of `vectors` is the print of their audio."""

    vectors: np.ndarray
    seconds: np.ndarray
    """How much clear voice the slice is worth: little in a pause, and SLICE_S on average."""
    arousal: np.ndarray
    """From about 0 for a calm voice to 1 for a raised one."""
    timbres: np.ndarray
    """The spectrum's shape, times `seconds`. It shows each side's handset and line, which a print ignores."""
    extents: tuple[np.ndarray, np.ndarray]
    """Each span's first row, and how many it has."""


@torch.inference_mode()
def voice_prints(waveforms: Iterable[Waveform], network: SpeakerNetwork | None = None) -> Prints:
    """By the shipped network, unless another is given."""
    network = network or _shipped()
    lengths: list[int] = []
    outputs, weights, shapes = [], [], []
    for block in _blocks(waveforms, lengths):
        activations, trust = (part.view(BLOCK_SLICES, SLICE_STEPS, -1) for part in network(block[None]))
        shares = F.normalize(trust, p=1)
        outputs.append(network.project((shares * activations).sum(1)).numpy())
        shape = F.avg_pool2d(block[None, :, 1 : 1 + BANDS], 2).view(BLOCK_SLICES, SLICE_STEPS, -1)
        shapes.append((shares * shape).sum(1).numpy())
        weights.append(trust.sum((1, 2)).numpy())
    means, weight, timbres = (np.concatenate(parts)[: sum(lengths)] for parts in (outputs, weights, shapes))
    seconds, counts = weight * (SLICE_S / weight.mean()), np.array(lengths)
    vectors, timbres = means[:, :WIDTH] * seconds[:, None], timbres * seconds[:, None]
    return Prints(vectors, seconds, means[:, WIDTH].copy(), timbres, (counts.cumsum() - counts, counts))


def _blocks(waveforms: Iterable[Waveform], lengths: list[int]) -> Iterator[Tensor]:
    """The features of one waveform after another. Each one's number of slices is added to `lengths`."""
    pending, hops = torch.zeros(0), 2 * SLICE_STEPS * BLOCK_SLICES
    for waveform in waveforms:
        lengths.append(-(-len(waveform) // SLICE_SAMPLES))
        whole = np.pad(waveform, (0, -len(waveform) % SLICE_SAMPLES))
        pending = torch.cat([pending, describe(spectra(whole)[None], *FILTERS)[0]])
        while len(pending) >= hops:
            yield pending[:hops]
            pending = pending[hops:]
    if len(pending):
        yield F.pad(pending, (0, 0, 0, hops - len(pending)))


@cache
def _shipped() -> SpeakerNetwork:
    network = SpeakerNetwork()
    network.load_state_dict(load_file(WEIGHTS))
    return network.eval()
