"""The two papers' recipes, with the papers' settings. docs/papers.md lists what they leave open."""

from dataclasses import dataclass
from itertools import product

from ray_ser.features.feature_settings import FeatureSettings
from ray_ser.models.recipe import Recipe, Schedule
from ray_ser.records import VOCAL_EVENTS

RECONSTRUCTION = Recipe(
    "reconstruction",
    FeatureSettings(acoustic="prosody", text_encoder="google-bert/bert-base-uncased", asr="vosk"),
    classifier=Schedule(epochs=100, batch_rows=32, learning_rate=1e-4, by_length=True),
    bank=Schedule(epochs=200, batch_rows=32, learning_rate=1e-5, whole_batches=True),
    decision="bank",
)

SOUNDS = {"neutral": "neutral sound", **VOCAL_EVENTS}
"""Stage one's classes besides speech, by the emotion that each stands for."""
CNN_NAMES = ("cnn-blstm", "vgg", "cnn-lstm")


@dataclass(frozen=True)
class Stage:
    cnn: str
    mel_only: bool = False
    """Whether it reads the 128 mel bands instead of all 161 features."""


STAGES: dict[str, tuple[Stage, ...]] = {
    "two-stage": (Stage("cnn-blstm", mel_only=True), Stage("vgg")),
    **{cnn: (Stage(cnn),) for cnn in CNN_NAMES},
    **{f"{cnn}:mel": (Stage(cnn, mel_only=True),) for cnn in CNN_NAMES},
    **{
        f"two-stage:{first}+{second}": (Stage(first, mel_only=True), Stage(second))
        for first, second in product(CNN_NAMES, repeat=2)
    },
}

CNN_RECIPES = tuple(
    Recipe(
        name,
        FeatureSettings(acoustic="spectral", asr="none"),
        classifier=Schedule(epochs=500, batch_rows=32, learning_rate=1e-3, averaged_steps=100),
    )
    for name in STAGES
)
