"""The first paper's base method, whose z the bank reconstructs. Equation numbers are the paper's."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, nn

from ray_ser.models.attention import CorrectedAttention, SelfAttention, weighted_sum
from ray_ser.models.batch import Batch
from ray_ser.models.card import ModelCard
from ray_ser.models.network import LATENT_WIDTH, Hearing, Network, Outputs, classifier
from ray_ser.models.papers.blstm import BLSTM
from ray_ser.models.papers.starting_weights import detect_departures, start_as_keras

UNITS = LATENT_WIDTH // 2
"""Of each BLSTM, both directions together: equation 5 makes its output half of z."""
DROPOUT = 0.2
GAINS = {"acoustic.connected.1": 0.03, "classifier.1": 2.0, "classifier.4": 8.0}
"""At the paper's rate a weight moves little. So z starts near zero and holds only what is learnt, which the
bank needs too, and the classifier starts large enough for that little to reach the logits."""
LEAST_DEVIATION = 0.005


class Rescale(nn.Module):
    """Standardises v during training. Afterwards the next layer's weights do it, so it is never stored."""

    mean: Tensor
    deviation: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(UNITS), persistent=False)
        self.register_buffer("deviation", torch.ones(UNITS), persistent=False)

    def forward(self, v: Tensor) -> Tensor:
        return (v - self.mean) / self.deviation

    @torch.no_grad()
    def move_into(self, layer: nn.Linear) -> None:
        layer.weight.div_(self.deviation)
        layer.bias.sub_(layer.weight @ self.mean)
        self.mean.zero_()
        self.deviation.fill_(1)


class AcousticExtractor(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.blstm = BLSTM(width, UNITS // 2)
        self.alpha = SelfAttention(UNITS)
        self.connected = nn.Sequential(Rescale(), nn.Linear(UNITS, UNITS))

    def forward(self, frames: Tensor, mask: Tensor) -> Tensor:
        return self.connected(self.v(frames, mask))

    def v(self, frames: Tensor, mask: Tensor) -> Tensor:
        e = torch.cat(self.blstm(frames, mask), -1)  # Equation 1
        return weighted_sum(self.alpha(e, mask), e)  # Equations 2 and 3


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
        self._start(card.acoustic_width)

    @torch.no_grad()
    def _start(self, width: int) -> None:
        """A random LSTM is nearly linear, so v would hold only means, and emotion is in the variation."""
        start_as_keras(self)
        # There are 32 pairs of units for 33 features, so each direction does without one note of the CQT.
        features = torch.eye(width)
        detect_departures(self.acoustic.blstm.forwards, torch.cat([features[:-2], features[-1:]]))
        detect_departures(
            self.acoustic.blstm.backwards, torch.cat([features[:-3], features[-2:]]), memory=0.9
        )
        self.acoustic.alpha.w.weight.zero_()
        # So that z keeps a faint copy of all of v, from which an emotion can be added later.
        nn.init.orthogonal_(self.get_parameter("acoustic.connected.1.weight"))
        for layer, gain in GAINS.items():
            self.get_parameter(f"{layer}.weight").mul_(gain)

    @contextmanager
    def conditioned(self, sample: Iterable[Batch]) -> Iterator[None]:
        """Averaging over time leaves v differing between clips by a few hundredths."""
        rescale, layer = self.acoustic.connected
        assert isinstance(rescale, Rescale) and isinstance(layer, nn.Linear)
        with torch.no_grad():
            v = torch.cat([self.acoustic.v(self.standardise(one.acoustic), one.frame_mask) for one in sample])
        rescale.mean, rescale.deviation = v.mean(0), v.std(0, correction=0).clamp_min(LEAST_DEVIATION)
        yield
        rescale.move_into(layer)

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
