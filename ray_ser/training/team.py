"""How a training loop meets its fellow workers. This one works alone; Ray Train supplies another."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import nn


class Team:
    rank = 0
    size = 1

    @property
    def device(self) -> torch.device:
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")

    def sum_gradients(self, parameters: Sequence[nn.Parameter]) -> None:
        """Gives every worker the sum of all the workers' gradients."""

    def finish_epoch(self, epoch: int, state: dict[str, Any]) -> None:
        """Every worker calls this with the state from which the next epoch could start."""

    def resume(self) -> dict[str, Any] | None:
        """The state of the last finished epoch, if the run was interrupted."""
        return None
