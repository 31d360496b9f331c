"""A user's changes to a recipe."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from ray_ser.config import Asr
from ray_ser.errors import UsageError
from ray_ser.models.card import ModelCard
from ray_ser.models.catalogue import find_recipe
from ray_ser.models.recipe import Recipe
from ray_ser.pretrained.hub import pinned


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

    def resolve(self, card: ModelCard | None = None, texts: bool = False) -> Recipe:
        """With `texts`, the data's words are read even for a model whose network has no text branch."""
        recipe = find_recipe(card.recipe if card else self.recipe or "default")
        if card:
            self._check_against(card)
        elif (self.encoder or self.depth) and recipe.features.acoustic != "encoder":
            raise UsageError(f"the recipe {recipe.name} has no encoder")
        features = (card or recipe).features.changed(asr=self.asr, language=self.language)
        if texts:
            features = features.changed(text_encoder=features.text_encoder or recipe.features.text_encoder)
        if self.asr_model:
            features = features.changed(asr_model=_lasting(self.asr_model, features.asr))
        encoder = pinned(self.encoder) if self.encoder and not card else features.encoder
        if encoder != features.encoder or self.depth not in (None, features.depth):
            # The recipe's layers were chosen for its own encoder.
            features = features.model_copy(update={"encoder": encoder, "depth": self.depth, "layers": None})
        return replace(
            recipe,
            features=features,
            classifier=recipe.classifier.model_copy(update={"epochs": self.epochs} if self.epochs else {}),
            augmented_copies=recipe.augmented_copies if self.copies is None else self.copies,
        )

    def _check_against(self, card: ModelCard) -> None:
        own = card.features.encoder
        for name, wanted, fixed in (
            ("recipe", self.recipe, card.recipe),
            ("encoder", self.encoder if self.encoder in (None, own) else pinned(self.encoder or ""), own),
            ("depth", self.depth, card.features.depth),
        ):
            if wanted not in (None, fixed):
                raise UsageError(
                    f"--{name} {wanted} cannot change a trained model, whose own is {fixed or 'the default'}"
                )


def _lasting(asr_model: str, asr: Asr) -> str:
    """A name that means the same wherever and whenever the model that records it is used."""
    if asr == "whisper":
        return pinned(asr_model)
    return str(Path(asr_model).resolve()) if Path(asr_model).is_dir() else asr_model
