"""A vector and a confidence for each word piece, from a frozen text encoder."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from tokenizers import Encoding, Tokenizer
from torch import nn
from transformers import AutoModel
from transformers.utils import logging

from ray_ser.pretrained.arithmetic import Arithmetic
from ray_ser.pretrained.hub import fetch
from ray_ser.records import Word

MOST_PIECES = 128
BATCH_PIECES = 1024
_NOT_SPOKEN = re.compile(r"\[[^\]]*\]|[^\w']|_")


def spoken_form(text: str) -> str:
    """Lower case, without punctuation or marks such as [noise], so that typed and heard text look alike."""
    return " ".join(_NOT_SPOKEN.sub(" ", text.lower().replace("\u2019", "'")).split())


def written_words(text: str) -> tuple[Word, ...]:
    """A given transcript as words that are certain."""
    return tuple(Word(word, 0, 0, 1) for word in spoken_form(text).split())


def load_tokenizer(name: str) -> Tokenizer:
    tokenizer = Tokenizer.from_file(str(fetch(name) / "tokenizer.json"))
    tokenizer.no_padding()
    tokenizer.enable_truncation(MOST_PIECES)
    return tokenizer


def load_encoder(name: str, dtype: torch.dtype = torch.float32) -> Any:
    logging.disable_progress_bar()
    logging.set_verbosity_error()  # It would list the checkpoint's unused heads.
    encoder = AutoModel.from_pretrained(fetch(name), dtype=dtype)
    encoder.pooler = None
    return encoder


def linear_layers(encoder: nn.Module) -> dict[str, nn.Linear]:
    return {path: layer for path, layer in encoder.named_modules() if isinstance(layer, nn.Linear)}


def freeze(encoder: nn.Module, arithmetic: Arithmetic) -> None:
    """Moves an encoder to the machine's fastest arithmetic."""
    encoder.to(arithmetic.device, arithmetic.dtype)
    for path, layer in linear_layers(encoder).items():
        encoder.set_submodule(path, arithmetic.linear(layer.weight, layer.bias))


def encode(tokenizer: Tokenizer, words: Sequence[Word]) -> Encoding:
    return tokenizer.encode([spoken_form(word.text) for word in words], is_pretokenized=True)


def even_batches(encodings: Sequence[Encoding]) -> Iterator[list[int]]:
    """Texts with words, in batches of one length: padding would let a neighbour change the rounding."""
    by_length = defaultdict(list)
    for index, encoding in enumerate(encodings):
        if not all(encoding.special_tokens_mask):
            by_length[len(encoding)].append(index)
    for length, indices in by_length.items():
        for first in range(0, len(indices), BATCH_PIECES // length):
            yield indices[first : first + BATCH_PIECES // length]


class TextFeatures:
    def __init__(self, name: str, arithmetic: Arithmetic) -> None:
        self._tokenizer, self._device = load_tokenizer(name), arithmetic.device
        self._model = load_encoder(name, arithmetic.dtype)
        self.width: int = self._model.config.hidden_size
        freeze(self._model, arithmetic)

    @torch.inference_mode()
    def __call__(self, texts: Sequence[Sequence[Word]]) -> list[tuple[np.ndarray, np.ndarray] | None]:
        """Vectors [pieces, width] and confidences [pieces] for each text; None for one without words."""
        encodings = [encode(self._tokenizer, words) for words in texts]
        results: list[tuple[np.ndarray, np.ndarray] | None] = [None] * len(texts)
        for batch in even_batches(encodings):
            pieces = torch.tensor([encodings[index].ids for index in batch], device=self._device)
            states = self._model(pieces).last_hidden_state.half().cpu().numpy()
            for index, vectors in zip(batch, states, strict=True):
                owners = encodings[index].word_ids
                confidences = [texts[index][owner].confidence for owner in owners if owner is not None]
                kept = [owner is not None for owner in owners]
                results[index] = vectors[kept], np.array(confidences, np.float32)
        return results
