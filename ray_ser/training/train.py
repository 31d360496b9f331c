"""`ray-ser train`: from labelled data to a saved model."""

from collections.abc import Sequence

from ray_ser.datasets.labelled import list_example_shards
from ray_ser.errors import UsageError
from ray_ser.models.card import ModelCard
from ray_ser.models.model import EmotionModel
from ray_ser.models.store import check_writable, describe_model, locate
from ray_ser.storage.filesystem import absolute
from ray_ser.training.feature_plan import training_copies
from ray_ser.training.fit import adapt, fit, plan_lesson
from ray_ser.training.gather import emotions_in, gather, non_voice_shards
from ray_ser.training.options import TrainOptions
from ray_ser.training.runner import Runner
from ray_ser.training.team import Team


def train(
    data: Sequence[str], out: str, options: TrainOptions, runner: Runner, start_from: str | None = None
) -> ModelCard:
    # Workers run in another folder.
    out, start_from = absolute(out), start_from and absolute(locate(start_from))
    card = describe_model(start_from) if start_from else None
    recipe = options.resolve(card)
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
    lesson = plan_lesson(rows, recipe, options.seed)
    runner.tell(
        f"Training on {len(lesson.training):,} rows; {len(lesson.validation):,} are held out to validate"
    )

    def task(team: Team) -> None:
        model = adapt(EmotionModel.load(start_from), lesson, team) if card else fit(recipe, lesson, team)
        if team.rank == 0:
            model.save(out)

    runner.train(task)
    return describe_model(out)
