"""Checkpoints with random weights, for checks that may download nothing."""

from pathlib import Path
from typing import Any

import torch
from tokenizers import Tokenizer, models
from transformers import (
    DistilBertConfig,
    DistilBertForTokenClassification,
    WhisperConfig,
    WhisperForConditionalGeneration,
    logging,
)

MARKS = "endoftext startoftranscript en de translate transcribe nospeech notimestamps".split()  # noqa: SIM905
WORDS = 51_000


def write_random_whisper(folder: Path) -> str:
    """Of whisper-base's size."""
    logging.disable_progress_bar()
    torch.manual_seed(0)
    tokens = [f" w{number}" for number in range(WORDS)] + [f"<|{mark}|>" for mark in MARKS]
    sizes = {"layers": 6, "attention_heads": 8, "ffn_dim": 2048}
    config = WhisperConfig(
        vocab_size=len(tokens),
        d_model=512,
        **{f"{half}_{name}": size for half in ("encoder", "decoder") for name, size in sizes.items()},
        **{f"{name}_token_id": WORDS for name in ("pad", "bos", "eos", "decoder_start")},
        begin_suppress_tokens=None,
    )
    return _write(WhisperForConditionalGeneration(config), tokens, folder)


def write_random_tagger(folder: Path) -> str:
    """It serves as a text encoder too."""
    torch.manual_seed(0)
    config = DistilBertConfig(vocab_size=10, dim=128, n_heads=2, n_layers=2, id2label={0: "O", 1: "B-PER"})
    return _write(DistilBertForTokenClassification(config), list("0123456789"), folder)


def _write(model: Any, tokens: list[str], folder: Path) -> str:
    model.save_pretrained(folder)
    vocabulary = {token: number for number, token in enumerate(tokens)}
    Tokenizer(models.WordLevel(vocabulary, tokens[0])).save(str(folder / "tokenizer.json"))
    return str(folder)
