"""What `train --from` and `add-emotion` gain, on speakers that neither step has heard."""

import argparse
import copy
import tempfile
from functools import partial
from pathlib import Path

import pandas as pd
from calls import CORPORA

from ray_ser.datasets.labelled import list_example_shards
from ray_ser.models.model import EmotionModel
from ray_ser.models.recipe import Recipe
from ray_ser.training.accuracy import measure_accuracy, unweighted_accuracy
from ray_ser.training.add_emotion import teach
from ray_ser.training.feature_plan import CLEAN, LINE, default_cache, training_copies
from ray_ser.training.fit import fit, plan_lesson
from ray_ser.training.gather import gather
from ray_ser.training.options import TrainOptions
from ray_ser.training.predictions import decide
from ray_ser.training.runner import Runner
from ray_ser.training.team import Team
from ray_ser.training.train import adapt

FEW = 67
DEFAULT = TrainOptions(asr="none").resolve()


def rows_of(corpus: Path, recipe: Recipe, runner: Runner) -> pd.DataFrame:
    copies = training_copies(recipe.augmented_copies)
    return gather(list_example_shards([str(corpus)]), recipe.features, copies, runner)


def labelled(site: pd.DataFrame, starter: EmotionModel) -> dict[str, pd.DataFrame]:
    """What a site might bring: all its clips, or a few that are chosen or labelled in various ways."""
    guesses = decide(starter, site[site.variant == LINE]).sample(frac=1, random_state=0)
    few = guesses.head(FEW)
    wrong = dict(zip(few.name, few.label.sample(frac=1, random_state=0), strict=True))
    chosen = {
        "at random": few,
        "the least certain": guesses.nsmallest(FEW, "confidence"),
        "none of them angry": guesses[guesses.label != "angry"].head(FEW),
    }
    return {
        "all": site,
        **{f"{FEW}, {how}": site[site.name.isin(clips.name)] for how, clips in chosen.items()},
        f"{FEW}, labels shuffled": site.assign(label=site.name.map(wrong)).dropna(subset="label"),
    }


def adapting(corpora: Path, runner: Runner) -> None:
    """RAVDESS plays a new site, and each fold of its actors tests what the others taught."""
    rows = rows_of(corpora / "ravdess", DEFAULT, runner).query("label not in ('calm', 'surprise')")
    starter, results = EmotionModel.load(None), {}
    with tempfile.TemporaryDirectory() as out:
        for _, fold in rows.groupby("fold"):
            test = fold[fold.variant == LINE]
            results.setdefault("none", []).append(decide(starter, test))
            for name, site in labelled(rows.drop(fold.index), starter).items():
                adapt("starter", site, DEFAULT, out, runner)
                results.setdefault(name, []).append(decide(EmotionModel.load(out), test))
    for name, folds in results.items():
        found = measure_accuracy(pd.concat(folds, ignore_index=True))
        recall = {label: round(percent) for label, percent in found["recall"].items()}
        print(f"train --from on {name}: UA over the telephone {found['ua']:.1f}, recall {recall}")


def adding(recipe: Recipe, corpora: Path, runner: Runner) -> None:
    """Five folds of two EmoDB speakers. The first model never sees `bored`."""
    assert recipe.bank
    rows = rows_of(corpora / "emodb", recipe, runner)
    speakers, results = sorted(rows.speaker.unique()), {}
    for pair in zip(speakers[:5], speakers[5:], strict=True):
        tested = rows.speaker.isin(pair)
        known, test = rows[~tested], rows[tested & (rows.variant == CLEAN)]
        model = fit(recipe, plan_lesson(known[known.label != "bored"], recipe), Team())
        results.setdefault("before", []).append(decide(model, test))
        for name, data, latent_copies in (
            ("bored clips alone", known[known.label == "bored"], 0),
            ("with 3 latent copies", known[known.label == "bored"], 3),
            ("beside the other labels", known, 0),
        ):
            taught = copy.deepcopy(model)
            teach(taught, "bored", data, recipe.bank, latent_copies)
            results.setdefault(name, []).append(decide(taught, test))
    for name, folds in results.items():
        found = pd.concat(folds, ignore_index=True)
        old, new = (
            unweighted_accuracy(found[rows]) for rows in (found.label != "bored", found.label == "bored")
        )
        print(f"add-emotion on {recipe.name}, {name}: old labels' UA {old:.1f}, bored recall {new:.1f}")


def main() -> None:
    parts = {"adapting": adapting, "default": partial(adding, DEFAULT)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpora", type=Path, default=CORPORA)
    parser.add_argument("--cache", default=default_cache("."))
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    arguments = parser.parse_args()
    for name in arguments.parts:
        parts[name](arguments.corpora, Runner(arguments.cache))


if __name__ == "__main__":
    main()
