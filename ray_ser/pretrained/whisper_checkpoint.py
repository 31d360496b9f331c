"""Loads a Whisper checkpoint once for the transcriber and the acoustic features."""

from functools import cache
from typing import Any

import torch
from transformers import WhisperForConditionalGeneration
from transformers.utils import logging

from ray_ser.errors import ModelError
from ray_ser.pretrained.arithmetic import Arithmetic
from ray_ser.pretrained.hub import fetch, whisper_name
from ray_ser.pretrained.whisper_encoder import WhisperEncoder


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


@cache
def load_encoder(name: str, arithmetic: Arithmetic) -> WhisperEncoder:
    return WhisperEncoder(load_whisper(name).model.encoder, arithmetic)
