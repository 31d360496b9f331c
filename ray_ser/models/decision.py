"""Turns the classifier's logits and the bank's errors into probabilities, with all emotions equally likely."""

import torch
from torch import Tensor, nn

from ray_ser.config import Decision


class Decider(nn.Module):
    """Weights for each source of evidence, fitted on validation speakers. A lone weight is a temperature."""

    def __init__(self) -> None:
        super().__init__()
        # Logarithms, so that no fit can turn evidence upside down.
        self.classifier = nn.Parameter(torch.zeros(()))
        self.bank = nn.Parameter(torch.tensor(1.0))
        self.fused = nn.Parameter(torch.tensor([0.0, -1.0]))

    def forward(self, decision: Decision, logits: Tensor, errors: Tensor | None) -> Tensor:
        """Log probabilities."""
        if decision == "classifier" or errors is None:
            return (self.classifier.exp() * logits).log_softmax(1)
        likeness = -errors.clamp_min(1e-6).log()
        if decision == "bank":
            return (self.bank.exp() * likeness).log_softmax(1)
        classifier_weight, bank_weight = self.fused.exp()
        return (classifier_weight * logits + bank_weight * likeness).log_softmax(1)
