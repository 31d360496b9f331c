"""Two models' answers on the same clips, label by label."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

SURE_ERRORS = 2
"""A difference of this many standard errors is unlikely to be chance."""


@dataclass(frozen=True)
class Comparison:
    clips: pd.DataFrame
    """`label`, and whether each model was right: `before` and `after`."""

    @staticmethod
    def of(before: pd.DataFrame, after: pd.DataFrame) -> Comparison:
        """From predictions with one row for each clip. A clip that either lacks is left out."""
        both = before.merge(after, on=["name", "label"], suffixes=("_before", "_after"))
        right = {side: both[f"emotion_{side}"] == both.label for side in ("before", "after")}
        return Comparison(pd.DataFrame({"label": both.label, **right}))

    @property
    def recall(self) -> pd.DataFrame:
        """For each label: `clips`, and the percent that is found `before` and `after`."""
        labels = self.clips.groupby("label")
        return (100 * labels.mean()).assign(clips=labels.size())

    @property
    def gain(self) -> float:
        """In points of UA."""
        return round(float((self.recall.after - self.recall.before).mean()), 9)

    @property
    def standard_error(self) -> float:
        """Of the gain, if each clip that only one model gets right were a coin's toss."""
        tosses = (self.clips.before != self.clips.after).groupby(self.clips.label).sum()
        return 100 * float(np.sqrt((tosses / self.recall.clips**2).sum())) / len(tosses)

    @property
    def is_sure(self) -> bool:
        return abs(self.gain) > SURE_ERRORS * self.standard_error

    def summary(self) -> dict[str, Any]:
        recall = self.recall
        return {
            "clips": recall.clips.to_dict(),
            "its_recall": recall.before.to_dict(),
            "recall": recall.after.to_dict(),
            "gain": self.gain,
            "standard_error": self.standard_error,
            "sure": self.is_sure,
        }


def recall_table(clips: Mapping[Any, int], recalls: Sequence[tuple[str, Mapping[Any, float]]]) -> str:
    """A row for each label and one for their mean, and a column for each named set of recalls."""
    table = pd.concat({number: pd.Series(recall) for number, (_, recall) in enumerate(recalls)}, axis=1)
    table.loc["UA"] = table.mean()
    table.insert(0, "rows", pd.Series({**clips, "UA": sum(clips.values())}))
    table.columns = pd.Index(["rows", *(name for name, _ in recalls)], name="Recall, %")
    return table.round(1).to_string()
