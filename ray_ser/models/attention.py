"""The first paper's attention over frames and over words. Equation numbers are the paper's."""

import torch
from torch import Tensor, nn


def _softmax(scores: Tensor, mask: Tensor) -> Tensor:
    """Padding gets no weight, and a row of padding alone gets zeros."""
    return scores.masked_fill(~mask, -1e4).softmax(-1) * mask


def weighted_sum(weights: Tensor, e: Tensor) -> Tensor:
    """Equations 3 and 5."""
    return (weights[:, None] @ e)[:, 0]


class SelfAttention(nn.Module):
    """Equation 2: alpha = softmax(w tanh(W e))."""

    def __init__(self, width: int, units: int = 128) -> None:
        super().__init__()
        self.W = nn.Linear(width, units, bias=False)
        self.w = nn.Linear(units, 1, bias=False)

    def forward(self, e: Tensor, mask: Tensor) -> Tensor:
        return _softmax(self.w(torch.tanh(self.W(e)))[..., 0], mask)


class CorrectedAttention(nn.Module):
    """Equation 4: beta = softmax(W'(alpha + c)), where + joins a word's weight and its confidence."""

    def __init__(self, width: int, units: int = 128) -> None:
        super().__init__()
        self.alpha = SelfAttention(width, units)
        # Both inputs lie in 0 to 1, so from small random weights beta would stay all but uniform.
        self.W_prime = nn.Parameter(torch.tensor([4.0, 2.0]))

    def forward(self, e: Tensor, c: Tensor, mask: Tensor) -> Tensor:
        return _softmax(torch.stack([self.alpha(e, mask), c], -1) @ self.W_prime, mask)
