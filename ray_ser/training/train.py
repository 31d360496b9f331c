"""`ray-ser train`: from labelled data to a saved model."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from ray_ser.datasets.labelled import list_example_shards
from ray_ser.errors import UsageError
from ray_ser.models.card import ModelCard
from ray_ser.models.model import EmotionModel, starter_words
from ray_ser.models.recipe import Recipe
from ray_ser.models.store import check_writable, describe_model, locate
from ray_ser.records import NO_VOICE
from ray_ser.storage.filesystem import absolute
from ray_ser.training.adapt import Site, moved, taught_network, taught_words
from ray_ser.training.feature_plan import training_copies
from ray_ser.training.fit import count_examples, fit, plan_lesson, usable_rows
from ray_ser.training.gather import emotions_in, gather, non_voice_shards
from ray_ser.training.options import TrainOptions
from ray_ser.training.rehearsal import not_relabelled, rehearsed_rows
from ray_ser.training.runner import Runner
from ray_ser.training.team import Team
from ray_ser.training.trial import UNMOVED, try_out


def train(
    data: Sequence[str], out: str, options: TrainOptions, runner: Runner, start_from: str | None = None
) -> ModelCard:
    # Workers run in another folder.
    out, start_from = absolute(out), start_from and absolute(locate(start_from))
    card = describe_model(start_from) if start_from else None
    recipe = options.resolve(card, texts=True)
    shards = list_example_shards(data)
    emotions = emotions_in(shards, options.relabel)
    if card and (unknown := emotions - set(card.trained_labels)):
        raise UsageError(
            f"the model's classifier has no label {', '.join(sorted(unknown))}; "
            f"it has {', '.join(card.trained_labels)}, and `ray-ser add-emotion` adds another"
        )
    if len(emotions) < 2:
        raise UsageError(
            f"training needs at least two emotions; the data has {', '.join(emotions) or 'none'}"
        )
    check_writable(out)
    synthetic = () if card else non_voice_shards(shards, recipe)
    rows = gather(
        [*shards, *synthetic],
        recipe.features,
        training_copies(recipe.augmented_copies),
        runner,
        options.relabel,
    )
    if start_from:
        adapt(start_from, rows, recipe, out, runner, options.seed)
    else:
        _train_anew(rows, recipe, out, runner, options.seed)
    return describe_model(out)


def _train_anew(rows: pd.DataFrame, recipe: Recipe, out: str, runner: Runner, seed: int) -> None:
    lesson = plan_lesson(rows, recipe, seed)
    held = f"{len(lesson.validation):,} are held out to validate{', and then join them' * lesson.pools}"
    runner.tell(f"Training on {len(lesson.training):,} rows; {held}")

    def task(team: Team) -> None:
        model = fit(recipe, lesson, team)
        if team.rank == 0:
            model.words = starter_words() if recipe.for_calls else None
            model.save(out)

    runner.train(task)


def adapt(location: str, rows: pd.DataFrame, recipe: Recipe, out: str, runner: Runner, seed: int = 0) -> None:
    """A trial on held-out callers decides how much is kept, and then every row teaches."""
    start = EmotionModel.load(location)
    rows = usable_rows(rows[rows.split != "test"], recipe)
    if rows.name[rows.label != NO_VOICE].nunique() < 2 or (rows.split == "validation").all():
        raise UsageError("there are too few labelled rows to learn from some and to test on others")
    site = Site(rows, not_relabelled(start, rehearsed_rows(start, runner.cache), rows), recipe, seed)
    runner.tell(f"Trying {count_examples(rows)} out")
    trial = try_out(location, site, runner)
    runner.tell(trial.report(start.card.trained_labels))
    move, site = trial.move, replace(site, rows=rows[rows.split != "validation"])
    verb = "unchanged by" if move == UNMOVED else "adapted on"
    step = f"{verb} {count_examples(site.rows)}; {trial.outcome}"

    def task(team: Team) -> None:
        model = EmotionModel.load(location)
        network = taught_network(model, site, team) if move.voice else model
        if team.rank == 0:
            model = moved(model, network, taught_words(model, site) if move.words else None, move)
            model.card = model.card.after(step)
            model.save(out)

    runner.train(task)
