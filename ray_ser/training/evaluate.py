"""`ray-ser evaluate`: tests a model, or cross-validates a recipe on speakers that it never trained on."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import pandas as pd

from ray_ser.datasets.labelled import list_example_shards
from ray_ser.errors import UsageError
from ray_ser.models.model import EmotionModel
from ray_ser.models.recipe import Recipe
from ray_ser.models.store import check_writable, describe_model
from ray_ser.records import NO_VOICE
from ray_ser.training.comparison import Comparison
from ray_ser.training.evaluation_files import write_evaluation
from ray_ser.training.feature_plan import CLEAN, LINE, training_copies
from ray_ser.training.fit import fit, plan_lesson
from ray_ser.training.fit_classifier import Lesson
from ray_ser.training.gather import emotions_in, gather
from ray_ser.training.options import TrainOptions
from ray_ser.training.predictions import decide, predict
from ray_ser.training.runner import Runner
from ray_ser.training.splits import folds
from ray_ser.training.team import Team


def evaluate_model(
    data: Sequence[str],
    out: str,
    model: str,
    options: TrainOptions,
    runner: Runner,
    telephone: bool = False,
    against: str | None = None,
) -> dict[str, Any]:
    """With `against`, that model answers too, and the metrics compare the two on the rows that both score."""
    card, shards = describe_model(model), list_example_shards(data)
    for name in filter(None, (model, against)):
        if not emotions_in(shards, options.relabel) & set(labels := describe_model(name).labels):
            raise UsageError(f"the data has none of the labels of the model {name}: {', '.join(labels)}")
    check_writable(out)

    def tested(name: str) -> tuple[EmotionModel, pd.DataFrame, pd.Series]:
        loaded = EmotionModel.load(name)
        settings = options.resolve(loaded.card, texts=loaded.words is not None).features
        rows = gather(shards, settings, [LINE if telephone else CLEAN], runner, options.relabel)
        if (rows.split == "test").any():
            rows = rows[(rows.split == "test") | rows.split.isna()]
        known = rows.label.isin(loaded.card.labels)
        if not known.any():
            raise UsageError(f"the data has no rows that the model {name} can score")
        return loaded, rows[known], rows.label[~known]

    loaded, rows, left_out = tested(model)
    predictions = predict(loaded, rows)
    facts = {"model_id": card.model_id, "telephone": telephone, "left_out": left_out.value_counts().to_dict()}
    if against:
        other, rows, _ = tested(against)
        comparison = Comparison.of(decide(other, rows), predictions[predictions.decision == card.decision])
        if comparison.clips.empty:
            raise UsageError("the data has no rows that both models can score")
        facts["against"] = {"model_id": other.card.model_id, **comparison.summary()}
    return write_evaluation(out, predictions, card.decision, facts)


def evaluate_recipe(
    data: Sequence[str], out: str, options: TrainOptions, runner: Runner, telephone: bool = False
) -> dict[str, Any]:
    recipe = options.resolve()
    shards = list_example_shards(data)
    check_writable(out)
    tested, trained = LINE if telephone else CLEAN, training_copies(recipe.augmented_copies)
    rows = gather(shards, recipe.features, list(dict.fromkeys([*trained, tested])), runner, options.relabel)
    rows = rows[rows.label != NO_VOICE]
    tasks = []
    # Text-only rows belong to no speaker, so they train every fold.
    for name, in_fold in folds(rows[rows.heard]):
        test = rows.index.isin(in_fold.index[in_fold])
        lesson = plan_lesson(rows[~test & rows.variant.isin(trained)], recipe, options.seed)
        tasks.append(
            partial(_run_fold, recipe, lesson, rows[test & (rows.variant == tested)].assign(fold=name))
        )
    runner.tell(f"Cross-validating {len(tasks)} folds")
    facts = {
        "recipe": recipe.name,
        "features": recipe.features.model_dump(),
        "epochs": recipe.classifier.epochs,
        "augmented_copies": recipe.augmented_copies,
        "telephone": telephone,
    }
    return write_evaluation(out, pd.concat(runner.map(tasks), ignore_index=True), recipe.decision, facts)


def _run_fold(recipe: Recipe, lesson: Lesson, test: pd.DataFrame, team: Team) -> pd.DataFrame:
    return predict(fit(recipe, lesson, team), test)
