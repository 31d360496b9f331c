"""Features of several segments as padded tensors."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from ray_ser.features.extractor import Features


@dataclass(frozen=True)
class Batch:
    acoustic: Tensor
    """[rows, frames, width]"""
    frame_mask: Tensor
    """[rows, frames]; False for padding, and throughout for a row without audio."""
    pieces: Tensor
    """[rows, word pieces, width]"""
    confidences: Tensor
    piece_mask: Tensor

    @staticmethod
    def of(features: Sequence[Features], widths: tuple[int, int], device: torch.device) -> Batch:
        acoustic, frame_mask = _padded([row.acoustic for row in features], (widths[0],), np.float16)
        texts = features if widths[1] else [Features()] * len(features)
        pieces, piece_mask = _padded([row.pieces for row in texts], (widths[1],), np.float16)
        confidences, _ = _padded([row.confidences for row in texts], (), np.float32)
        return Batch(
            acoustic.to(device).float(),
            frame_mask.to(device),
            pieces.to(device).float(),
            confidences.to(device),
            piece_mask.to(device),
        )


def _padded(
    arrays: Sequence[np.ndarray | None], shape: tuple[int, ...], dtype: type
) -> tuple[Tensor, Tensor]:
    lengths = [0 if array is None else len(array) for array in arrays]
    padded: np.ndarray = np.zeros((len(arrays), max(1, *lengths), *shape), dtype)
    for row, array in enumerate(arrays):
        if array is not None:
            padded[row, : len(array)] = array
    return torch.from_numpy(padded), torch.arange(padded.shape[1]) < torch.tensor(lengths)[:, None]
