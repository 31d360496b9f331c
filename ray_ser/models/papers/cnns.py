"""The second paper's three networks. Each turns segments [frames, features] into a row of logits apiece."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils.rnn import pad_sequence

from ray_ser.models.papers.blstm import BLSTM
from ray_ser.models.papers.cnn_blocks import Block, Maps

DROPOUT = 0.5
HAS_BF16 = torch.cpu._is_avx512_bf16_supported()
"""Such a CPU trains the convolutions twice as fast in bfloat16. Scoring is always in float32."""


class Cnn(nn.Module):
    blocks: nn.Sequential
    dense: nn.Sequential

    def forward(self, segments: Sequence[Tensor]) -> Tensor:
        with torch.autocast("cpu", enabled=self.training and HAS_BF16):
            maps = self.blocks([segment[..., None] for segment in segments])
        return self.dense(self.summarise([one.float() for one in maps]))

    def summarise(self, maps: Maps) -> Tensor:
        """One vector for each segment."""
        raise NotImplementedError


class Leash(nn.Module):
    """Standardises each cell over its channels.

    At the paper's rate, table 2's outputs would otherwise grow until they saturate the BLSTM.
    """

    on: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("on", torch.tensor(True))
        self.register_load_state_dict_pre_hook(_off_unless_stored)

    def forward(self, maps: Maps) -> Maps:
        return [F.layer_norm(one, one.shape[-1:]) for one in maps] if self.on else maps


def _off_unless_stored(_: nn.Module, weights: dict[str, Tensor], prefix: str, *__: Any) -> None:
    """Release 0.2.0 trained without it."""
    weights.setdefault(f"{prefix}on", torch.tensor(False))


def _steps(maps: Maps) -> tuple[Tensor, Tensor]:
    """Averages over frequency, which leaves time to an LSTM. Also gives each segment's last step."""
    last = torch.tensor([len(one) - 1 for one in maps], device=maps[0].device)
    return pad_sequence([one.mean(1) for one in maps], batch_first=True), last


class CnnBlstm(Cnn):
    """Table 2."""

    def __init__(self, classes: int) -> None:
        super().__init__()
        self.blocks = nn.Sequential(
            Block((1, 64), pool=2),
            Block((64, 128), pool=4),
            Block((128, 256), pool=4),
            Block((256, 512), pool=4),
        )
        self.leash = Leash()
        self.dropout = nn.Dropout(DROPOUT)
        self.blstm = BLSTM(512, 128)
        self.dense = nn.Sequential(nn.Linear(2 * 128, classes))

    def summarise(self, maps: Maps) -> Tensor:
        steps, last = _steps(self.leash(maps))
        mask = torch.arange(steps.shape[1], device=last.device) <= last[:, None]
        forwards, backwards = self.blstm(self.dropout(steps), mask)
        return torch.cat([forwards[torch.arange(len(last)), last], backwards[:, 0]], 1)


class Vgg(Cnn):
    """Seven convolutions, global average pooling and three dense layers."""

    def __init__(self, classes: int) -> None:
        super().__init__()
        self.blocks = nn.Sequential(
            Block((1, 16, 16), pool=2),
            Block((16, 32, 32), pool=2),
            Block((32, 64, 64), pool=2),
            Block((64, 128), pool=2),
        )
        self.dense = nn.Sequential(
            nn.Dropout(DROPOUT),
            nn.Linear(128, 256),
            nn.ELU(),
            nn.Linear(256, 128),
            nn.ELU(),
            nn.Linear(128, classes),
        )

    def summarise(self, maps: Maps) -> Tensor:
        return torch.stack([one.mean((0, 1)) for one in maps])


class CnnLstm(Cnn):
    """The baseline by Zhao et al.: four local feature learning blocks and an LSTM."""

    def __init__(self, classes: int) -> None:
        super().__init__()
        self.blocks = nn.Sequential(
            Block((1, 64), pool=2, normalised=True),
            Block((64, 64), pool=4, normalised=True),
            Block((64, 128), pool=4, normalised=True),
            Block((128, 128), pool=4, normalised=True),
        )
        self.dropout = nn.Dropout(DROPOUT)
        self.lstm = nn.LSTM(128, 256, batch_first=True)
        self.dense = nn.Sequential(nn.Linear(256, classes))

    def summarise(self, maps: Maps) -> Tensor:
        steps, last = _steps(maps)
        return self.lstm(self.dropout(steps))[0][torch.arange(len(last)), last]


CNNS = {"cnn-blstm": CnnBlstm, "vgg": Vgg, "cnn-lstm": CnnLstm}
