"""Whisper's special tokens, and the grouping of tokens into words."""

from collections.abc import Container, Iterator, Sequence

import torch

from ray_ser.errors import ModelError, UsageError
from ray_ser.pretrained.checkpoint import Checkpoint
from ray_ser.pretrained.hub import load_tokenizer
from ray_ser.pretrained.kernels.rowwise import NEVER
from ray_ser.records import spaced

UNSPACED_LANGUAGES = {"ja", "km", "lo", "my", "th", "yue", "zh"}
LATIN_SCRIPT = frozenset(
    "af az br bs ca cs cy da de es et eu fi fo fr gl ha haw hr ht hu id is it jv "  # noqa: SIM905
    "la lb ln lt lv mg mi ms mt nl nn no oc pl pt ro sk sl sn so sq su sv sw tk tl tr uz vi yo".split()
)


def tokens_per_s(language: str) -> int:
    """Over twice what fast speech takes. A letter of some scripts is several tokens."""
    return 12 if language == "en" else 18 if language in LATIN_SCRIPT else 60


class Vocabulary:
    def __init__(self, name: str, source: Checkpoint, language: str, device: str) -> None:
        self._tokenizer = load_tokenizer(name, language)
        settings = source.generation
        self._multilingual = settings.get("is_multilingual", True)
        if not self._multilingual and language != "en":
            raise UsageError(f"{name} transcribes English only")
        self.start = self._mark("startoftranscript")
        # The languages' tokens lie between these two.
        spoken = range(self.start + 1, self._mark("translate")) if self._multilingual else [self._mark("en")]
        self.languages = {str(self._tokenizer.id_to_token(token))[2:-2]: token for token in spoken}
        if "jw" in self.languages:  # Whisper's own code for Javanese is not ISO 639-1's.
            self.languages = {"jv": self.languages["jw"], **self.languages}
        self.end = self._mark("endoftext")
        self.no_speech = self._mark("notimestamps") - 1
        self.bans = torch.zeros(source.config["vocab_size"], device=device)
        self.bans[list(settings.get("suppress_tokens") or [])] = self.bans[self.end + 1 :] = NEVER
        self.first_bans = self.bans.clone()
        self.first_bans[list(settings.get("begin_suppress_tokens") or [])] = NEVER

    def prompt(self, language: str) -> list[int]:
        """What follows the start token."""
        task = [self.languages[language], self._mark("transcribe")] if self._multilingual else []
        return [*task, self._mark("notimestamps")]

    def words(
        self, tokens: Sequence[int], language: str, breaks: Container[int] = ()
    ) -> Iterator[tuple[str, range]]:
        """Each word with the tokens that spell it. The tokens at `breaks` start one in any case."""
        first = 0
        for index in range(1, len(tokens) + 1):
            if (
                index == len(tokens)
                or index in breaks
                or self._starts_word(tokens[first:index], tokens[index], language)
            ):
                if text := self._tokenizer.decode(tokens[first:index]).strip():
                    yield text, range(first, index)
                first = index

    def is_punctuation(self, token: int) -> bool:
        return not any(letter.isalnum() or letter == "\ufffd" for letter in self._tokenizer.decode([token]))

    def _mark(self, name: str) -> int:
        if (token := self._tokenizer.token_to_id(f"<|{name}|>")) is None:
            raise ModelError(f"the transcriber's tokenizer is not Whisper's: it has no <|{name}|>")
        return token

    def _starts_word(self, before: Sequence[int], token: int, language: str) -> bool:
        text = self._tokenizer.decode([token])
        if text.startswith(" ") or language not in UNSPACED_LANGUAGES:
            return text.startswith(" ")
        word = self._tokenizer.decode(before)
        # A token can end in the middle of a character.
        if word.endswith("\ufffd") or self.is_punctuation(token):
            return False
        return text.startswith("\ufffd") or not spaced(word, text)
