import numpy as np
import pytest

import ray_ser
from ray_ser.audio.arrays import from_array
from ray_ser.records import SAMPLE_RATE
from ray_ser.scoring import passages
from ray_ser.scoring.call import Call, Heard, Portion
from tests.voices import AGENT, CUSTOMER, paced, turns


@pytest.fixture(scope="module")
def scorer():
    return ray_ser.Scorer()


@pytest.fixture(scope="module")
def mix():
    """The example call in one channel, with no pause between turns."""
    pairs = zip(turns(AGENT), turns(CUSTOMER), strict=True)
    return from_array(np.concatenate([turn for pair in pairs for turn in pair]), SAMPLE_RATE)


def test_each_turn_of_a_mix_gets_its_own_role_words_and_emotion(scorer, mix):
    [result] = scorer.score_calls([Call(mix)])
    said = {
        role: " ".join(one.text for one in result.segments if one.role == role)
        for role in ("agent", "customer")
    }
    assert "help you" in said["agent"] and "furious" not in said["agent"]
    assert "furious" in said["customer"] and "help you" not in said["customer"]
    assert all((one.verdict is None) == (one.role == "agent") for one in result.segments)
    assert result.roles_from == "inferred" and {one.speaker for one in result.segments} == {0, 1}
    customer_s = sum(map(len, turns(CUSTOMER))) / SAMPLE_RATE
    assert result.metrics.customer_talk_s == pytest.approx(customer_s, rel=0.1)


@pytest.mark.parametrize("channel", [AGENT, CUSTOMER])
def test_one_person_alone_stays_one_when_louder_and_higher(scorer, channel):
    said = [0.3 * turn for turn in turns(channel)] + [paced(turn, 1.05) for turn in turns(channel)]
    message = np.concatenate([np.pad(turn, SAMPLE_RATE // 2) for turn in said])
    assert {one.speaker for one in scorer.score(message, SAMPLE_RATE).segments} == {0}


def test_portions_of_a_mix_agree_on_its_speakers(scorer, mix, monkeypatch):
    monkeypatch.setattr(passages, "PASSAGE_S", 2)
    monkeypatch.setattr(passages, "SAMPLE_S", 1)
    whole, *portions = scorer.listen([Call(mix), *(Call(mix, portion=Portion(n, 2)) for n in range(2))])
    assert all(portion.traces for portion in portions)
    ours, theirs = (
        [(one.start_s, one.speaker, one.role) for one in scorer.attribute(heard).segments]
        for heard in (Heard.joined(portions), whole)
    )
    assert ours == theirs
