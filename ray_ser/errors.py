"""Failures that a user can act on. The message names the cause in one line."""

import traceback
from pathlib import Path


class RaySerError(Exception):
    """A run failed."""

    exit_status = 1


class UsageError(RaySerError):
    """An argument, an option or a file that describes the input is wrong."""

    exit_status = 2


class ModelError(UsageError):
    """A model, or a pretrained part that it needs, is missing or unreadable."""


class StorageError(RaySerError):
    """Storage stayed unreachable through the retries. No recording is to blame."""


class RecordingError(RaySerError):
    """One recording cannot be scored. It becomes an `errors` row and the run goes on."""

    def __init__(self, stage: str, code: str, message: str, retryable: bool = False) -> None:
        super().__init__(stage, code, message, retryable)
        self.stage = stage
        self.code = code
        self.message = message
        self.retryable = retryable

    def __str__(self) -> str:
        return self.message


def unexpected(error: Exception) -> RecordingError:
    """A fault in scoring one recording. Its text could quote a transcript, so its type and place stand in."""
    frame = traceback.extract_tb(error.__traceback__)[-1]
    message = f"{type(error).__name__} in {frame.name} ({Path(frame.filename).name}, line {frame.lineno})"
    return RecordingError("score", "scoring_failed", message, retryable=True)
