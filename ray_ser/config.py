"""Options that decide what scoring writes. This module imports nothing heavy, for the CLI's sake."""

import os
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, get_args

from ray_ser.errors import UsageError

if TYPE_CHECKING:
    from ray_ser.rules import Rules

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
    """A code such as "es". None or "auto" chooses one for each call."""
    rules: Rules | str | os.PathLike[str] | None = None
    """A TOML file of the site's own rules; see docs/reasons.md."""

    def __post_init__(self) -> None:
        if self.language is not None:
            code = self.language.strip().lower()
            object.__setattr__(self, "language", None if code == "auto" else code)
        # A slip such as "redact" must not store full transcripts.
        for name, choices in (
            ("customer_channel", (*get_args(Side), None)),
            ("score_agents", (False, True)),
            ("prior", get_args(Prior)),
            ("transcripts", get_args(Transcripts)),
            ("decision", (*get_args(Decision), None)),
            ("asr", (*get_args(Asr), None)),
        ):
            if (value := getattr(self, name)) not in choices:
                raise UsageError(f"{name} is {value!r}; choose from {', '.join(map(repr, choices))}")
