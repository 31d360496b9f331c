"""Both papers' ideas on a frozen speech encoder, trained for real calls."""

from ray_ser.features.feature_settings import SENTENCE_ENCODER, FeatureSettings
from ray_ser.models.recipe import Recipe, Schedule

DEFAULT = Recipe(
    "default",
    FeatureSettings(
        acoustic="encoder", encoder="base", depth=3, layers=(1, 2, 3), text_encoder=SENTENCE_ENCODER
    ),
    classifier=Schedule(epochs=10, batch_rows=256, learning_rate=2e-3, weight_decay=1.0, anneal=True),
    bank=Schedule(epochs=12, batch_rows=128, learning_rate=2e-3, anneal=True),
    decision="fused",
    augmented_copies=3,
    for_calls=True,
    # Callers are cheerful more often than angry, and angry more often than afraid or disgusted.
    call_odds={"neutral": 2.5, "happy": 1.5, "disgust": 0.5, "fear": 0.5},
)
