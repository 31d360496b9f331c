from itertools import product

import numpy as np
import pandas as pd
import pytest

from benchmarks.intervals import accuracy, recall


def answers(is_right):
    clips = product(range(3), range(10), ["sad", "happy", "happy", "happy"])
    return pd.DataFrame(
        {"seed": seed, "group": group, "label": label, "emotion": label * is_right(seed, group, label)}
        for seed, group, label in clips
    )


def test_ua_weighs_labels_alike_and_wa_clips():
    found = answers(lambda seed, group, label: label == "sad")
    assert [str(figure) for figure in (recall(found), recall(found, ["sad"]), accuracy(found))] == [
        f"{value} ({value} to {value})" for value in (50.0, 100.0, 25.0)
    ]


@pytest.mark.parametrize("is_right", [lambda seed, *_: seed > 0, lambda _, group, __: group > 4])
def test_speakers_and_seeds_widen_an_interval_but_not_a_paired_difference(is_right):
    found = answers(is_right)
    assert np.std(accuracy(found).draws) > 10
    assert not (accuracy(found) - accuracy(found.sample(frac=1, random_state=0))).draws.any()
