"""One call as a page shows it, with a lane for each speaker. A lane's size is bounded for any call."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ray_ser.inputs.cells import column_key
from ray_ser.reporting.turns import Quote, Row, named_turns, quotes
from ray_ser.tables.schemas import ESCALATED

WIDTH = 1000
"""Steps across the timeline."""


@dataclass(frozen=True)
class Lane:
    who: str
    paths: Mapping[str | None, str]
    """SVG path data by emotion; None is voice that was not scored."""
    dissatisfied: str
    """Drawn apart, since a complaint can come in a neutral voice."""


@dataclass(frozen=True)
class Timeline:
    call: Row
    turns: Sequence[Row]
    lanes: Sequence[Lane]
    quotes: Sequence[Quote]

    def lead(self, wanted: Collection[str] = ()) -> Row | None:
        """The one turn that stands for the call in a list: a `wanted` reason's, or else the weightiest's."""
        keys = set(map(column_key, wanted))
        ranked = sorted(self.quotes, key=lambda quote: keys.isdisjoint(map(column_key, quote.reasons)))
        turns = [*(quote.turn for quote in ranked), *(turn for turn in self.turns if turn["worst"])]
        return next((turn for turn in turns if turn and turn["text"]), None)

    def around_worst(self, count: int) -> Sequence[Row]:
        worst = next((index for index, turn in enumerate(self.turns) if turn["worst"]), 0)
        first = max(0, min(worst - count // 2, len(self.turns) - count))
        return self.turns[first : first + count]


def timeline(call: Row, segments: Sequence[Row]) -> Timeline:
    turns = named_turns(call, segments)
    return Timeline(call, turns, _lanes(turns, call["duration_s"]), quotes(call, turns))


def _lanes(turns: Sequence[Row], duration_s: float) -> list[Lane]:
    """Agents come last."""
    by_speaker: dict[str, dict[str | None, list[Row]]] = defaultdict(lambda: defaultdict(list))
    for turn in sorted(turns, key=lambda turn: (turn["role"] == "agent", turn["who"])):
        by_speaker[turn["who"]][turn["emotion"]].append(turn)
    return [
        Lane(
            who,
            {emotion: _path(own, duration_s) for emotion, own in by_emotion.items()},
            _path([turn for turn in turns if turn["who"] == who and is_dissatisfied(turn)], duration_s),
        )
        for who, by_emotion in by_speaker.items()
    ]


def is_dissatisfied(turn: Row) -> bool:
    return (turn["dissatisfaction"] or 0) >= ESCALATED


def _path(turns: Sequence[Row], duration_s: float) -> str:
    covered = np.zeros(WIDTH, bool)
    for turn in turns:
        start, end = (int(turn[edge] * WIDTH / duration_s) for edge in ("start_s", "end_s"))
        covered[start : max(end, start + 1)] = True
    edges = np.flatnonzero(np.diff(covered, prepend=False, append=False)).reshape(-1, 2)
    return "".join(f"M{left} 1H{right}" for left, right in edges)
