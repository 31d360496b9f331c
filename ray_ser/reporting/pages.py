"""What the report's page and the app's pages are made with."""

import itertools
import math
from collections.abc import Iterable

import jinja2

from ray_ser.records import NEUTRAL, clock
from ray_ser.reporting import timeline
from ray_ser.reporting.turns import file_name, in_words
from ray_ser.tables.schemas import ESCALATED

_COLOURS = {
    "angry": "#d1342f",
    "disgust": "#8c5a2b",
    "fear": "#8b5cc7",
    "sad": "#3b7dd8",
    "surprise": "#f0b429",
    "happy": "#2fa37a",
}
_SPARE_COLOURS = ("#e377c2", "#17becf", "#f2802e", "#9aa826", "#23407a", "#7a234f")
_NEUTRAL_COLOUR = "#a9b3c1"


def templates(*packages: str) -> jinja2.Environment:
    """This package's templates, and those of others. Every value is escaped."""
    environment = jinja2.Environment(
        loader=jinja2.ChoiceLoader([jinja2.PackageLoader(name) for name in (*packages, "ray_ser.reporting")]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        clock=clock, figure=figure, axis_top=_axis_top, in_words=in_words, file_name=file_name
    )
    environment.tests.update(dissatisfied=timeline.is_dissatisfied)
    environment.globals.update(ESCALATED=ESCALATED, WIDTH=timeline.WIDTH)
    return environment


def colours(labels: Iterable[str]) -> dict[str, str]:
    """A colour per emotion, in the order of stacking: negative ones at the base, neutral last."""
    present = set(labels)
    known = {label: colour for label, colour in _COLOURS.items() if label in present}
    others = dict(zip(sorted(present - {NEUTRAL, *known}), itertools.cycle(_SPARE_COLOURS)))
    return known | others | {NEUTRAL: _NEUTRAL_COLOUR}


def figure(value: float | None, spec: str = ",.0f") -> str:
    return "–" if value is None else format(value, spec).replace("-", "−")


def _axis_top(shares: Iterable[float]) -> float:
    """A share that holds them all and whose quarters are whole percentages."""
    return min(1.0, max(1, math.ceil(max(shares, default=0) / 0.04)) * 0.04)
