"""A bidirectional LSTM that padding cannot reach."""

import torch
from torch import Tensor, nn


class BLSTM(nn.Module):
    """Two plain LSTMs over rows that are padded at the end. A packed sequence would forgo oneDNN's kernel."""

    def __init__(self, width: int, units: int) -> None:
        super().__init__()
        self.forwards = nn.LSTM(width, units, batch_first=True)
        self.backwards = nn.LSTM(width, units, batch_first=True)

    def forward(self, x: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """The forward and the backward states, each [rows, steps, units]."""
        steps = torch.arange(x.shape[1], device=x.device)
        mirrored = torch.where(mask, mask.sum(1, keepdim=True) - 1 - steps, steps)
        places = (mirrored + len(steps) * torch.arange(len(x), device=x.device)[:, None]).flatten()

        def mirror(rows: Tensor) -> Tensor:
            return rows.flatten(0, 1).index_select(0, places).view_as(rows)

        return self.forwards(x)[0], mirror(self.backwards(mirror(x))[0])
