"""A recipe names a choice of parts and the settings that they train with."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from pydantic import BaseModel, ConfigDict

from ray_ser.config import Decision
from ray_ser.features.feature_settings import FeatureSettings
from ray_ser.models.card import CALL_ODDS


class Schedule(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    epochs: int
    batch_rows: int
    learning_rate: float
    weight_decay: float = 0
    anneal: bool = False
    """Whether the rate warms up and then falls along a cosine."""
    averaged_steps: int = 0
    """If not 0, checkpoints are a moving average of the weights over about this many steps."""
    whole_batches: bool = False
    """Otherwise the batches shrink on little data, so that an epoch has enough steps."""
    by_length: bool = False
    """Whether a batch holds clips of about one length, so that little of it is padding."""


@dataclass(frozen=True)
class Recipe:
    name: str
    features: FeatureSettings
    classifier: Schedule
    bank: Schedule | None = None
    decision: Decision = "classifier"
    augmented_copies: int = 0
    for_calls: bool = False
    """Whether it trains for real calls: balanced classes, non-voice sounds, lent texts and a baseline."""
    call_odds: Mapping[str, float] = field(default_factory=CALL_ODDS.copy)
