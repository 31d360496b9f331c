"""`model.json`: everything about a model but its weights."""

from pydantic import BaseModel, ConfigDict, PositiveFloat, computed_field

from ray_ser.asr.choice import DEFAULT_WHISPER
from ray_ser.config import Decision
from ray_ser.features.feature_settings import SENTENCE_ENCODER, FeatureSettings
from ray_ser.pretrained.hub import revision, whisper_name

FORMAT_VERSION = 2
"""Version 1 is the same without `features.layers`, a baseline, a memory or words."""
CALL_ODDS = {"neutral": 20.0}


class ModelCard(BaseModel):
    model_config = ConfigDict(frozen=True, protected_namespaces=())

    format_version: int = FORMAT_VERSION
    model_id: str = ""
    """A digest of the weights and of the other fields."""
    weights: str = ""
    """The safetensors file beside this one, named for its content."""
    words: str | None = None
    """Likewise for the model that reads a segment's words, if it has one."""
    recipe: str
    trained_labels: tuple[str, ...]
    """The classifier's outputs."""
    added_labels: tuple[str, ...] = ()
    """Labels that `add-emotion` added."""
    kinds: tuple[str, ...]
    """Which of speech, vocal and no-voice the training data held."""
    features: FeatureSettings
    acoustic_width: int
    piece_width: int
    decision: Decision
    has_bank: bool
    has_baseline: bool = False
    """Whether it judges a turn against its speaker's calm ones."""
    memory_rows: int = 0
    """How many training clips' features it keeps for `train --from` to rehearse."""
    call_odds: dict[str, PositiveFloat] = CALL_ODDS
    """The `calls` prior: how much likelier each of these labels is than one that is not named."""
    history: tuple[str, ...] = ()
    """One line for each step that made the model."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def labels(self) -> tuple[str, ...]:
        return self.trained_labels + self.added_labels

    @computed_field  # type: ignore[prop-decorator]
    @property
    def pretrained(self) -> tuple[str, ...]:
        """The hub models that scoring needs with the model's own settings."""
        features = self.features
        transcriber = (features.asr_model or DEFAULT_WHISPER) if features.asr == "whisper" else None
        whispers = [whisper_name(name) for name in (features.encoder, transcriber) if name]
        return tuple(
            dict.fromkeys(filter(None, [*whispers, features.text_encoder, self.words and SENTENCE_ENCODER]))
        )

    @computed_field  # type: ignore[prop-decorator]
    @property
    def revisions(self) -> dict[str, str]:
        """The commit of each of those that comes from the hub."""
        return {name.partition("@")[0]: commit for name in self.pretrained if (commit := revision(name))}

    def after(self, step: str, **changes: object) -> ModelCard:
        return self.model_copy(update={**changes, "history": (*self.history, step)})
