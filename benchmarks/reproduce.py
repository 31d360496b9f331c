"""Reproduces the two papers' tables, each on its paper's own split. docs/papers.md explains them.

python benchmarks/reproduce.py reconstruction iemocap:PATH --asr-model VOSK_FOLDER --out DIR
python benchmarks/reproduce.py cnn-blstm-iemocap iemocap:PATH --out DIR
python benchmarks/reproduce.py cnn-blstm-emodb emodb:PATH --out DIR
python benchmarks/reproduce.py two-stage asvp-esd:PATH --out DIR
"""

import argparse
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial
from unittest.mock import patch

import pandas as pd

from ray_ser.datasets.corpora import EMODB_PAIRS
from ray_ser.datasets.labelled import list_example_shards
from ray_ser.errors import RaySerError, UsageError
from ray_ser.models.papers.paper_recipes import SOUNDS
from ray_ser.models.recipe import Recipe
from ray_ser.storage.filesystem import join, write_bytes
from ray_ser.training.accuracy import measure_accuracy
from ray_ser.training.evaluation_files import write_evaluation
from ray_ser.training.feature_plan import CLEAN, default_cache, training_copies
from ray_ser.training.fit import fit, plan_lesson, usable_rows
from ray_ser.training.fit_classifier import Lesson
from ray_ser.training.gather import gather
from ray_ser.training.options import TrainOptions
from ray_ser.training.predictions import predict
from ray_ser.training.runner import Runner
from ray_ser.training.splits import folds
from ray_ser.training.team import Team

CUT_SHARE = 0.1
PAIRS = {f"emodb-{speaker}": "+".join(pair) for pair in EMODB_PAIRS for speaker in pair}


@dataclass(frozen=True)
class Protocol:
    folds: Sequence[str] | None = None
    """None for all."""
    cut: str | None = None
    select_on_test: bool = False
    seed: int = 0


@dataclass(frozen=True)
class Study:
    published: dict[str, str]
    """The recipes that it runs, with the paper's figures."""
    folds: Sequence[str] | None = None
    six_sounds: bool = False


STUDIES = {
    "reconstruction": Study({"reconstruction": "UA 75.9, WA 76.1 (classifier); UA 77.8, WA 77.8 (bank)"}),
    "cnn-blstm-iemocap": Study({"cnn-blstm:mel": "UA 66.7"}, folds=["5"]),
    "cnn-blstm-emodb": Study({"cnn-blstm": "WA 83.71 on one pair"}),
    "two-stage": Study(
        {
            "vgg": "WA 65",
            "cnn-lstm": "WA 67.42",
            "cnn-blstm": "WA 69.68",
            "two-stage:cnn-lstm+cnn-lstm": "WA 71.11",
            "two-stage:cnn-lstm+vgg": "WA 72.04",
            "two-stage": "WA 74.39",
        },
        six_sounds=True,
    ),
}


def choose_recipe(name: str, args: argparse.Namespace) -> Recipe:
    """`default` runs as it is, for comparison: --epochs and --copies do not change it."""
    options = TrainOptions(name, args.asr, args.asr_model, args.language)
    if name != "default":
        options = replace(options, epochs=args.epochs, copies=args.copies)
    return options.resolve()


def six_sounds(rows: pd.DataFrame) -> pd.DataFrame:
    """What ASVP-ESD's six classes cover: no disgust, and no angry vocal sounds."""
    return rows[rows.label.isin(SOUNDS) | ((rows.label == "angry") & (rows.kind == "speech"))]


def cut(rows: pd.DataFrame, label: str | None, seed: int) -> pd.DataFrame:
    """Keeps a tenth of one label's clips, with their copies."""
    names = rows.name[rows.label == label].drop_duplicates().sort_values()
    kept = names.sample(max(1, round(CUT_SHARE * len(names))), random_state=seed) if len(names) else names
    return rows[(rows.label != label) | rows.name.isin(kept)]


def lessons(rows: pd.DataFrame, recipe: Recipe, protocol: Protocol) -> Iterator[tuple[Lesson, pd.DataFrame]]:
    rows = rows[rows.heard].assign(fold=rows.speaker.map(PAIRS).fillna(rows.fold))
    if protocol.cut and protocol.cut not in set(rows.label):
        raise UsageError(f"the data has no label {protocol.cut} to cut")
    in_folds = dict(folds(rows))
    for name in protocol.folds or in_folds:
        if name not in in_folds:
            raise UsageError(f"the data has no fold {name}; it has {', '.join(in_folds)}")
        others, test = rows[~in_folds[name]], rows[in_folds[name] & (rows.variant == CLEAN)]
        lesson = plan_lesson(others, recipe, protocol.seed)
        if protocol.select_on_test:
            validation = test[test.label.isin(others.label)]
            training = usable_rows(others, recipe)
            lesson = replace(lesson, training=training, validation=validation, by_accuracy=True, pools=False)
        training, validation = (
            cut(part, protocol.cut, protocol.seed) for part in (lesson.training, lesson.validation)
        )
        yield replace(lesson, training=training, validation=validation), test.assign(fold=name)


