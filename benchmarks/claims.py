"""The papers' comparisons over several seeds, with intervals. Each run is kept in --out as it ends.

python benchmarks/claims.py bank|imbalance|adding emodb:PATH --out DIR --epochs 40
python benchmarks/claims.py stages SPEECH SOUNDS --out DIR --epochs 12 [--clips N] [--folds NAME...]
"""

import argparse
import copy
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd
from intervals import accuracy, recall
from reproduce import Protocol, cut, lessons, six_sounds

from ray_ser.datasets.labelled import list_example_shards
from ray_ser.inputs.recording import digest
from ray_ser.models.recipe import Recipe
from ray_ser.training.add_emotion import teach
from ray_ser.training.feature_plan import CLEAN, default_cache
from ray_ser.training.fit import fit
from ray_ser.training.fit_classifier import Lesson
from ray_ser.training.gather import gather
from ray_ser.training.options import TrainOptions
from ray_ser.training.predictions import predict
from ray_ser.training.runner import Runner
from ray_ser.training.team import Team

RARE, NEW = "sad", "bored"
Run = Callable[[Recipe, Lesson, pd.DataFrame], Iterator[pd.DataFrame]]


def plain(recipe: Recipe, lesson: Lesson, test: pd.DataFrame) -> Iterator[pd.DataFrame]:
    model = fit(recipe, lesson, Team())
    yield predict(model, test)
    rare = cut(lesson.training[lesson.training.label == RARE], RARE, lesson.seed)
    # A lesson that is cut already has too few left to cut again.
    if recipe.bank and len(rare) > 1:
        teach(model, RARE, rare, recipe.bank)
        yield predict(model, test, "bank").assign(decision="one reconstructor cut")


def added(recipe: Recipe, lesson: Lesson, test: pd.DataFrame) -> Iterator[pd.DataFrame]:
    known = pd.concat([lesson.training, lesson.validation])
    training, validation = (rows[rows.label != NEW] for rows in (lesson.training, lesson.validation))
    model = fit(recipe, replace(lesson, training=training, validation=validation), Team())
    yield predict(model, test)
    for name, rows in (("its clips alone", known[known.label == NEW]), ("beside the others", known)):
        taught = copy.deepcopy(model)
        teach(taught, NEW, rows, recipe.bank)
        yield predict(taught, test, "fused").assign(decision=name)


@dataclass(frozen=True)
class Trials:
    args: argparse.Namespace

    def of(self, name: str, run: Run = plain, rare: str | None = None) -> dict[str, pd.DataFrame]:
        """Each decision's predictions, over all seeds and folds."""
        args, results = self.args, []
        recipe = TrainOptions(name, "none", epochs=args.epochs).resolve()
        rows = gather(list_example_shards(args.data), recipe.features, [CLEAN], Runner(args.cache))
        rows = six_sounds(rows) if args.claim == "stages" else rows
        for seed in range(args.seeds):
            for lesson, test in lessons(rows, recipe, Protocol(args.folds, rare, seed=seed)):
                key = digest(args.data, args.clips, repr(recipe), run.__name__, rare, seed, test.fold.iloc[0])
                if not (path := args.out / f"{key}.parquet").exists():
                    if args.clips:
                        lesson = _shrunk(lesson, args.clips)
                    pd.concat(run(recipe, lesson, test)).assign(seed=seed).to_parquet(path)
                results.append(pd.read_parquet(path))
        return dict(iter(pd.concat(results, ignore_index=True).groupby("decision", sort=False)))


def _shrunk(lesson: Lesson, clips: int) -> Lesson:
    share = min(1, clips / len(lesson.training))
    training, validation = (
        rows.sample(frac=share, random_state=lesson.seed) for rows in (lesson.training, lesson.validation)
    )
    return replace(lesson, training=training, validation=validation)


def bank(trials: Trials) -> Iterator[str]:
    found = trials.of("reconstruction")
    for decision in ("classifier", "bank", "fused"):
        own = found[decision]
        gain = recall(own) - recall(found["classifier"])
        yield f"{decision}: WA {accuracy(own)}, UA {recall(own)}, over the classifier {gain}"


def imbalance(trials: Trials) -> Iterator[str]:
    whole, rare = trials.of("reconstruction"), trials.of("reconstruction", rare=RARE)
    pairs = {decision: (whole[decision], rare[decision]) for decision in ("classifier", "bank", "fused")}
    pairs["one reconstructor cut"] = whole["bank"], whole["one reconstructor cut"]
    losses = {name: recall(before) - recall(after) for name, (before, after) in pairs.items()}
    for name, (before, after) in pairs.items():
        recalls = f"{recall(before, [RARE])}, then {recall(after, [RARE])}"
        yield f"{name}: {RARE} recall {recalls}; UA lost {losses[name]}"
    yield f"The bank loses more than the classifier by {losses['bank'] - losses['classifier']}"


def adding(trials: Trials) -> Iterator[str]:
    found = trials.of("reconstruction", added)
    old = sorted(set(found["fused"].label) - {NEW})
    for name, own in found.items():
        lost = recall(found["fused"], old) - recall(own, old)
        yield f"{name}: {NEW} recall {recall(own, [NEW])}; old labels' UA {recall(own, old)}, lost {lost}"


def stages(trials: Trials) -> Iterator[str]:
    one, two = (trials.of(name)["classifier"] for name in ("cnn-blstm", "two-stage"))
    for kinds in (["speech", "vocal"], ["speech"], ["vocal"]):
        single, double = (accuracy(own[own.kind.isin(kinds)]) for own in (one, two))
        yield f"{' and '.join(kinds)}: WA of one stage {single}, of two {double}, gain {double - single}"
    yield f"UA of one stage {recall(one)}, of two {recall(two)}, gain {recall(two) - recall(one)}"
    yield f"Speech and sounds are told apart in {100 * (two.kind == two.predicted_kind).mean():.1f}%"


def main() -> None:
    claims = {claim.__name__: claim for claim in (bank, imbalance, adding, stages)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    add = parser.add_argument
    add("claim", choices=claims)
    add("data", nargs="+")
    add("--out", type=Path, required=True)
    add("--epochs", type=int)
    add("--seeds", type=int, default=3)
    add("--folds", nargs="+", help="test only these folds")
    add("--clips", type=int, help="train on a sample of this many clips, which each seed draws anew")
    add("--cache", default=default_cache("."))
    args = parser.parse_args()
    args.out.mkdir(parents=True, exist_ok=True)
    print(*claims[args.claim](Trials(args)), sep="\n")


if __name__ == "__main__":
    main()
