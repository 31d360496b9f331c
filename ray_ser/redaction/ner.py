"""A named-entity model, small enough to share a worker with the others."""

from collections.abc import Sequence
from functools import cache

import torch
from tokenizers import Tokenizer

from ray_ser.pretrained.arithmetic import Arithmetic
from ray_ser.pretrained.bert import Bert
from ray_ser.pretrained.hub import fetch

MOST_PIECES = 256


class Tagger:
    def __init__(self, name: str, arithmetic: Arithmetic) -> None:
        self._tokenizer = Tokenizer.from_file(str(fetch(name) / "tokenizer.json"))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(MOST_PIECES)
        self._model, self._device = Bert(name), arithmetic.device
        labels = self._model.config["id2label"]
        self._person = [int(index) for index, label in labels.items() if label.endswith("PER")]
        arithmetic.freeze(self._model)

    def knows(self, word: str) -> bool:
        """Whether it has the word in one piece, as it has the commoner first names of many languages."""
        return self._tokenizer.token_to_id(word) is not None

    @torch.inference_mode()
    def __call__(self, words: Sequence[str]) -> list[float]:
        """The chance that each word is part of a person's name."""
        encoding = self._tokenizer.encode(list(words), is_pretokenized=True)
        pieces = torch.tensor([encoding.ids], device=self._device)
        logits = self._model.get_submodule("classifier")(self._model(self._model.embed(pieces)))[0]
        chances = logits.float().softmax(-1)[:, self._person].sum(-1).tolist()
        # The model was trained on each word's first piece. A word that was cut off is taken for a name.
        firsts = dict(reversed(list(zip(encoding.word_ids, chances, strict=True))))
        return [firsts.get(index, 1.0) for index in range(len(words))]


@cache
def load_tagger(name: str) -> Tagger:
    return Tagger(name, Arithmetic.fastest().for_features())
