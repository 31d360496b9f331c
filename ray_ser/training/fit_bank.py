"""Fits each emotion's reconstructor on that emotion's latent vectors alone."""

import math

import numpy as np
import torch
from scipy import stats
from torch import Tensor

from ray_ser.models.bank import EXAMPLES, Reconstructor
from ray_ser.models.recipe import Schedule
from ray_ser.training.descent import optimiser, step

FAMILIAR_PERCENTILE = 99
FEWEST_STEPS = 8
FEWEST_NEW_ROWS = 20


def fit_reconstructor(z: Tensor, validation_z: Tensor, schedule: Schedule) -> Reconstructor:
    """Keeps the epoch with the least error on the emotion's validation rows, or the last if it has none."""
    reconstructor = Reconstructor().to(z.device)
    reconstructor.centre.copy_(z.mean(0))
    descent = optimiser(reconstructor.parameters(), schedule)
    steps = math.ceil(len(z) / schedule.batch_rows)
    if not schedule.whole_batches:
        steps = min(len(z), max(FEWEST_STEPS, steps))
    least, best = math.inf, reconstructor.state_dict()
    for epoch in range(schedule.epochs):
        reconstructor.train()
        for done, rows in enumerate(torch.randperm(len(z)).tensor_split(steps)):
            reconstructor.error(z[rows]).mean().backward()
            step(descent, schedule, epoch + done / steps)
        reconstructor.eval()
        with torch.no_grad():
            if (error := float(reconstructor.error(validation_z).sum())) <= least:
                least, best = error, {name: one.clone() for name, one in reconstructor.state_dict().items()}
    reconstructor.load_state_dict(best)
    with torch.no_grad():
        reconstructor.mu.copy_(reconstructor.error(z).mean().clamp_min(1e-6))
        # New speakers reconstruct worse than the training ones, so they set the threshold where they can.
        new = validation_z if len(validation_z) >= FEWEST_NEW_ROWS else torch.cat([z, validation_z])
        reconstructor.threshold.fill_(_gamma_percentile(reconstructor(new).cpu().numpy()))
        reconstructor.examples.copy_(new[torch.randperm(max(EXAMPLES, len(new)))[:EXAMPLES] % len(new)])
    return reconstructor.eval()


def augment_latents(z: Tensor, copies: int) -> Tensor:
    """The vectors, and for each some more on the line through it and another of its emotion."""
    own = z.repeat(copies, 1)
    others = z[torch.randint(len(z), (len(own),))]
    return torch.cat([z, own.lerp(others, torch.empty_like(own[:, :1]).uniform_(-0.5, 0.5))])


def _gamma_percentile(errors: np.ndarray) -> float:
    """Of the Gamma distribution with the errors' mean and variance."""
    mean, variance = max(errors.mean(), 1e-6), max(errors.var(), 1e-6)
    return float(stats.gamma.ppf(FAMILIAR_PERCENTILE / 100, mean**2 / variance, scale=variance / mean))
