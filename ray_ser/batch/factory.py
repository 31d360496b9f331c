"""How a run gets its scorer: described cheaply on the driver, and loaded on each worker."""

import atexit
import gc
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Protocol

from ray_ser.config import ScoreOptions
from ray_ser.errors import ModelError
from ray_ser.rules import Rules
from ray_ser.scoring.call import Call, CallResult, Heard


class CallScorer(Protocol):
    def listen(self, calls: Sequence[Call]) -> list[Heard]: ...

    def finish(self, heard: Heard) -> CallResult: ...


class ScorerFactory(Protocol):
    """It is pickled and sent to the workers."""

    @property
    def model_id(self) -> str: ...

    @property
    def labels(self) -> tuple[str, ...]: ...

    @property
    def options(self) -> ScoreOptions: ...

    def with_rules(self, rules: Rules) -> ScorerFactory: ...

    def prepare(self) -> None:
        """Raise, on the driver, whatever would keep the workers from loading."""

    def worker_bytes(self) -> int:
        """The memory that one loaded scorer needs."""

    def load(self) -> CallScorer: ...


@dataclass(frozen=True)
class ModelFactory:
    """Makes scorers from a stored model. Its imports are late, because torch takes seconds to load."""

    model: str | None
    options: ScoreOptions
    model_id: str
    labels: tuple[str, ...]

    @classmethod
    def describe(cls, model: str | None, options: ScoreOptions) -> ModelFactory:
        from ray_ser.models.store import describe_model

        card = describe_model(model)
        return cls(model, options, card.model_id, tuple(card.labels))

    def with_rules(self, rules: Rules) -> ModelFactory:
        return replace(self, options=replace(self.options, rules=rules))

    def prepare(self) -> None:
        from ray_ser.scoring.setup import prepare

        prepare(self.model, self.options)

    def worker_bytes(self) -> int:
        from ray_ser.batch.footprint import worker_bytes
        from ray_ser.models.store import describe_model
        from ray_ser.scoring.setup import scoring_settings

        settings = scoring_settings(describe_model(self.model), self.options)
        return worker_bytes(settings.asr, settings.asr_model)

    def load(self) -> CallScorer:
        from ray_ser.scoring.heap import reuse_freed_memory
        from ray_ser.scoring.scorer import Scorer

        scorer = Scorer(self.model, self.options, threads=1)
        if scorer.model_id != self.model_id:
            raise ModelError(
                f"a worker found model {scorer.model_id} at {self.model or 'the starter location'}, "
                f"but the run began with {self.model_id}"
            )
        reuse_freed_memory()
        # The libraries' objects last, and each full collection would go through them all.
        gc.freeze()
        if "triton" in sys.modules:
            atexit.register(gc.unfreeze)  # Or it lists its frozen objects as leaks, on the terminal.
        return scorer
