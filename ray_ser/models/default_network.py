"""The `default` recipe: a first stage for the kind of sound, then a classifier on z for each kind."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ray_ser.models.attention import CorrectedAttention, weighted_sum
from ray_ser.models.batch import Batch
from ray_ser.models.card import ModelCard
from ray_ser.models.network import (
    ACOUSTIC_WIDTH,
    KINDS,
    LATENT_WIDTH,
    VOCAL,
    Hearing,
    Network,
    Outputs,
    Targets,
    classifier,
)

TEXT_WIDTH = LATENT_WIDTH - ACOUSTIC_WIDTH
DROPOUT = 0.3
LABEL_SMOOTHING = 0.05


class WideLinear(nn.Module):
    """A layer over thousands of correlated inputs, scaled so that one learning rate suits every layer."""

    def __init__(self, width: int, units: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(units, width) * 0.02)
        self.bias = nn.Parameter(torch.zeros(units))
        self._scale = width**-0.5

    def forward(self, inputs: Tensor) -> Tensor:
        return F.linear(inputs, self.weight) * self._scale + self.bias


class TextBranch(nn.Module):
    """The text encoder's vectors already know their context, so a projection stands in for the BLSTM."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.e = nn.Sequential(nn.Linear(width, TEXT_WIDTH), nn.GELU())
        self.beta = CorrectedAttention(TEXT_WIDTH, 64)

    def forward(self, batch: Batch) -> Tensor:
        e = batch.pieces.new_zeros(*batch.piece_mask.shape, TEXT_WIDTH)
        e[batch.piece_mask] = self.e(batch.pieces[batch.piece_mask])
        return weighted_sum(self.beta(e, batch.confidences, batch.piece_mask), e)


class DefaultNetwork(Network):
    def __init__(self, card: ModelCard) -> None:
        super().__init__(card)
        labels = len(card.trained_labels)
        self.first_stage = nn.Sequential(
            WideLinear(card.acoustic_width, 16), nn.GELU(), nn.Linear(16, len(KINDS))
        )
        self.acoustic = WideLinear(card.acoustic_width, ACOUSTIC_WIDTH)
        self.text = TextBranch(card.piece_width) if card.piece_width else None
        self.speech = classifier(labels, DROPOUT)
        self.vocal = classifier(labels, DROPOUT)
        self.register_buffer("unseen_kinds", torch.tensor([kind not in card.kinds for kind in KINDS]), False)

    def hear(self, batch: Batch) -> Hearing:
        heard = batch.frame_mask[:, 0]
        x = self.standardise(batch.acoustic[heard, 0])
        if self.training:
            # A few masks shared among the rows cost far less than one for each, and do as well.
            masks = F.dropout(x.new_ones(8, x.shape[1]), DROPOUT)
            x = x * masks[torch.arange(len(x)) % len(masks)]
        z_acoustic = x.new_zeros(len(heard), ACOUSTIC_WIDTH).index_put((heard,), self.acoustic(x))
        kind_logits = x.new_zeros(len(heard), len(KINDS)).index_put(
            (heard,), self.first_stage(self.standardise.undo_site(x))
        )
        return Hearing(z_acoustic, kind_logits.masked_fill(self.get_buffer("unseen_kinds"), -1e4))

    def read(self, voices: Tensor, batch: Batch, kinds: Tensor) -> Outputs:
        z_text = self.text(batch) if self.text else torch.zeros_like(voices)
        z = torch.cat([voices, z_text], 1)
        return Outputs(torch.where((kinds == VOCAL)[:, None], self.vocal(z), self.speech(z)), z)

    def losses(self, batch: Batch, targets: Targets) -> Tensor:
        outputs = self(batch, targets.kinds)
        emotion = F.cross_entropy(
            outputs.logits, targets.labels, reduction="none", ignore_index=-1, label_smoothing=LABEL_SMOOTHING
        )
        assert outputs.kind_logits is not None
        kind = F.cross_entropy(outputs.kind_logits, targets.kinds, reduction="none")
        return emotion * targets.weights + kind * batch.frame_mask[:, 0]

    def adaptable(self) -> list[nn.Parameter]:
        # Moving new speech into the old latent space keeps the bank valid, and any label the data lacks.
        return list(self.acoustic.parameters())
