"""Checks a model against the options and fetches its pretrained parts, before any work starts."""

from ray_ser.config import ScoreOptions
from ray_ser.errors import UsageError
from ray_ser.features.downloads import fetch_parts
from ray_ser.features.feature_settings import SENTENCE_ENCODER, FeatureSettings
from ray_ser.models.card import ModelCard
from ray_ser.models.store import describe_model, read_weights, read_words
from ray_ser.pretrained.hub import fetch
from ray_ser.redaction import NER_MODEL


def prepare(model: str | None, options: ScoreOptions) -> None:
    card = describe_model(model)
    read_weights(model, card)
    settings = scoring_settings(card, options)
    fetch_parts(settings)
    if read_words(model, card) and settings.asr != "none":
        fetch(SENTENCE_ENCODER)
    if options.transcripts == "redacted" and settings.asr != "none":
        fetch(NER_MODEL)


def scoring_settings(card: ModelCard, options: ScoreOptions) -> FeatureSettings:
    if options.decision not in (None, "classifier") and not card.has_bank:
        raise UsageError(f"the recipe {card.recipe} has no bank, so its only decision is the classifier")
    return card.features.changed(asr=options.asr, asr_model=options.asr_model, language=options.language)
