"""Tunes the sentence encoder through low-rank changes to its linear layers (LoRA, Hu et al. 2021)."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from tokenizers import Encoding
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.attention import SDPBackend, sdpa_kernel

from ray_ser.features.feature_settings import SENTENCE_ENCODER
from ray_ser.models.words_network import OUTPUTS, WordsNetwork
from ray_ser.pretrained.arithmetic import Arithmetic, linear_paths
from ray_ser.pretrained.bert import Bert
from ray_ser.pretrained.kernels.tiles import Bf16Tile
from ray_ser.records import Word

RANK = 32
BATCH_ROWS = 32
WARM_UP = 0.06
LOSS_WEIGHTS = torch.tensor([3.0] + [1.0] * (len(OUTPUTS) - 1))
Row = tuple[Encoding, Sequence[Word], np.ndarray]
"""A text's pieces, its words, and its targets."""


class LowRank(nn.Module):
    def __init__(self, frozen: nn.Linear, rank: int) -> None:
        super().__init__()
        self.frozen = frozen
        self.down = nn.Parameter(torch.randn(rank, frozen.in_features) * frozen.in_features**-0.5)
        self.up = nn.Parameter(torch.zeros(frozen.out_features, rank))

    def forward(self, inputs: Tensor) -> Tensor:
        return self.frozen(inputs) + F.linear(F.linear(inputs, self.down), self.up)


def _has_bf16() -> bool:
    if torch.cuda.is_available():
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return Bf16Tile.runs_here()


def tunable(rank: int = RANK) -> WordsNetwork:
    encoder = Bert(SENTENCE_ENCODER)
    for path in linear_paths(encoder):
        layer = encoder.get_submodule(path)
        assert isinstance(layer, nn.Linear)
        if _has_bf16():
            layer.bfloat16()  # Autocast would convert it again at each step.
        encoder.set_submodule(path, LowRank(layer, rank))
    network = WordsNetwork(encoder)
    nn.init.constant_(network.head.out.bias, -3)  # Every output is rare.
    return network.to(Arithmetic.fastest().device)


def tuned_state(network: nn.Module) -> dict[str, Tensor]:
    return {name: parameter for name, parameter in network.named_parameters() if parameter.requires_grad}


def tune(
    network: WordsNetwork,
    epochs: Sequence[Sequence[Row]],
    rate: float,
    rng: np.random.Generator,
    after_epoch: Callable[[float], None] = lambda loss: None,
    batch_rows: int = BATCH_ROWS,
) -> None:
    plan = [_batches(rows, batch_rows, rng) for rows in epochs]
    parameters, device = list(tuned_state(network).values()), network.head.doubt.device
    steps = sum(map(len, plan))
    optimiser = torch.optim.AdamW(parameters, rate, fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min((step + 1) / (WARM_UP * steps), 1 - step / steps)
    )
    for batches in plan:
        losses = []
        for batch in batches:
            encodings, texts, targets = zip(*batch, strict=True)
            # On short texts, the gradient of the fused attention is far slower.
            with (
                torch.autocast(device.type, torch.bfloat16, enabled=_has_bf16()),
                sdpa_kernel(SDPBackend.MATH),
            ):
                logits = network(encodings, texts)
            wanted = torch.from_numpy(np.stack(targets))
            loss = F.binary_cross_entropy_with_logits(logits.cpu(), wanted, LOSS_WEIGHTS, reduction="sum")
            optimiser.zero_grad()
            (loss / batch_rows).backward()
            nn.utils.clip_grad_norm_(parameters, 2.0)
            optimiser.step()
            schedule.step()
            losses.append(loss.item() / len(batch))
        after_epoch(float(np.mean(losses)))


def _batches(rows: Sequence[Row], size: int, rng: np.random.Generator) -> list[Sequence[Row]]:
    """Of like length, since padding costs as much as words."""
    ordered = sorted(rows, key=lambda row: len(row[0]) + 2 * rng.random())
    return [ordered[first : first + size] for first in rng.permutation(range(0, len(rows), size))]
