"""The first paper's base method, whose z the bank reconstructs. Equation numbers are the paper's."""

import torch
from torch import Tensor, nn

from ray_ser.models.attention import CorrectedAttention, SelfAttention, weighted_sum
from ray_ser.models.batch import Batch
from ray_ser.models.card import ModelCard
from ray_ser.models.network import LATENT_WIDTH, Hearing, Network, Outputs, classifier
from ray_ser.models.papers.blstm import BLSTM

UNITS = LATENT_WIDTH // 2
"""Of each BLSTM, both directions together: equation 5 makes its output half of z."""
DROPOUT = 0.2


class AcousticExtractor(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.blstm = BLSTM(width, UNITS // 2)
        self.alpha = SelfAttention(UNITS)
        self.connected = nn.Sequential(nn.Dropout(DROPOUT), nn.Linear(UNITS, UNITS))

    def forward(self, frames: Tensor, mask: Tensor) -> Tensor:
        e = torch.cat(self.blstm(frames, mask), -1)  # Equation 1
        v = weighted_sum(self.alpha(e, mask), e)  # Equations 2 and 3
        return self.connected(v)


class TextExtractor(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.blstm = BLSTM(width, UNITS // 2)
        self.beta = CorrectedAttention(UNITS)

    def forward(self, pieces: Tensor, c: Tensor, mask: Tensor) -> Tensor:
        """Zeros for a row without words."""
        e = torch.cat(self.blstm(pieces, mask), -1)
        return weighted_sum(self.beta(e, c, mask), e)  # Equations 4 and 5


class ReconstructionNetwork(Network):
    def __init__(self, card: ModelCard) -> None:
        super().__init__(card)
        self.acoustic = AcousticExtractor(card.acoustic_width)
        self.text = TextExtractor(card.piece_width) if card.piece_width else None
        self.classifier = classifier(len(card.trained_labels), DROPOUT)

    def hear(self, batch: Batch) -> Hearing:
        return Hearing(self.acoustic(self.standardise(batch.acoustic), batch.frame_mask))

    def read(self, voices: Tensor, batch: Batch, kinds: Tensor) -> Outputs:
        z_acoustic, z_text = voices, torch.zeros_like(voices)
        if self.text:
            z_text = self.text(batch.pieces, batch.confidences, batch.piece_mask)
        z = torch.cat([z_acoustic, z_text], 1)
        return Outputs(self.classifier(z), z)

    def adaptable(self) -> list[nn.Parameter]:
        # The classifier holds z where the bank learnt it.
        return [*self.acoustic.parameters(), *(self.text.parameters() if self.text else ())]
