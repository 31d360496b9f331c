"""Tunes a text encoder through low-rank changes to its linear layers (LoRA, Hu et al. 2021)."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from tokenizers import Encoding
from torch import Tensor, nn
from torch.nn import functional as F

from ray_ser.features.text import linear_layers, load_encoder
from ray_ser.models.words_network import OUTPUTS, WordsNetwork
from ray_ser.pretrained.arithmetic import Arithmetic
from ray_ser.records import Word

RANK = 32
BATCH_ROWS = 32
WARM_UP = 0.06
LOSS_WEIGHTS = torch.tensor([3.0] + [1.0] * (len(OUTPUTS) - 1))
Row = tuple[Encoding, Sequence[Word], np.ndarray]
"""A text's pieces, its words, and its targets, with NaN for those that are not known."""


class LowRank(nn.Module):
    def __init__(self, frozen: nn.Linear, rank: int) -> None:
        super().__init__()
        self.frozen = frozen
        self.down = nn.Parameter(torch.randn(rank, frozen.in_features) * frozen.in_features**-0.5)
        self.up = nn.Parameter(torch.zeros(frozen.out_features, rank))

    def forward(self, inputs: Tensor) -> Tensor:
        return self.frozen(inputs) + F.linear(F.linear(inputs, self.down), self.up)


def mixed_precision() -> torch.autocast:
    return torch.autocast("cpu", torch.bfloat16, enabled=Arithmetic.fastest().bf16_attention)


def tunable(encoder_name: str, rank: int = RANK) -> WordsNetwork:
    encoder = load_encoder(encoder_name).requires_grad_(False)
    encoder.set_attn_implementation("eager")  # On short texts the fused kernel's gradient is far slower.
    for path, layer in linear_layers(encoder).items():
        if Arithmetic.fastest().bf16_attention:
            layer.bfloat16()  # Autocast would convert it again at each step.
        encoder.set_submodule(path, LowRank(layer, rank))
    network = WordsNetwork(encoder)
    nn.init.constant_(network.head.out.bias, -3)  # Every output is rare.
    return network


def tuned_state(network: nn.Module) -> dict[str, Tensor]:
    return {name: parameter for name, parameter in network.named_parameters() if parameter.requires_grad}


def tune(
    network: WordsNetwork,
    epochs: Sequence[Sequence[Row]],
    rate: float,
    rng: np.random.Generator,
    after_epoch: Callable[[float], None] = lambda loss: None,
) -> None:
    plan = [_batches(rows, rng) for rows in epochs]
    steps = sum(map(len, plan))
    optimiser = torch.optim.AdamW(tuned_state(network).values(), rate, fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min((step + 1) / (WARM_UP * steps), 1 - step / steps)
    )
    for batches in plan:
        losses = []
        for batch in batches:
            encodings, texts, targets = zip(*batch, strict=True)
            with mixed_precision():
                logits = network(encodings, texts)
            wanted = torch.from_numpy(np.stack(targets))
            weights = LOSS_WEIGHTS * ~wanted.isnan()
            loss = F.binary_cross_entropy_with_logits(logits, wanted.nan_to_num(), weights, reduction="sum")
            optimiser.zero_grad()
            (loss / BATCH_ROWS).backward()
            nn.utils.clip_grad_norm_(tuned_state(network).values(), 2.0)
            optimiser.step()
            schedule.step()
            losses.append(loss.item() / len(batch))
        after_epoch(float(np.mean(losses)))


def _batches(rows: Sequence[Row], rng: np.random.Generator) -> list[Sequence[Row]]:
    """Of like length, since padding costs as much as words."""
    ordered = sorted(rows, key=lambda row: len(row[0]) + 2 * rng.random())
    return [ordered[first : first + BATCH_ROWS] for first in rng.permutation(range(0, len(rows), BATCH_ROWS))]
