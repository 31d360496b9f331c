"""Logistic regression on statistics of a paper's features: what a recipe has to beat, and what it must see.

python benchmarks/linear.py emodb:PATH
"""

import argparse
from collections.abc import Iterator

import numpy as np
import pandas as pd
from intervals import accuracy
from reproduce import Protocol, lessons
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from ray_ser.datasets.labelled import list_example_shards
from ray_ser.models.recipe import Recipe
from ray_ser.training.feature_plan import CLEAN, default_cache
from ray_ser.training.feature_set import chunks
from ray_ser.training.gather import gather
from ray_ser.training.options import TrainOptions
from ray_ser.training.runner import Runner

SEEDS = 3
STATISTICS = {
    "means": lambda x: [x.mean(0)],
    "means, deviations and deviations of differences": lambda x: [
        x.mean(0),
        x.std(0),
        np.diff(x, axis=0).std(0),
    ],
    "maxima, minima and largest differences": lambda x: [x.max(0), x.min(0), abs(np.diff(x, axis=0)).max(0)],
}


def cross_validate(rows: pd.DataFrame, table: pd.DataFrame, recipe: Recipe) -> Iterator[pd.DataFrame]:
    """On the speakers that the recipe trains on. A seed only picks those that it holds out, if any."""
    for seed in range(SEEDS):
        for lesson, test in lessons(rows, recipe, Protocol(seed=seed)):
            model = make_pipeline(StandardScaler(), LogisticRegression(alpha=10, max_iter=500))
            taught = lesson.pooled.training
            model.fit(table.loc[taught.index], taught.label)
            yield test.assign(seed=seed, emotion=model.predict(table.loc[test.index]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", nargs="+")
    parser.add_argument("--cache", default=default_cache("."))
    args = parser.parse_args()
    for name in ("reconstruction", "cnn-blstm"):
        recipe = TrainOptions(name, "none").resolve()
        rows = gather(list_example_shards(args.data), recipe.features, [CLEAN], Runner(args.cache))
        for title, statistics in STATISTICS.items():
            vectors = {
                row: np.concatenate(statistics(features.acoustic.astype(np.float32)))
                for chunk in chunks(rows)
                for row, features in zip(chunk.rows.index, chunk.features, strict=True)
            }
            found = pd.concat(cross_validate(rows, pd.DataFrame(vectors).T, recipe), ignore_index=True)
            print(f"The features of {name}, {title}: WA {accuracy(found)}", flush=True)


if __name__ == "__main__":
    main()
