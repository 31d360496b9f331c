"""Judges a turn against its speaker's own calm turns.

One clip cannot show what is usual for a voice or a line: a bright voice sounds happy, and a dull line sad.
The speaker's other turns can. But if even the calmest of them sounds angry, the caller is more likely
angry throughout than unusual, so a learnt `trust` blends the comparison with the verdict on the clip alone.
"""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

UNITS = 8
FULL_S = 2.0
"""Training clips last about this long. A shorter turn strays further by chance, so it counts for less."""


class Turn(NamedTuple):
    speaker: int | None
    """None for a sound that is not speech, which says nothing of how anyone speaks."""
    seconds: float


class Baseline(nn.Module):
    def __init__(self, labels: int) -> None:
        super().__init__()
        self.calmness = nn.Linear(2 * labels, 1)
        self.trust = nn.Sequential(nn.Linear(2 * labels + 1, UNITS), nn.Tanh(), nn.Linear(UNITS, 1))
        self.calm = nn.Parameter(torch.zeros(labels))
        """The scores of a turn that sounds just like the speaker's calm ones."""
        self.gain = nn.Parameter(torch.zeros(()))
        self.sharpness = nn.Parameter(torch.zeros(()))
        """Logarithms, so that no fit can turn evidence upside down."""

    def in_call(self, alone: Tensor, turns: Sequence[Turn]) -> Tensor:
        """Log probabilities [turns, labels] for one call."""
        judged, seconds = alone.clone(), alone.new_tensor([turn.seconds for turn in turns])
        for speaker in {turn.speaker for turn in turns} - {None}:
            own = [row for row, turn in enumerate(turns) if turn.speaker == speaker]
            judged[own] = self(alone[None, own], seconds[None, own])[0]
        return judged

    def forward(self, alone: Tensor, seconds: Tensor) -> Tensor:
        """Log probabilities [speakers, turns, labels], from those of each turn alone. Padding lasts 0 s."""
        share = (seconds / FULL_S).clamp_max(1)[..., None]
        turns = share.sum(1, keepdim=True)
        scores = alone - alone.mean(-1, keepdim=True)
        usual = (share * scores).sum(1, keepdim=True) / turns
        calmness = F.logsigmoid(self.calmness(torch.cat([alone.exp(), scores - usual], -1)))
        weights = (calmness + share.log()).softmax(1)
        reference = (weights * scores).sum(1, keepdim=True)
        compared = self.calm + self.gain.exp() * share.sqrt() * (scores - reference)
        doubt = 1 / turns.clamp_min(1)
        trust = self.trust(torch.cat([reference.softmax(-1), usual - reference, doubt], -1)).sigmoid()
        # A lone clip has nothing to be compared with.
        trust = trust * (turns - share).clamp_max(1)
        compared = self.sharpness.exp() * compared.log_softmax(-1)
        return torch.lerp(alone.exp(), compared.softmax(-1), trust).clamp_min(1e-12).log()
