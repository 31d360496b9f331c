"""`ray-ser evaluate`: tests a model, or cross-validates a recipe on speakers that it never trained on."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import pandas as pd

from ray_ser.config import Decision
from ray_ser.datasets.labelled import list_example_shards
from ray_ser.errors import UsageError
from ray_ser.models.model import EmotionModel
from ray_ser.models.network import KINDS
from ray_ser.models.recipe import Recipe
from ray_ser.models.store import check_writable, describe_model
from ray_ser.records import NO_VOICE
from ray_ser.training.evaluation_files import write_evaluation
from ray_ser.training.feature_plan import CLEAN, LINE, training_copies
from ray_ser.training.fit import fit, plan_lesson
from ray_ser.training.fit_classifier import Lesson
from ray_ser.training.gather import emotions_in, gather
from ray_ser.training.options import TrainOptions
from ray_ser.training.passes import run_over
from ray_ser.training.runner import Runner
from ray_ser.training.splits import folds
from ray_ser.training.team import Team


def evaluate_model(
    data: Sequence[str], out: str, model: str, options: TrainOptions, runner: Runner, telephone: bool = False
) -> dict[str, Any]:
    card = describe_model(model)
    settings = options.resolve(card).features
    shards = list_example_shards(data)
    if not emotions_in(shards, options.relabel) & set(card.labels):
        raise UsageError(f"the data has none of the model's labels: {', '.join(card.labels)}")
    check_writable(out)
    rows = gather(shards, settings, [LINE if telephone else CLEAN], runner, options.relabel)
    if (rows.split == "test").any():
        rows = rows[(rows.split == "test") | rows.split.isna()]
    known = rows.label.isin(card.labels)
    if not known.any():
        raise UsageError("the data has no rows that this model can score")
    facts = {
        "model_id": card.model_id,
        "telephone": telephone,
        "left_out": rows.label[~known].value_counts().to_dict(),
    }
    return write_evaluation(out, predict(EmotionModel.load(model), rows[known]), card.decision, facts)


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


def predict(model: EmotionModel, rows: pd.DataFrame) -> pd.DataFrame:
    """One row for each example and decision, with all emotions equally likely."""
    rows, outputs = run_over(model, rows)
    described = rows[["name", "speaker", "group", "fold", "kind", "label"]].reset_index(drop=True)
    if outputs.kind_logits is not None:
        described["predicted_kind"] = [KINDS[kind] for kind in outputs.kind_logits.argmax(1).tolist()]
    decisions: tuple[Decision, ...] = ("classifier", "bank", "fused") if model.bank else ("classifier",)
    tables = []
    for decision in decisions:
        probabilities = pd.DataFrame(
            model.log_probabilities(outputs, decision).exp().cpu().numpy(), columns=list(model.card.labels)
        )
        verdicts = described.assign(
            decision=decision, emotion=probabilities.idxmax(axis=1), confidence=probabilities.max(axis=1)
        )
        tables.append(verdicts.join(probabilities.add_prefix("prob_")))
    return pd.concat(tables, ignore_index=True)
