"""The acoustic features of a few training clips, which `train --from` rehearses so as not to forget."""

import torch
from torch import Tensor, nn

from ray_ser.models.network import BOUND

STEP = BOUND / 127


class Memory(nn.Module):
    levels: Tensor
    """Standardised features, in a byte each."""
    labels: Tensor
    kinds: Tensor

    def __init__(self, rows: int, width: int) -> None:
        super().__init__()
        self.register_buffer("levels", torch.zeros(rows, width, dtype=torch.int8))
        self.register_buffer("labels", torch.zeros(rows, dtype=torch.long))
        self.register_buffer("kinds", torch.zeros(rows, dtype=torch.long))

    @staticmethod
    def of(standardised: Tensor, labels: Tensor, kinds: Tensor) -> Memory:
        memory = Memory(*standardised.shape)
        memory.load_state_dict({"levels": (standardised / STEP).round(), "labels": labels, "kinds": kinds})
        return memory

    @property
    def standardised(self) -> Tensor:
        return self.levels * STEP
