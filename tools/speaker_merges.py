"""Fits the judge of merges, on calls of voices that the speaker network has not heard."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import nn
from torch.nn import functional as F

from ray_ser.speakers.clustering import Judge, groupings
from ray_ser.speakers.groups import LIKENESS
from ray_ser.speakers.prints import Prints
from ray_ser.speakers.sameness import Sameness

MEMBERS, HIDDEN, STEPS, BATCH = 4, 40, 3000, 1024
DECAY, NOISE = 0.1, 0.35


class Example(NamedTuple):
    prints: Prints
    mixed: bool
    truth: np.ndarray
    """[slices, people]: who speaks."""


def fit_sameness(examples: Sequence[Example]) -> Sameness:
    """The first judge learns from merges by likeness alone, and the second from the first one's."""
    rows = _rows(examples[::2], lambda pairs: pairs[..., LIKENESS].copy())
    return _fit(_rows(examples, _fit(rows)))


def _rows(examples: Sequence[Example], judge: Judge) -> list[tuple[np.ndarray, ...]]:
    """For each choice: its pairs' features both ways round, whether each is one person, and its weight."""
    rows = []
    for prints, mixed, truth in examples:
        for labels, pairs, _ in list(groupings(prints, mixed, judge))[:-1]:
            shares = (labels == np.unique(labels)[:, None]) @ (truth * prints.seconds[:, None]) + 1e-6
            people = shares.argmax(1)
            first, second = np.triu_indices(len(people), 1)
            both = np.stack([pairs[first, second], pairs[second, first]], 1)
            # The last choices have the fewest pairs, and decide how many people there are.
            rows.append((both, people[first] == people[second], np.full(len(first), len(first) ** -1.5)))
    return rows


def _fit(rows: Sequence[tuple[np.ndarray, ...]]) -> Sameness:
    """The mean of several networks, since one alone judges a doubtful call by the luck of its start."""
    torch.manual_seed(0)
    pairs, same, weights = (torch.tensor(np.concatenate(part)).float() for part in zip(*rows, strict=True))
    spread, mean = torch.std_mean(pairs.flatten(0, 1), 0)
    pairs, width = (pairs - mean) / spread, pairs.shape[-1]
    hidden, direct = nn.Linear(width, MEMBERS * HIDDEN), nn.Linear(width, MEMBERS)
    output = nn.Parameter(0.1 * torch.randn(MEMBERS, HIDDEN))
    optimiser = torch.optim.AdamW([*hidden.parameters(), *direct.parameters(), output], weight_decay=DECAY)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.01, STEPS)
    for batch in torch.multinomial(weights, STEPS * BATCH, True).view(STEPS, BATCH):
        # Noise keeps them from learning the few voices by heart.
        inputs = pairs[batch] + NOISE * torch.randn(BATCH, 1, width)
        odds = ((hidden(inputs).tanh().unflatten(-1, output.shape) * output).sum(-1) + direct(inputs)).mean(1)
        F.binary_cross_entropy_with_logits(odds, same[batch, None].expand_as(odds)).backward()
        optimiser.step()
        optimiser.zero_grad()
        schedule.step()
    fitted = {
        "hidden": (hidden.weight / spread).T,
        "hidden_bias": hidden(-mean / spread),
        "output": output.flatten() / MEMBERS,
        "direct": direct.weight.mean(0) / spread,
        "bias": direct(-mean / spread).mean(0, keepdim=True),
    }
    return Sameness({name: value.detach().contiguous().numpy() for name, value in fitted.items()})
