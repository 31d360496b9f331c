"""How a scoring run goes about its work. This module imports nothing heavy, for the CLI's sake."""

from dataclasses import dataclass
from typing import Literal, get_args

from ray_ser.errors import UsageError

OnChange = Literal["refuse", "rescore", "new-only"]


@dataclass(frozen=True)
class RunOptions:
    workers: int | None = None
    """None means one for each CPU, or for each share of a GPU."""
    gpu_share: float = 0.0
    """The part of a GPU that each worker gets."""
    raw_format: str | None = None
    on_change: OnChange = "refuse"
    """What to do when OUTPUT was scored with another model or other options."""
    compact: bool = True
    """Whether new rows may join the newest small file. If not, a run that only adds rows swaps no file."""

    def __post_init__(self) -> None:
        if self.workers is not None and self.workers < 1:
            raise UsageError("--workers must be at least 1")
        if not 0 <= self.gpu_share <= 1:
            raise UsageError("--gpu-share must be between 0 and 1")
        if self.on_change not in get_args(OnChange):
            raise UsageError(f"--on-change must be one of {', '.join(get_args(OnChange))}")
