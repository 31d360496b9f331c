"""A vector and a confidence for each word piece, from a frozen text encoder."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from tokenizers import Encoding, Tokenizer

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


def _load_any_encoder(name: str, dtype: torch.dtype) -> Any:
    # This takes seconds to import, and a model without a text branch does without it.
    from transformers import AutoModel, logging

    logging.disable_progress_bar()
    logging.set_verbosity_error()  # It would list the checkpoint's unused heads.
    encoder = AutoModel.from_pretrained(fetch(name), dtype=dtype)
    encoder.pooler = None
    return encoder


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
        self._model = _load_any_encoder(name, arithmetic.dtype)
        self.width: int = self._model.config.hidden_size
        arithmetic.freeze(self._model)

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