def run_fold(recipe: Recipe, lesson: Lesson, test: pd.DataFrame, team: Team) -> pd.DataFrame:
    with patch.object(team, "finish_epoch") as finished:
        model = fit(recipe, lesson, team)
    predictions = predict(model, test)
    if lesson.by_accuracy and not recipe.bank:
        # What choosing on the test fold adds is the gap to this epoch, which nothing chose.
        model.network.load_state_dict(finished.call_args.args[1]["judged"])
        predictions = pd.concat([predictions, predict(model, test).assign(decision="last epoch")])
    right = 100 * (predictions.emotion == predictions.label).groupby(predictions.decision).mean()
    print(f"{recipe.name}, fold {test.fold.iloc[0]}: WA {right.round(1).to_dict()}", flush=True)
    return predictions


def details(predictions: pd.DataFrame, two_stages: bool) -> Iterator[tuple[str, pd.DataFrame]]:
    """The first paper's table III and figure 3; the second paper's tables 5 to 8."""
    if two_stages and "predicted_kind" in predictions:
        spoken = predictions.predicted_kind == "speech"
        sound = predictions.label.map(SOUNDS).where(predictions.kind == "vocal", "speech")
        heard = predictions.emotion.map(SOUNDS).where(~spoken, "speech")
        yield f"stage one, {100 * (sound == heard).mean():.1f}% right", pd.crosstab(sound, heard)
        yield "stage two", pd.crosstab(predictions.label[spoken], predictions.emotion[spoken])
    accuracy = measure_accuracy(predictions)
    precision = 100 * (predictions.emotion == predictions.label).groupby(predictions.emotion).mean()
    yield "by emotion", pd.DataFrame({"P": precision, "R": accuracy["recall"], "F": accuracy["f1"]})
    yield "confusion", pd.crosstab(predictions.label, predictions.emotion)


def reproduce(args: argparse.Namespace, runner: Runner) -> str:
    study, shards = STUDIES[args.study], list_example_shards(args.data)
    protocol = Protocol(args.folds or study.folds, args.cut, args.select_on_test, args.seed)
    summary, sections = [], []
    for name in args.recipe or study.published:
        recipe = choose_recipe(name, args)
        rows = gather(shards, recipe.features, training_copies(recipe.augmented_copies), runner)
        rows = six_sounds(rows) if study.six_sounds else rows
        tasks: list[Callable[[Team], pd.DataFrame]] = [
            partial(run_fold, recipe, lesson, test) for lesson, test in lessons(rows, recipe, protocol)
        ]
        predictions = pd.concat(runner.map(tasks), ignore_index=True)
        facts = {"recipe": name, "schedule": recipe.classifier.model_dump(), "arguments": vars(args)}
        metrics = write_evaluation(
            join(args.out, name.replace(":", "-")), predictions, recipe.decision, facts
        )
        for decision, own in predictions.groupby("decision", sort=False):
            accuracy = metrics["decisions"][decision]
            summary.append(
                {
                    "recipe": name,
                    "decision": decision,
                    "clips": len(own),
                    "UA": accuracy["ua"],
                    "WA": accuracy["wa"],
                    "mean WA of folds": 100 * (own.emotion == own.label).groupby(own.fold).mean().mean(),
                    "paper": study.published.get(name, ""),
                }
            )
            for title, table in details(own, name.startswith("two-stage")):
                sections.append(f"{name}, {decision}: {title}\n{table.round(1).to_string()}")
    tables = "\n\n".join([pd.DataFrame(summary).round(1).to_string(index=False), *sections])
    write_bytes(join(args.out, "tables.txt"), f"{tables}\n".encode())
    return tables


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    add = parser.add_argument
    add("study", choices=STUDIES)
    add("data", nargs="+")
    add("--out", required=True)
    add("--recipe", action="append", help="run this instead of the paper's recipes; may be repeated")
    add("--folds", nargs="+", help="test only these folds")
    add("--cut", metavar="LABEL", help="train on a tenth of this label's clips")
    add("--select-on-test", action="store_true", help="choose checkpoints on the test fold, as the papers do")
    add("--epochs", type=int)
    add("--copies", type=int, help="augmented copies of each clip, which neither paper has")
    add("--asr", choices=("whisper", "vosk", "none"))
    add("--asr-model")
    add("--language")
    add("--seed", type=int, default=0)
    add("--cache")
    add("--workers", type=int, help="run on Ray, with the folds side by side")
    args = parser.parse_args(arguments)
    cache = args.cache or default_cache(args.out)
    if args.workers:
        from ray_ser.distributed.training import RayRunner
    try:
        with (
            RayRunner(cache, print, args.workers)
            if args.workers
            else nullcontext(Runner(cache, print)) as runner
        ):
            print(reproduce(args, runner))
    except RaySerError as error:
        parser.exit(error.exit_status, f"{error}\n")


if __name__ == "__main__":
    main()
