"""Everything that decides a segment's features. A model records it, and stored features are keyed by it."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, PositiveInt

from ray_ser.config import Asr

SENTENCE_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"


class FeatureSettings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    acoustic: Literal["encoder", "prosody", "spectral"]
    encoder: str | None = None
    """The Whisper checkpoint behind `encoder` features."""
    depth: PositiveInt | None = None
    """How many of its layers run. None means two thirds: the upper ones know more of words than of voice."""
    layers: tuple[PositiveInt, ...] | None = None
    """Which of them are pooled. None means the middle one, the last one and the one between."""
    text_encoder: str | None = None
    """None for a model without a text branch."""
    asr: Asr = "whisper"
    asr_model: str | None = None
    """None means whisper-base. Vosk has no default."""
    language: str = "en"

    def changed(self, **choices: object) -> FeatureSettings:
        """A copy with each choice that is not None. One transcriber's model is not handed to another."""
        fields = self.model_dump()
        if choices.get("asr") not in (None, self.asr):
            fields["asr_model"] = None
        fields |= {name: value for name, value in choices.items() if value is not None}
        return FeatureSettings.model_validate(fields)
