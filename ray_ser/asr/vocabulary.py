"""Whisper's special tokens, and the grouping of tokens into words."""

from collections.abc import Iterator, Sequence
from typing import Any

import torch

from ray_ser.errors import ModelError, UsageError
from ray_ser.pretrained.hub import load_tokenizer

UNSPACED_LANGUAGES = {"ja", "lo", "my", "th", "yue", "zh"}


class Vocabulary:
    def __init__(self, name: str, source: Any, language: str, device: str) -> None:
        self._tokenizer = load_tokenizer(name, language)
        self._spaced = language not in UNSPACED_LANGUAGES
        settings = source.generation_config
        multilingual = getattr(settings, "is_multilingual", True)
        if not multilingual and language != "en":
            raise UsageError(f"{name} transcribes English only")
        task = [language, "transcribe"] if multilingual else []
        marks = ["startoftranscript", *task, "notimestamps"]
        self.prompt = [self._mark(mark) for mark in marks]
        self.end = self._mark("endoftext")
        self.no_speech = self.prompt[-1] - 1
        self.bans = torch.zeros(source.config.vocab_size, device=device)
        self.bans[list(settings.suppress_tokens or [])] = self.bans[self.end + 1 :] = -torch.inf
        self.first_bans = self.bans.clone()
        self.first_bans[list(settings.begin_suppress_tokens or [])] = -torch.inf

    def words(self, tokens: Sequence[int]) -> Iterator[tuple[str, range]]:
        """Each word with the tokens that spell it."""
        first = 0
        for index in range(1, len(tokens) + 1):
            if index == len(tokens) or self._starts_word(tokens[first:index], tokens[index]):
                if text := self._tokenizer.decode(tokens[first:index]).strip():
                    yield text, range(first, index)
                first = index

    def is_punctuation(self, token: int) -> bool:
        return not any(letter.isalnum() or letter == "\ufffd" for letter in self._tokenizer.decode([token]))

    def _mark(self, name: str) -> int:
        if (token := self._tokenizer.token_to_id(f"<|{name}|>")) is None:
            raise ModelError(f"the transcriber's tokenizer is not Whisper's: it has no <|{name}|>")
        return token

    def _starts_word(self, before: Sequence[int], token: int) -> bool:
        if self._spaced:
            return self._tokenizer.decode([token]).startswith(" ")
        # A token can end in the middle of a character.
        return not self._tokenizer.decode(before).endswith("\ufffd") and not self.is_punctuation(token)
