"""What every transcriber offers."""

from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Protocol

from ray_ser.asr.language import CallLanguage
from ray_ser.records import SAMPLE_RATE, Waveform, Word


@dataclass(frozen=True)
class Utterance:
    """Up to 30 s of one voice."""

    voice: Hashable
    """Tells recordings and channels apart. Neighbours with the same voice may be transcribed together."""
    start_s: float
    waveform: Waveform = field(repr=False)
    language: CallLanguage | None = None
    """None for the transcriber's usual one."""
    sample: bool = False
    """Whether the call's language is chosen from it. A call's sample comes before the rest, unbroken."""

    @property
    def duration_s(self) -> float:
        return len(self.waveform) / SAMPLE_RATE


class Transcriber(Protocol):
    def knows(self, language: str) -> bool: ...

    def transcribe(self, utterances: Iterable[Utterance]) -> Iterator[tuple[Word, ...]]:
        """The words of each utterance in turn, timed from the start of its recording."""
