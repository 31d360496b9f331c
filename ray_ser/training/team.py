"""How a training loop meets its fellow workers. This one works alone; Ray Train supplies another."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor, nn


class Team:
    rank = 0
    size = 1

    @property
    def device(self) -> torch.device:
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")

    def total(self, own: Tensor) -> Tensor:
        """The sum of every worker's tensor. Gradients flow back through it."""
        return own

    def gather[T](self, own: T) -> list[T]:
        """What each worker gave, by rank."""
        return [own]

    def sum_gradients(self, parameters: Sequence[nn.Parameter]) -> None:
        """Gives every worker the sum of all the workers' gradients."""
        if self.size == 1:
            return
        # DistributedDataParallel would stall on a worker whose rows leave a branch unused.
        own = [torch.zeros_like(p) if p.grad is None else p.grad for p in parameters]
        flat = self.total(torch.cat([gradient.flatten() for gradient in own]))
        for parameter, gradient in zip(parameters, flat.split([p.numel() for p in parameters]), strict=True):
            parameter.grad = gradient.view_as(parameter)

    def divide[T](self, jobs: Sequence[Callable[[], T]]) -> list[T]:
        """Each worker does its share of the jobs, and gets the results of all."""
        shares = self.gather([job() for job in jobs[self.rank :: self.size]])
        return [shares[place % self.size][place // self.size] for place in range(len(jobs))]

    def finish_epoch(self, epoch: int, state: dict[str, Any]) -> None:
        """Every worker calls this with the state from which the next epoch could start."""

    def resume(self) -> dict[str, Any] | None:
        """The state of the last finished epoch, if the run was interrupted."""
        return None
