import numpy as np
import pandas as pd
import pytest

from ray_ser.errors import UsageError
from ray_ser.training.accuracy import measure_accuracy
from ray_ser.training.splits import folds, hold_out
from ray_ser.training.texts import forget_scripts


def table(speakers, labels=("angry", "sad"), **columns):
    rows = pd.DataFrame(
        [{"speaker": f"s{s}", "label": label} for s in range(speakers) for label in labels * 3]
    )
    rows = rows.assign(name=rows.index.astype(str), group=rows.speaker, corpus="one", split=None, fold=None)
    return rows.assign(**columns)


@pytest.mark.parametrize("speakers", [2, 9, 40])
def test_no_speaker_is_on_both_sides(speakers):
    training, validation = hold_out(table(speakers))
    assert set(training.speaker).isdisjoint(validation.speaker)
    assert validation.speaker.nunique() == max(1, round(speakers / 10))


def test_the_only_speaker_of_a_label_stays_in_training():
    rows = table(3)
    rows.loc[0, "label"] = "rare"
    assert all("rare" in set(hold_out(rows, seed)[0].label) for seed in range(10))


def test_one_speaker_is_split_by_clip():
    training, validation = hold_out(table(1))
    assert (len(training), len(validation)) == (5, 1)


def test_a_given_split_is_obeyed():
    training, validation = hold_out(table(1, split=["train", "train", "train", "validation", "test", "test"]))
    assert (list(training.name), list(validation.name)) == (["0", "1", "2"], ["3"])


@pytest.mark.parametrize(("speakers", "count"), [(4, 4), (30, 5)])
def test_folds_by_speaker_test_each_row_once(speakers, count):
    rows = table(speakers)
    tested = [mask for _, mask in folds(rows)]
    assert len(tested) == count and (sum(tested) == 1).all()
    assert all(set(rows.speaker[mask]).isdisjoint(rows.speaker[~mask]) for mask in tested)


def test_folds_that_would_leak_a_speaker_are_refused():
    with pytest.raises(UsageError, match="s0 is in more than one fold"):
        list(folds(table(1, fold=list("aaabbb"))))
    with pytest.raises(UsageError, match="`fold` or a `speaker`"):
        list(folds(table(2, speaker=None)))


def test_a_scripted_corpus_loses_its_texts_and_a_real_one_keeps_them():
    acted = table(1, corpus="acted", text=["it is eleven o'clock"] * 5 + ["it's a leather clock"])
    real = table(1, corpus="real", text=["yes", "yes", *(f"my own words {n}" for n in range(4))])
    rows = forget_scripts(pd.concat([acted, real], ignore_index=True).assign(heard=True, has_text=True))
    assert list(rows.has_text) == [False] * 6 + [True] * 6


def test_accuracy_on_a_case_worked_by_hand():
    predictions = pd.DataFrame(
        {"label": list("aaab"), "emotion": list("aacb"), "group": list("xxyy"), "confidence": 0.95}
    )
    result = measure_accuracy(predictions)
    found = [result[name] for name in ("ua", "wa", "macro_f1", "calibration_error")]
    assert np.allclose(found, [250 / 3, 75, 90, 20])
    assert result["confusion"] == {"labels": ["a", "b", "c"], "counts": [[2, 0, 1], [0, 1, 0]]}
    assert result["wa_interval"] == [50, 100]
