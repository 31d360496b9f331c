"""What `train --from` and `add-emotion` gain, on speakers that neither step has heard."""

import argparse
import copy
from functools import partial
from pathlib import Path

import pandas as pd
from calls import CORPORA
from reproduce import quickened

from ray_ser.datasets.labelled import list_example_shards
from ray_ser.models.model import EmotionModel
from ray_ser.models.recipe import Recipe
from ray_ser.training.accuracy import unweighted_accuracy
from ray_ser.training.add_emotion import teach
from ray_ser.training.evaluate import predict
from ray_ser.training.feature_plan import CLEAN, LINE, default_cache, training_copies
from ray_ser.training.fit import adapt, fit, plan_lesson
from ray_ser.training.gather import gather
from ray_ser.training.options import TrainOptions
from ray_ser.training.runner import Runner
from ray_ser.training.team import Team

DEFAULT = TrainOptions(asr="none").resolve()
RECONSTRUCTION = quickened(TrainOptions("reconstruction", "whisper", language="de", epochs=30).resolve())


def rows_of(corpus: Path, recipe: Recipe, runner: Runner, *more_copies: str) -> pd.DataFrame:
    copies = [*training_copies(recipe.augmented_copies), *more_copies]
    return gather(list_example_shards([str(corpus)]), recipe.features, copies, runner)


def decided(model: EmotionModel, rows: pd.DataFrame) -> pd.DataFrame:
    """By the model's own default decision."""
    predictions = predict(model, rows)
    return predictions[predictions.decision == model.card.decision]


def adapting(corpora: Path, runner: Runner) -> None:
    """RAVDESS plays a new site. The adapted models are thrown away."""
    rows = rows_of(corpora / "ravdess", DEFAULT, runner, LINE).query("label not in ('calm', 'surprise')")
    before, after = [], []
    for _, fold in rows.groupby("fold"):
        test, site = fold[fold.variant == LINE], rows.drop(fold.index).query("variant != @LINE")
        model = EmotionModel.load(None)
        before.append(decided(model, test))
        after.append(decided(adapt(model, plan_lesson(site, DEFAULT), Team()), test))
    scores = (f"{unweighted_accuracy(pd.concat(found)):.1f}" for found in (before, after))
    print(f"train --from on {site.name.nunique()} clips: UA over the telephone {' to '.join(scores)}")


def adding(recipe: Recipe, corpora: Path, runner: Runner) -> None:
    """Five folds of two EmoDB speakers. The first model never sees `bored`."""
    assert recipe.bank
    rows = rows_of(corpora / "emodb", recipe, runner)
    speakers, results = sorted(rows.speaker.unique()), {}
    for pair in zip(speakers[:5], speakers[5:], strict=True):
        tested = rows.speaker.isin(pair)
        known, test = rows[~tested], rows[tested & (rows.variant == CLEAN)]
        model = fit(recipe, plan_lesson(known[known.label != "bored"], recipe), Team())
        results.setdefault("before", []).append(decided(model, test))
        for name, data, latent_copies in (
            ("bored clips alone", known[known.label == "bored"], 0),
            ("with 3 latent copies", known[known.label == "bored"], 3),
            ("beside the other labels", known, 0),
        ):
            taught = copy.deepcopy(model)
            teach(taught, "bored", data, recipe.bank, latent_copies)
            results.setdefault(name, []).append(decided(taught, test))
    for name, folds in results.items():
        found = pd.concat(folds, ignore_index=True)
        old, new = (
            unweighted_accuracy(found[rows]) for rows in (found.label != "bored", found.label == "bored")
        )
        print(f"add-emotion on {recipe.name}, {name}: old labels' UA {old:.1f}, bored recall {new:.1f}")


def main() -> None:
    parts = {"adapting": adapting, **{one.name: partial(adding, one) for one in (DEFAULT, RECONSTRUCTION)}}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpora", type=Path, default=CORPORA)
    parser.add_argument("--cache", default=default_cache("."))
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    arguments = parser.parse_args()
    for name in arguments.parts:
        parts[name](arguments.corpora, Runner(arguments.cache))


if __name__ == "__main__":
    main()
