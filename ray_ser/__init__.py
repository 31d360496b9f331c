"""Emotion labels for call-center archives."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ray_ser.batch.batch_scorer import BatchScorer as BatchScorer
    from ray_ser.batch.run_options import RunOptions as RunOptions
    from ray_ser.config import ScoreOptions as ScoreOptions
    from ray_ser.distributed.score import score_archive as score_archive
    from ray_ser.errors import RaySerError as RaySerError
    from ray_ser.errors import RecordingError as RecordingError
    from ray_ser.records import Segment as Segment
    from ray_ser.scoring.call import CallResult as CallResult
    from ray_ser.scoring.scorer import Scorer as Scorer

# Imported on first use, so that `ray-ser --help` and the decoder's child never wait for torch or Ray.
_MODULES = {
    "BatchScorer": "batch.batch_scorer",
    "CallResult": "scoring.call",
    "RaySerError": "errors",
    "RecordingError": "errors",
    "RunOptions": "batch.run_options",
    "ScoreOptions": "config",
    "Scorer": "scoring.scorer",
    "Segment": "records",
    "score_archive": "distributed.score",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
