"""Turns logits and reconstruction errors into probabilities, with all emotions equally likely."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ray_ser.config import Decision
from ray_ser.models.network import ACOUSTIC_WIDTH


class Decider(nn.Module):
    """Weights for each source of evidence, fitted on validation speakers. A lone weight is a temperature."""

    def __init__(self, labels: int) -> None:
        super().__init__()
        # Noise and dropout in training leave the classifier partial to some labels on clean input.
        self.bias = nn.Parameter(torch.zeros(labels))
        # Logarithms, so that no fit can turn evidence upside down.
        self.classifier = nn.Parameter(torch.zeros(()))
        self.bank = nn.Parameter(torch.tensor(1.0))
        self.fused = nn.Parameter(torch.tensor([0.0, -1.0]))

    def forward(self, decision: Decision, logits: Tensor, errors: Tensor | None) -> Tensor:
        """Log probabilities."""
        logits = logits + self.bias
        if decision == "classifier" or errors is None:
            return (self.classifier.exp() * logits).log_softmax(1)
        likeness = -errors.clamp_min(1e-6).log()
        if decision == "bank":
            return (self.bank.exp() * likeness).log_softmax(1)
        classifier_weight, bank_weight = self.fused.exp()
        return (classifier_weight * logits + bank_weight * likeness[:, : logits.shape[1]]).log_softmax(1)


class Gate(nn.Linear):
    """The log odds of an added label, which the classifier never learned, against the labels before it."""

    def __init__(self) -> None:
        super().__init__(ACOUSTIC_WIDTH + 1, 1)

    @staticmethod
    def evidence(z: Tensor, errors: Tensor) -> Tensor:
        """The voice's half of z, and how the last reconstructor does beside the best of the others."""
        margin = errors[:, -1:].log() - errors[:, :-1].amin(1, keepdim=True).log()
        return torch.cat([z[:, :ACOUSTIC_WIDTH], margin], 1)

    def extend(self, log_probabilities: Tensor, z: Tensor, errors: Tensor) -> Tensor:
        """Appends the label. The others share what it leaves, in their old order."""
        odds = self(self.evidence(z, errors[:, : log_probabilities.shape[1] + 1]))
        return torch.cat([log_probabilities + F.logsigmoid(-odds), F.logsigmoid(odds)], 1)
