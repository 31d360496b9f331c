"""Loads a Whisper checkpoint, for the transcriber and the acoustic features."""

from typing import Any

import torch
from transformers import WhisperForConditionalGeneration
from transformers.utils import logging

from ray_ser.errors import ModelError
from ray_ser.pretrained.hub import fetch, whisper_name


def load_whisper(name: str) -> Any:
    """transformers' model. Its weights are mapped from disk, and are released with it."""
    logging.disable_progress_bar()
    try:
        folder = fetch(whisper_name(name))
        return WhisperForConditionalGeneration.from_pretrained(folder, dtype=torch.float32).requires_grad_(
            False
        )
    except (OSError, ValueError) as error:
        raise ModelError(f"{name} is not a Whisper checkpoint: {error}") from error
