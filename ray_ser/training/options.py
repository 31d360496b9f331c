"""A user's changes to a recipe."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from ray_ser.config import Asr
from ray_ser.errors import UsageError
from ray_ser.features.feature_settings import FeatureSettings
from ray_ser.models.card import ModelCard
from ray_ser.models.catalogue import find_recipe
from ray_ser.models.recipe import Recipe
from ray_ser.pretrained.hub import WHISPER_SIZES


@dataclass(frozen=True)
class TrainOptions:
    """A field left at None takes the recipe's setting, or the model's where there is one."""

    recipe: str | None = None
    asr: Asr | None = None
    asr_model: str | None = None
    language: str | None = None
    encoder: str | None = None
    depth: int | None = None
    epochs: int | None = None
    copies: int | None = None
    seed: int = 0
    relabel: Mapping[str, str] = field(default_factory=dict)
    """A new name for a label in the data. An empty one leaves its rows out."""

    def resolve(self, card: ModelCard | None = None) -> Recipe:
        recipe = find_recipe(card.recipe if card else self.recipe or "default")
        if card:
            self._check_against(card)
        elif (self.encoder or self.depth) and recipe.features.acoustic != "encoder":
            raise UsageError(f"the recipe {recipe.name} has no encoder")
        features: FeatureSettings = (card or recipe).features.changed(
            asr=self.asr,
            asr_model=_anchored(self.asr_model),
            language=self.language,
            encoder=_anchored(self.encoder),
            depth=self.depth,
        )
        return replace(
            recipe,
            features=features,
            classifier=recipe.classifier.model_copy(update={"epochs": self.epochs} if self.epochs else {}),
            augmented_copies=recipe.augmented_copies if self.copies is None else self.copies,
        )

    def _check_against(self, card: ModelCard) -> None:
        for name, wanted, fixed in (
            ("recipe", self.recipe, card.recipe),
            ("encoder", _anchored(self.encoder), card.features.encoder),
            ("depth", self.depth, card.features.depth),
        ):
            if wanted not in (None, fixed):
                raise UsageError(
                    f"--{name} {wanted} cannot change a trained model, whose own is {fixed or 'the default'}"
                )


def _anchored(name: str | None) -> str | None:
    """A folder by its full path, since the model that records it will be used from elsewhere."""
    return str(Path(name).resolve()) if name and name not in WHISPER_SIZES and Path(name).is_dir() else name
