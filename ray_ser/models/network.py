"""What every recipe's network offers to training and scoring."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ray_ser.models.batch import Batch
from ray_ser.models.card import ModelCard
from ray_ser.records import NO_VOICE

KINDS = ("speech", "vocal", NO_VOICE)
SPEECH, VOCAL, NOT_A_VOICE = range(3)
LATENT_WIDTH = 256
ACOUSTIC_WIDTH = LATENT_WIDTH // 2
"""z is z_acoustic followed by z_text."""
BOUND = 5
"""In deviations. It keeps a neuron that hardly fired in training from outvoting all the others."""

Total = Callable[[Tensor], Tensor]
"""The sum of every trainer's tensor, with its gradient."""


@dataclass(frozen=True)
class Hearing:
    """What a network makes of the sound alone, before there are words."""

    voices: Tensor
    """[rows, width]: all that the rest of the network needs of each sound."""
    kind_logits: Tensor | None = None
    """[rows, KINDS], for a recipe with a first stage."""


@dataclass(frozen=True)
class Outputs:
    logits: Tensor
    """[rows, trained labels]"""
    latent: Tensor | None = None
    """z, for a recipe with a bank."""
    kind_logits: Tensor | None = None
    """[rows, KINDS], for a recipe with a first stage."""


def joined[Rows: (Hearing, Outputs)](parts: Sequence[Rows]) -> Rows:
    names = [name for name, value in vars(parts[0]).items() if value is not None]
    return type(parts[0])(**{name: torch.cat([getattr(part, name) for part in parts]) for name in names})


@dataclass(frozen=True)
class Targets:
    labels: Tensor
    """Indices into the trained labels; -1 for a row without a voice."""
    kinds: Tensor
    weights: Tensor
    """How much each row counts toward its emotion."""

    def of(self, rows: slice) -> Targets:
        return Targets(self.labels[rows], self.kinds[rows], self.weights[rows])


class Standardiser(nn.Module):
    """Scales acoustic features by the training data, and removes what `calibrate` found of a site."""

    mean: Tensor
    deviation: Tensor
    neutral_mean: Tensor
    site_offset: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.register_buffer("deviation", torch.ones(width))
        for name in ("mean", "neutral_mean", "site_offset"):
            self.register_buffer(name, torch.zeros(width))

    def forward(self, acoustic: Tensor) -> Tensor:
        return (acoustic - (self.mean + self.site_offset)).div_(self.deviation).clamp_(-BOUND, BOUND)

    def restore(self, standardised: Tensor) -> Tensor:
        """The features that would be standardised to these."""
        return standardised * self.deviation + self.mean + self.site_offset

    def undo_site(self, standardised: Tensor) -> Tensor:
        """The offset was measured on speech, and says nothing of music or noise."""
        return standardised + self.site_offset / self.deviation


class Network(nn.Module):
    def __init__(self, card: ModelCard) -> None:
        super().__init__()
        self.standardise = Standardiser(card.acoustic_width)

    def hear(self, batch: Batch) -> Hearing:
        """The half of the network that takes the batch's acoustic features."""
        raise NotImplementedError

    def read(self, voices: Tensor, batch: Batch, kinds: Tensor) -> Outputs:
        """The other half, which takes what `hear` gave and the batch's words."""
        raise NotImplementedError

    def forward(self, batch: Batch, kinds: Tensor | None = None) -> Outputs:
        """`kinds` settles the first stage's question, where the answer is known."""
        hearing = self.hear(batch)
        if kinds is None:
            speech = torch.full((len(hearing.voices),), SPEECH, device=hearing.voices.device)
            kinds = speech if hearing.kind_logits is None else hearing.kind_logits.argmax(1)
        return replace(self.read(hearing.voices, batch, kinds), kind_logits=hearing.kind_logits)

    def losses(self, batch: Batch, targets: Targets) -> Tensor:
        """One loss for each row."""
        return F.cross_entropy(self(batch).logits, targets.labels, reduction="none") * targets.weights

    def no_losses(self) -> Tensor | None:
        """For a trainer without rows in a step: a zero, if the others need it to run and go back through."""
        return None

    def share_statistics(self, total: Total | None) -> None:
        """Tells a network that looks across a batch how to reach the other trainers' rows."""

    @contextmanager
    def conditioned(self, sample: Iterable[Batch]) -> Iterator[None]:
        """Within it, a new network has the form in which it learns best from data like the sample."""
        yield

    def adaptable(self) -> list[nn.Parameter]:
        """The weights that `train --from` changes."""
        return list(self.parameters())


def classifier(labels: int, dropout: float) -> nn.Module:
    """The first paper's 256-64-K network."""
    return nn.Sequential(
        nn.Dropout(dropout),
        nn.Linear(LATENT_WIDTH, 64),
        nn.ReLU(),
        nn.Dropout(dropout),
        nn.Linear(64, labels),
    )
