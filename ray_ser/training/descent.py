"""Gradient descent on a recipe's schedule, for the classifier and the bank alike."""

import math
from collections.abc import Iterable

import torch
from torch import nn

from ray_ser.models.recipe import Schedule

WARM_UP = 0.05


def optimiser(parameters: Iterable[nn.Parameter], schedule: Schedule) -> torch.optim.Optimizer:
    return torch.optim.AdamW(
        parameters, schedule.learning_rate, weight_decay=schedule.weight_decay, fused=True
    )


def step(descent: torch.optim.Optimizer, schedule: Schedule, epochs_done: float) -> None:
    if schedule.anneal:
        progress = epochs_done / schedule.epochs
        share = min(1, 0.1 + progress / WARM_UP) * (1 + math.cos(math.pi * progress)) / 2
        descent.param_groups[0]["lr"] = schedule.learning_rate * share
    descent.step()
    descent.zero_grad()


def move_toward(network: nn.Module, goal: nn.Module, share: float) -> None:
    """Moves each weight and running statistic that share of the way."""
    for own, other in zip(network.state_dict().values(), goal.state_dict().values(), strict=True):
        if own.is_floating_point():
            own.lerp_(other, share)
