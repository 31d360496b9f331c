"""Moves a model toward a site's labelled rows, while it rehearses what it knew."""

import copy
from dataclasses import dataclass

import pandas as pd

from ray_ser.features.text import written_words
from ray_ser.models.model import EmotionModel, starter_words
from ray_ser.models.recipe import Recipe
from ray_ser.models.words import SAID, WordsModel
from ray_ser.records import NEUTRAL, NO_VOICE, Verdict
from ray_ser.training.descent import move_toward
from ray_ser.training.feature_plan import CLEAN
from ray_ser.training.fit import hastened
from ray_ser.training.fit_classifier import Lesson, fit_classifier
from ray_ser.training.passes import run_over
from ray_ser.training.teach_words import teach_words
from ray_ser.training.team import Team

GENTLENESS = 4
"""How much smaller its steps are than training's."""


@dataclass(frozen=True)
class Site:
    rows: pd.DataFrame
    rehearsed: pd.DataFrame
    recipe: Recipe
    seed: int = 0


@dataclass(frozen=True)
class Move:
    """How much of what a site's rows taught is kept."""

    voice: float
    """The share of the way from the old network to the taught one."""
    words: bool


def taught_network(model: EmotionModel, site: Site, team: Team) -> EmotionModel:
    """A copy of the model whose network has learnt the site's rows."""
    taught = copy.deepcopy(model).to(team.device)
    rows = site.rows[~site.rows.name.isin(_told_by_words(model, site.rows))]
    if not model.card.piece_width:
        rows = rows[rows.heard].assign(has_text=False)
    if (rows.heard & (rows.label != NO_VOICE)).any():
        rows = pd.concat([rows, site.rehearsed], ignore_index=True)
        schedule = hastened(site.recipe, len(rows))
        gentle = {"learning_rate": schedule.learning_rate / GENTLENESS, "weight_decay": 0}
        lesson = Lesson(rows, rows[:0], schedule.model_copy(update=gentle), site.recipe.for_calls, site.seed)
        fit_classifier(taught, taught.network.adaptable(), lesson, team)
    return taught


def taught_words(model: EmotionModel, site: Site) -> WordsModel | None:
    """A model without words of its own starts from the starter's."""
    rows, words = _worded(site.rows), model.words or starter_words()
    if words is None or rows.empty or not site.recipe.for_calls:
        return model.words
    voices = _by_voice(model, rows[rows.heard])
    return teach_words(
        words,
        list(map(written_words, rows.english)),
        rows.label.tolist(),
        [voices[name].probabilities if name in voices else None for name in rows.name],
    )


def moved(model: EmotionModel, network: EmotionModel, words: WordsModel | None, move: Move) -> EmotionModel:
    """A copy of the model that keeps so much of a taught network and of taught words."""
    result = copy.deepcopy(model).to(network.device)
    if move.voice:  # Even a step of nothing turns -0.0 into 0.0, and so renames the weights.
        move_toward(result.network, network.network, move.voice)
    result.words = words if move.words else model.words
    return result


def _told_by_words(model: EmotionModel, rows: pd.DataFrame) -> list[str]:
    """Calm complaints and the like. They would teach the network that a calm voice is an angry one."""
    rows = _worded(rows[rows.heard & (rows.label != NEUTRAL)])
    if model.words is None or rows.empty:
        return []
    voices = _by_voice(model, rows)
    readings = model.words.read(list(map(written_words, rows.english)))
    return [
        name
        for name, reading in zip(rows.name, readings, strict=True)
        if reading
        and voices[name].emotion == NEUTRAL
        and max(reading.dissatisfaction, *reading.feelings.values()) >= SAID
    ]


def _worded(rows: pd.DataFrame) -> pd.DataFrame:
    return rows[(rows.variant == CLEAN) & rows.has_text & (rows.english != "") & (rows.label != NO_VOICE)]


def _by_voice(model: EmotionModel, rows: pd.DataFrame) -> dict[str, Verdict]:
    if rows.empty:
        return {}
    rows, outputs = run_over(model, rows.assign(has_text=False))
    return dict(zip(rows.name, model.judge(outputs, "calls"), strict=True))
