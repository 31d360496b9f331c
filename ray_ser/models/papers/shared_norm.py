"""Batch normalisation over the whole batch, however many trainers divide it.

torch's SyncBatchNorm runs only on GPUs.
"""

import torch
from torch import Tensor, nn

from ray_ser.models.network import Total


class SharedNorm(nn.BatchNorm1d):
    running_mean: Tensor
    running_var: Tensor
    momentum: float
    total: Total | None = None
    """Set while several trainers work together."""

    def forward(self, x: Tensor) -> Tensor:
        if not (self.training and self.total):
            return super().forward(x)
        x = x.float()
        own = torch.stack([x.sum(0), x.square().sum(0), x.new_full(x.shape[1:], len(x))])
        sums, squares, cells = self.total(own)
        mean = sums / cells.clamp_min(1)
        variance = (squares / cells.clamp_min(1) - mean.square()).clamp_min(0)
        if cells[0] > 1:
            with torch.no_grad():
                self.running_mean.lerp_(mean, self.momentum)
                self.running_var.lerp_(variance * cells / (cells - 1), self.momentum)
        return (x - mean) * (self.weight * (variance + self.eps).rsqrt()) + self.bias
