"""What a segment's words say, whatever the voice: dissatisfaction, feelings and signals."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import pairwise

import numpy as np
import safetensors.torch
import torch
from tokenizers import Encoding, Tokenizer
from torch import Tensor

from ray_ser.errors import ModelError
from ray_ser.features import text
from ray_ser.features.feature_settings import SENTENCE_ENCODER
from ray_ser.models.words_network import DISSATISFACTION, FEELINGS, OUTPUTS, TOPICS, WordsNetwork
from ray_ser.pretrained.arithmetic import Arithmetic, linear_paths
from ray_ser.pretrained.bert import Bert
from ray_ser.records import Word
from ray_ser.rules import COMPLAINT

FORMAT_VERSION = 1
PASSAGE_WORDS = 24
"""A longer segment is read in passages, so that the rest of it cannot drown one complaint."""
SENTENCE_WORDS = 4
"""A shorter sentence means little on its own."""
SAID = 0.5
SIGNALLED = 0.35
"""Lower, since a transcriber's slips weaken a signal more often than they make one."""
_AMOUNT = re.compile(r"[$£€](\d[\d,.]*\d|\d)")


@dataclass(frozen=True)
class Reading:
    dissatisfaction: float
    feelings: Mapping[str, float]
    """How plainly the words show each emotion. They add up to 1 at most."""
    signals: tuple[str, ...]

    @staticmethod
    def of(scores: Mapping[str, float]) -> Reading:
        # Warm words beside a complaint are manners or sarcasm.
        sincere = 1 - scores[DISSATISFACTION]
        scores = {**scores, "happy": scores["happy"] * sincere, "praise": scores["praise"] * sincere}
        total = max(1.0, sum(scores[name] for name in FEELINGS))
        signals = [name for name in TOPICS if scores[name] >= SIGNALLED]
        return Reading(
            scores[DISSATISFACTION],
            {name: scores[name] / total for name in FEELINGS},
            (*signals, *[COMPLAINT] * (scores[DISSATISFACTION] >= SAID)),
        )

    def as_sarcasm(self) -> Reading:
        signals = tuple(name for name in self.signals if name != "praise")
        return Reading(self.dissatisfaction, {**self.feelings, "happy": 0.0}, signals)


@dataclass(frozen=True)
class WordsModel:
    """Low-rank changes to the sentence encoder, and a head. It reads English only."""

    data: bytes
    """Safetensors."""

    def __repr__(self) -> str:
        return f"WordsModel({len(self.data)} bytes)"

    @staticmethod
    def of(state: Mapping[str, Tensor]) -> WordsModel:
        halves = {name: tensor.detach().half().cpu() for name, tensor in state.items()}
        return WordsModel(safetensors.torch.save({**halves, "format_version": torch.tensor(FORMAT_VERSION)}))

    def state(self) -> dict[str, Tensor]:
        state = safetensors.torch.load(self.data)
        if (version := int(state.pop("format_version"))) != FORMAT_VERSION:
            raise ModelError(f"the model's words have format {version}; this release reads {FORMAT_VERSION}")
        return {name: tensor.float() for name, tensor in state.items()}

    def load(self) -> None:
        """Builds the network now, so that a fault in it is not blamed on the first recording."""
        _network(self)

    def read(self, texts: Sequence[Sequence[Word]]) -> list[Reading | None]:
        """None for a text without words."""
        return [
            None if np.isnan(row[0]) else Reading.of(dict(zip(OUTPUTS, row.tolist(), strict=True)))
            for row in self.scores(texts)
        ]

    @torch.inference_mode()
    def scores(self, texts: Sequence[Sequence[Word]]) -> np.ndarray:
        """[texts, OUTPUTS], each the highest in any part; NaN for a text without words."""
        scores = np.full((len(texts), len(OUTPUTS)), np.nan, np.float32)
        parts = [(row, part) for row, words in enumerate(texts) for part in _parts(words)]
        if parts:
            tokenizer, network = _network(self)
            encodings = [encode(tokenizer, part) for _, part in parts]
            for batch in text.even_batches(encodings):
                logits = network([encodings[i] for i in batch], [parts[i][1] for i in batch])
                np.fmax.at(scores, [parts[i][0] for i in batch], logits.sigmoid().cpu().numpy())
        return scores


def with_currency(written: str) -> str:
    """Whisper writes "sixty dollars" as "$60", which without its sign would be any number."""
    return _AMOUNT.sub(r"\1 dollars", written)


def encode(tokenizer: Tokenizer, words: Sequence[Word]) -> Encoding:
    return text.encode(tokenizer, [replace(word, text=with_currency(word.text)) for word in words])


def passages(words: Sequence[Word]) -> Iterator[Sequence[Word]]:
    """Cut where a sentence ends. Where none does, the passages overlap by half."""
    while len(words) > PASSAGE_WORDS:
        ends = _sentence_ends(words[:PASSAGE_WORDS])
        yield words[: max(ends, default=PASSAGE_WORDS)]
        words = words[max(ends, default=PASSAGE_WORDS // 2) :]
    if words:
        yield words


def _parts(words: Sequence[Word]) -> Iterator[Sequence[Word]]:
    """Sarcasm takes a whole passage to see, while one sentence's signal can hide the next one's."""
    for passage in passages(words):
        yield passage
        for start, end in pairwise([0, *_sentence_ends(passage), len(passage)]):
            if SENTENCE_WORDS <= end - start < len(passage):
                yield passage[start:end]


def ends_sentence(word: Word) -> bool:
    return word.text.endswith((".", "?", "!")) and not word.text.endswith("...")


def _sentence_ends(words: Sequence[Word]) -> list[int]:
    return [count for count, word in enumerate(words, 1) if ends_sentence(word)]


@lru_cache(maxsize=2)
def _network(model: WordsModel) -> tuple[Tokenizer, WordsNetwork]:
    """With the changes added into the encoder, so that they cost nothing."""
    arithmetic, state = Arithmetic.fastest().for_features(), model.state()
    network = WordsNetwork(Bert(SENTENCE_ENCODER)).requires_grad_(False)
    for path in linear_paths(network.encoder):
        change = state.pop(f"encoder.{path}.up") @ state.pop(f"encoder.{path}.down")
        network.encoder.get_parameter(f"{path}.weight").add_(change)
    network.head.load_state_dict({name.removeprefix("head."): tensor for name, tensor in state.items()})
    arithmetic.freeze(network.encoder)
    return text.load_tokenizer(SENTENCE_ENCODER), network.to(arithmetic.device).eval()
