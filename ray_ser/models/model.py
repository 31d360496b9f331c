"""A whole emotion model: the network, the bank and the decision."""

from collections.abc import Sequence

import numpy as np
import safetensors.torch
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ray_ser.config import Decision, Prior
from ray_ser.errors import ModelError
from ray_ser.features.extractor import Features
from ray_ser.models.architectures import build_network
from ray_ser.models.bank import Bank, Reconstructor
from ray_ser.models.baseline import Baseline, Turn
from ray_ser.models.batch import Batch
from ray_ser.models.card import ModelCard
from ray_ser.models.decision import Decider, Gate
from ray_ser.models.memory import Memory
from ray_ser.models.network import Hearing, Outputs, joined
from ray_ser.models.store import describe_model, locate, read_weights, read_words, write_model
from ray_ser.models.words import WordsModel
from ray_ser.records import Verdict

BATCH_ROWS = 32


def _batches(rows: int) -> list[slice]:
    return [slice(first, first + BATCH_ROWS) for first in range(0, rows, BATCH_ROWS)]


class EmotionModel(nn.Module):
    def __init__(self, card: ModelCard) -> None:
        super().__init__()
        self.card = card
        self.network = build_network(card)
        self.bank = Bank(Reconstructor() for _ in card.labels) if card.has_bank else None
        self.decider = Decider(len(card.trained_labels))
        self.gates = nn.ModuleList(Gate() for _ in card.added_labels)
        self.baseline = Baseline(len(card.trained_labels)) if card.has_baseline else None
        self.memory = Memory(card.memory_rows, card.acoustic_width) if card.memory_rows else None
        self.words: WordsModel | None = None
        self.eval()

    @property
    def device(self) -> torch.device:
        return self.decider.fused.device

    @property
    def decisions(self) -> tuple[Decision, ...]:
        return ("classifier", "bank", "fused") if self.bank else ("classifier",)

    def batch(self, features: Sequence[Features]) -> Batch:
        return Batch.of(features, (self.card.acoustic_width, self.card.piece_width), self.device)

    @torch.no_grad()
    def outputs(self, features: Sequence[Features], kinds: Sequence[int] | None = None) -> Outputs:
        """The network's outputs for one row or more."""
        known = None if kinds is None else torch.tensor(kinds, device=self.device)
        return joined(
            [
                self.network(self.batch(features[rows]), None if known is None else known[rows])
                for rows in _batches(len(features))
            ]
        )

    @torch.no_grad()
    def hear(self, features: Sequence[Features]) -> Hearing:
        """The first half of `outputs`, which needs no words."""
        return joined([self.network.hear(self.batch(features[rows])) for rows in _batches(len(features))])

    @torch.no_grad()
    def read(self, voices: np.ndarray, texts: Sequence[Features], kinds: Sequence[int]) -> Outputs:
        """The second half of `outputs`, which needs no acoustic features."""
        heard, known = torch.as_tensor(voices, device=self.device), torch.tensor(kinds, device=self.device)
        return joined(
            [
                self.network.read(heard[rows], self.batch(texts[rows]), known[rows])
                for rows in _batches(len(texts))
            ]
        )

    @torch.no_grad()
    def log_probabilities(
        self, outputs: Outputs, decision: Decision | None = None, turns: Sequence[Turn] = ()
    ) -> Tensor:
        """[rows, labels], with all emotions equally likely. With `turns`, the rows are one call's."""
        errors = self.bank(outputs.latent)[0] if self.bank else None
        decision = decision or self.card.decision
        scores = self.decider(decision, outputs.logits, errors)
        if self.baseline and turns:
            scores = self.baseline.in_call(scores, turns)
        for gate in self.gates if decision == "fused" else ():
            assert isinstance(gate, Gate) and outputs.latent is not None and errors is not None
            scores = gate.extend(scores, outputs.latent, errors)
        return F.pad(scores, (0, len(self.card.labels) - scores.shape[1]), value=-torch.inf)

    @torch.no_grad()
    def judge(
        self, outputs: Outputs, prior: Prior, decision: Decision | None = None, turns: Sequence[Turn] = ()
    ) -> list[Verdict]:
        labels = self.card.labels
        scores = self.log_probabilities(outputs, decision, turns)
        if prior == "calls":
            scores += scores.new_tensor([self.card.call_odds.get(label, 1) for label in labels]).log()
        nothing = torch.zeros(len(scores), 0), torch.zeros(len(scores), dtype=torch.bool)
        errors, unfamiliar = self.bank(outputs.latent) if self.bank else nothing
        return [
            Verdict(
                emotion=labels[probabilities.index(max(probabilities))],
                confidence=max(probabilities),
                probabilities=dict(zip(labels, probabilities, strict=True)),
                recon_errors=dict(zip(labels, row_errors, strict=False)),
                unfamiliar=strange,
            )
            for probabilities, row_errors, strange in zip(
                scores.softmax(1).tolist(), errors.tolist(), unfamiliar.tolist(), strict=True
            )
        ]

    def weights(self) -> bytes:
        """Safetensors, with matrices in float16: that halves the file and moves no probability by 0.01."""
        state = self.state_dict()
        return safetensors.torch.save(
            {
                name: (t.half() if t.ndim > 1 and t.is_floating_point() else t).cpu()
                for name, t in state.items()
            }
        )

    def save(self, location: str) -> ModelCard:
        self.card = write_model(location, self.card, self.weights(), self.words.data if self.words else None)
        return self.card

    @staticmethod
    def load(location: str | None) -> EmotionModel:
        """The model at a location, or the starter model."""
        card = describe_model(location)
        model = EmotionModel(card)
        try:
            model.load_state_dict(safetensors.torch.load(read_weights(location, card)))
        except RuntimeError as error:
            raise ModelError(f"the weights in {locate(location)} do not fit its model.json") from error
        model.words = _words(location, card)
        return model


def starter_words() -> WordsModel | None:
    return _words(None, describe_model(None))


def _words(location: str | None, card: ModelCard) -> WordsModel | None:
    return WordsModel(data) if (data := read_words(location, card)) else None
