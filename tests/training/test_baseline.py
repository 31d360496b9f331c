"""The baseline, fitted on made-up scores: each label stands 4 above the rest, with noise."""

import pandas as pd
import pytest
import torch

from ray_ser.models.baseline import Turn
from ray_ser.training.fit_baseline import fit_baseline

LABELS = ("angry", "happy", "neutral", "sad")
ANGRY, HAPPY, NEUTRAL, SAD = range(4)


def clips(speakers):
    rows = pd.DataFrame(
        {"speaker": str(speaker), "label": label, "variant": "clean", "kind": "speech", "heard": True}
        for speaker in range(speakers)
        for label in LABELS * 8
    )
    torch.manual_seed(0)
    truths = torch.arange(len(rows)) % len(LABELS)
    return rows, (4 * torch.eye(4)[truths] + torch.randn(len(rows), 4)).log_softmax(1)


@pytest.fixture(scope="module")
def baseline():
    return fit_baseline(*clips(6), LABELS).requires_grad_(False)


def heard(moods, bright=0.0):
    """A bright voice makes every turn sound happier."""
    return (4 * torch.eye(4)[moods] + bright * torch.eye(4)[HAPPY]).log_softmax(1)


def test_a_bright_voice_is_not_taken_for_a_happy_caller(baseline):
    moods = [NEUTRAL, NEUTRAL, HAPPY, NEUTRAL, NEUTRAL, HAPPY]
    alone = heard(moods, bright=4.5)
    assert alone.argmax(1).tolist() == [HAPPY] * 6
    assert baseline.in_call(alone, [Turn(0, 2)] * 6).argmax(1).tolist() == moods


@pytest.mark.parametrize("turns", [2, 6, 2000])
def test_a_caller_who_is_angry_throughout_stays_angry(baseline, turns):
    assert (baseline.in_call(heard([ANGRY] * turns), [Turn(0, 2)] * turns).argmax(1) == ANGRY).all()


def test_lone_turns_and_vocal_sounds_keep_their_own_verdicts(baseline):
    alone = heard([SAD, HAPPY, ANGRY, NEUTRAL, NEUTRAL], bright=1)
    turns = [Turn(0, 3), Turn(1, 0.2), Turn(None, 1), Turn(2, 2), Turn(2, 2)]
    judged = baseline.in_call(alone, turns)
    assert judged[:3] == pytest.approx(alone[:3], abs=1e-5)
    assert judged[3:] == pytest.approx(baseline.in_call(alone[3:], turns[3:]))
    assert judged.exp().sum(1) == pytest.approx(1, abs=1e-5)


def test_too_few_speakers_give_no_baseline():
    assert fit_baseline(*clips(2), LABELS) is None
