import pytest

from ray_ser.conversation.mood import dissatisfaction, escalation, moments
from ray_ser.records import Segment, Verdict

CALM = Verdict("neutral", 1.0, {"neutral": 1.0}, {})


def hour(levels, signals=("complaint",), turns=360, by_words=True):
    segments = (
        Segment(
            0,
            "customer",
            10 * n,
            10 * n + 2,
            verdict=CALM,
            dissatisfaction=levels.get(n, 0.0),
            signals=signals if n in levels else (),
            grievance=levels.get(n, 0.0) * by_words,
        )
        for n in range(turns)
    )
    return escalation(moments(segments))


def test_one_clear_complaint_escalates_a_long_call_and_is_its_worst_moment():
    assert hour({100: 0.8}) == (pytest.approx(0.6, abs=0.01), 1000)


def test_a_mild_complaint_needs_company():
    assert hour({7: 0.6})[0] < 0.5 <= hour({7: 0.6, 90: 0.6, 300: 0.6})[0]


def test_reports_of_a_problem_do_not_add_up_in_a_long_call():
    assert hour(dict.fromkeys(range(0, 300, 30), 0.45), signals=())[0] < 0.4


def test_a_short_call_is_not_escalated_by_its_one_report_of_a_problem():
    assert hour({0: 0.45}, signals=(), turns=1)[0] < 0.4


def test_impatience_throughout_escalates_a_call_without_a_complaint_in_it():
    assert hour(dict.fromkeys(range(14), 0.45), signals=(), turns=20)[0] >= 0.5


def test_calls_without_a_complaint_are_still_ordered_by_their_words():
    assert hour({9: 0.4}, signals=()) > hour(dict.fromkeys(range(360), 0.1), signals=())


def test_one_loud_turn_without_a_complaint_does_not_escalate():
    assert hour({100: 1.0}, signals=(), by_words=False)[0] < 0.15


def test_either_side_raises_dissatisfaction_and_a_calm_voice_adds_next_to_nothing():
    assert dissatisfaction({"neutral": 1.0}, 0.9) == pytest.approx(0.9)
    assert dissatisfaction({"angry": 0.9, "neutral": 0.1}) > 0.8
    assert dissatisfaction({"sad": 0.2, "neutral": 0.8}) < 0.05
    assert dissatisfaction({"angry": 0.55, "happy": 0.45}) < 0.05
