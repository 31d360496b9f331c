"""One autoencoder per emotion. Equation numbers are the first paper's."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

from ray_ser.models.network import LATENT_WIDTH

UNITS = (LATENT_WIDTH, 128, 64, 32, 16)
DROPOUT = 0.2
EXAMPLES = 96


def _stack(units: Sequence[int]) -> nn.Module:
    layers: list[nn.Module] = []
    for inputs, outputs in pairwise(units):
        layers += [nn.Linear(inputs, outputs), nn.ELU()]
    return nn.Sequential(*layers[:-1])


class Reconstructor(nn.Module):
    centre: Tensor
    mu: Tensor
    """Equation 10: the mean error on the emotion's own training data."""
    threshold: Tensor
    """The normalised error past which a segment is unlike this emotion."""
    examples: Tensor
    """Latent vectors of the emotion, so that another can be added without the old training data."""

    def __init__(self) -> None:
        super().__init__()
        self.dropout = nn.Dropout(DROPOUT)
        self.encoder = _stack(UNITS)
        self.decoder = _stack(UNITS[::-1])
        self.register_buffer("centre", torch.zeros(LATENT_WIDTH))
        self.register_buffer("mu", torch.tensor(1.0))
        self.register_buffer("threshold", torch.tensor(torch.inf))
        self.register_buffer("examples", torch.zeros(EXAMPLES, LATENT_WIDTH))

    def error(self, z: Tensor) -> Tensor:
        v = self.encoder(self.dropout(z - self.centre))  # Equation 6
        z_hat = self.decoder(v) + self.centre  # Equation 7
        return (z - z_hat).square().sum(1)  # Equation 8

    def forward(self, z: Tensor) -> Tensor:
        return self.error(z) / self.mu  # Equation 9


class Bank(nn.ModuleList):
    """Reconstructors in the order of the model's labels."""

    def forward(self, z: Tensor) -> tuple[Tensor, Tensor]:
        """Normalised errors [rows, labels], and whether each row is past every threshold."""
        errors = torch.stack([reconstructor(z) for reconstructor in self], 1)
        thresholds = torch.stack([reconstructor.get_buffer("threshold") for reconstructor in self])
        return errors, (errors > thresholds).all(1)
