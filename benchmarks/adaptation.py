"""What `train --from` and `add-emotion` gain, on speakers that neither step has heard."""

import argparse
import copy
from pathlib import Path

import pandas as pd
from calls import CORPORA

from ray_ser.models.model import EmotionModel
from ray_ser.storage.labelled import list_example_shards
from ray_ser.training.accuracy import unweighted_accuracy
from ray_ser.training.add_emotion import teach
from ray_ser.training.evaluate import predict
from ray_ser.training.feature_plan import CLEAN, LINE, default_cache, training_copies
from ray_ser.training.fit import adapt, fit, plan_lesson
from ray_ser.training.gather import gather
from ray_ser.training.options import TrainOptions
from ray_ser.training.runner import Runner
from ray_ser.training.team import Team

RECIPE = TrainOptions(asr="none").resolve()
COPIES = training_copies(RECIPE.augmented_copies)


def rows_of(corpus: Path, copies: list[str]) -> pd.DataFrame:
    return gather(list_example_shards([str(corpus)]), RECIPE.features, copies, Runner(default_cache(".")))


def fused(model: EmotionModel, rows: pd.DataFrame) -> pd.DataFrame:
    return predict(model, rows).query("decision == 'fused'")


def adapting(corpora: Path) -> None:
    """RAVDESS plays a new site. The adapted models are thrown away."""
    rows = rows_of(corpora / "ravdess", [*COPIES, LINE]).query("label not in ('calm', 'surprise')")
    before, after = [], []
    for _, fold in rows.groupby("fold"):
        test, site = fold[fold.variant == LINE], rows.drop(fold.index).query("variant != @LINE")
        model = EmotionModel.load(None)
        before.append(fused(model, test))
        after.append(fused(adapt(model, plan_lesson(site, RECIPE), Team()), test))
    scores = (f"{unweighted_accuracy(pd.concat(found)):.1f}" for found in (before, after))
    print(f"train --from on {site.name.nunique()} clips: UA over the telephone {' to '.join(scores)}")


def adding(corpora: Path) -> None:
    """Five folds of two EmoDB speakers. The first model never sees `bored`."""
    assert RECIPE.bank
    rows = rows_of(corpora / "emodb", COPIES)
    speakers, results = sorted(rows.speaker.unique()), {}
    for pair in zip(speakers[:5], speakers[5:], strict=True):
        tested = rows.speaker.isin(pair)
        known, test = rows[~tested], rows[tested & (rows.variant == CLEAN)]
        model = fit(RECIPE, plan_lesson(known[known.label != "bored"], RECIPE), Team())
        results.setdefault("before", []).append(fused(model, test))
        for name, data, latent_copies in (
            ("bored clips alone", known[known.label == "bored"], 0),
            ("with 3 latent copies", known[known.label == "bored"], 3),
            ("beside the other labels", known, 0),
        ):
            taught = copy.deepcopy(model)
            teach(taught, "bored", data, RECIPE.bank, latent_copies)
            results.setdefault(name, []).append(fused(taught, test))
    for name, folds in results.items():
        found = pd.concat(folds, ignore_index=True)
        old, new = (
            unweighted_accuracy(found[rows]) for rows in (found.label != "bored", found.label == "bored")
        )
        print(f"add-emotion, {name}: old labels' UA {old:.1f}, bored recall {new:.1f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpora", type=Path, default=CORPORA)
    for part in (adapting, adding):
        part(parser.parse_args().corpora)
