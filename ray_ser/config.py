"""Options that decide what scoring writes. This module imports nothing heavy, for the CLI's sake."""

from dataclasses import dataclass
from typing import Literal

Side = Literal["left", "right"]
Prior = Literal["calls", "balanced"]
Transcripts = Literal["redacted", "full", "none"]
Decision = Literal["classifier", "bank", "fused"]
Asr = Literal["whisper", "vosk", "none"]


@dataclass(frozen=True)
class ScoreOptions:
    """How to score. A field left at None takes the model's own setting."""

    customer_channel: Side | None = None
    score_agents: bool = False
    prior: Prior = "calls"
    transcripts: Transcripts = "redacted"
    decision: Decision | None = None
    asr: Asr | None = None
    asr_model: str | None = None
    language: str | None = None
