"""The nouns that every layer shares."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

SAMPLE_RATE = 16_000

Waveform = NDArray[np.float32]
"""One channel at SAMPLE_RATE, full scale at 1."""

Role = Literal["customer", "agent", "unknown"]
RolesFrom = Literal["given", "inferred", "unknown"]
Kind = Literal["speech", "vocal"]

VOCAL_EVENTS = {"happy": "laugh", "sad": "cry", "fear": "scream", "surprise": "amazed"}
"""The vocal sound that stands for each emotion."""

NEUTRAL = "neutral"
NO_VOICE = "no-voice"
"""The label of training clips that hold music, tones or noise. It is not an emotion."""

_UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3000-\u30ff\u3400-\u9fff\uff00-\uff9f]")
"""Thai, Lao, Burmese, Khmer, Japanese and Chinese, with their punctuation."""


@dataclass(frozen=True)
class AudioInfo:
    """A recording as its file holds it, before resampling."""

    duration_s: float
    channels: int
    sample_rate: int
    codec: str
    distinct_channels: tuple[int, ...]
    """The channels worth scoring: a copy of an earlier channel is left out."""
    truncated: bool = False


class Audio(Protocol):
    """A decoded recording, read piecewise so that memory does not grow with its length."""

    @property
    def info(self) -> AudioInfo: ...

    @property
    def samples(self) -> int:
        """The length of each channel at SAMPLE_RATE."""

    def read(self, channel: int, start: int, stop: int) -> Waveform:
        """Samples `start` to `stop` of a distinct channel, cut short at the recording's end."""


class Variant(NamedTuple):
    """How else a channel might be divided among speakers. The words choose."""

    speaker: int = 0
    """If the channel held one voice more."""
    one_person: float = -np.inf
    """The log odds, by their sound, that all its voices are one."""


@dataclass(frozen=True)
class Word:
    """A transcribed word, with its punctuation and without spaces around it."""

    text: str
    start_s: float
    end_s: float
    confidence: float


@dataclass(frozen=True)
class Verdict:
    """What a model makes of one segment."""

    emotion: str
    confidence: float
    probabilities: Mapping[str, float]
    recon_errors: Mapping[str, float]
    """Normalised reconstruction error per label; empty for a recipe without a bank."""
    unfamiliar: bool = False


@dataclass(frozen=True)
class Segment:
    """A stretch of one speaker's voice. Its times and its words' times count from the recording's start."""

    channel: int
    role: Role
    start_s: float
    end_s: float
    kind: Kind = "speech"
    vocal_event: str | None = None
    loudness_db: float = 0.0
    """RMS level in dB below full scale."""
    words: tuple[Word, ...] | None = ()
    """None where no transcript is made or kept."""
    verdict: Verdict | None = None
    """None for an agent, unless agents are scored."""
    speaker: int = 0
    """0, 1, ... within the recording."""
    dissatisfaction: float | None = None
    """From 0 to 1, by the words and the voice. None where the verdict is."""
    signals: tuple[str, ...] = ()
    """What it says, such as `cancellation`, and the user's rules that it matches."""
    grievance: float = 0.0
    """The dissatisfaction of the words alone, or 0 where they were not read. It is not stored."""

    @property
    def duration_s(self) -> float:
        return self.end_s - self.start_s

    @property
    def text(self) -> str | None:
        return None if self.words is None else written([word.text for word in self.words])


@dataclass(frozen=True)
class Example:
    """One labelled row of training data: audio, text or both."""

    name: str
    """Unique within the data, and the same on every read."""
    label: str
    waveform: Waveform | None = field(default=None, repr=False)
    text: str | None = None
    speaker: str | None = None
    kind: Kind = "speech"
    fold: str | None = None
    split: str | None = None
    """`train`, `validation` or `test`, where the data says so."""


def spaced(before: str, after: str) -> bool:
    """Whether their scripts put a space between two words."""
    return not _UNSPACED.search(before[-1:] + after[:1])


def written(words: Sequence[str]) -> str:
    text = " ".join(words)
    if text.isascii():
        return text
    return "".join(" " * bool(n and spaced(words[n - 1], word)) + word for n, word in enumerate(words))


def clock(seconds: float | None) -> str:
    """A time in a call, as people read it."""
    if seconds is None:
        return "–"
    minutes, second = divmod(int(seconds), 60)
    hour, minute = divmod(minutes, 60)
    return f"{hour}:{minute:02}:{second:02}" if hour else f"{minute}:{second:02}"
