"""Both papers' ideas on a frozen speech encoder, trained for real calls."""

from ray_ser.features.feature_settings import FeatureSettings
from ray_ser.models.recipe import Recipe, Schedule

DEFAULT = Recipe(
    "default",
    FeatureSettings(
        acoustic="encoder", encoder="base", text_encoder="sentence-transformers/all-MiniLM-L6-v2"
    ),
    classifier=Schedule(epochs=10, batch_rows=256, learning_rate=2e-3, weight_decay=1.0, anneal=True),
    bank=Schedule(epochs=12, batch_rows=128, learning_rate=2e-3, anneal=True),
    decision="fused",
    augmented_copies=3,
    for_calls=True,
)
