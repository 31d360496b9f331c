"""Varies the second paper's features in training. Without it, the CNNs learn their few speakers by heart."""

import torch
from torch import Tensor
from torch.nn import functional as F

MEL_BANDS = 128
STRETCH = 0.1
"""Of the mel axis, either way, as a longer or shorter vocal tract would."""
TINT, TINT_KNOTS = 0.3, 6
"""In deviations: a shift of each feature, as a microphone would give. It is smooth over the mel bands."""
LATEST_START = 8
"""In frames. It moves the clip against the grid of the first two poolings."""


def as_other_voices(frames: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
    """Standardised frames [rows, frames, 161] and their mask, with each row changed in its own way."""
    rows, steps, width = frames.shape
    stretches = frames.new_empty(rows, 1, 1).uniform_(1 - STRETCH, 1 + STRETCH)
    bands = (
        (stretches * torch.arange(MEL_BANDS, device=frames.device)).round().long().clamp_max(MEL_BANDS - 1)
    )
    knots = frames.new_empty(rows, 1, TINT_KNOTS).normal_(0, TINT)
    mel = frames.take_along_dim(bands, 2) + F.interpolate(knots, MEL_BANDS, mode="linear")
    others = frames[..., MEL_BANDS:] + frames.new_empty(rows, 1, width - MEL_BANDS).normal_(0, TINT)
    lengths = mask.sum(1, keepdim=True)
    starts = (frames.new_empty(rows, 1).uniform_() * (lengths / 2).clamp_max(LATEST_START)).long()
    times = starts + torch.arange(steps, device=frames.device)
    return torch.cat([mel, others], 2).take_along_dim(
        times.clamp_max(steps - 1)[..., None], 1
    ), times < lengths
