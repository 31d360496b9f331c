"""Step 3: each segment's emotion, from its voice, its speaker's calm turns and its words."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ray_ser.config import ScoreOptions
from ray_ser.features.extractor import Extractor, Features
from ray_ser.models.baseline import Turn
from ray_ser.models.model import EmotionModel
from ray_ser.models.network import KINDS, joined
from ray_ser.records import VOCAL_EVENTS, Segment, Verdict

SEGMENTS_AT_ONCE = 256
"""Text features are a hundred times the size of the words, so a long call's are made in turns."""


def judge(
    segments: Sequence[Segment],
    voices: Sequence[np.ndarray],
    model: EmotionModel,
    extractor: Extractor,
    options: ScoreOptions,
    language: str | None = None,
) -> list[Segment]:
    """A whole call's segments with their verdicts. Agents get none, unless the options ask for it."""
    judged = list(segments)
    wanted = [row for row, segment in enumerate(segments) if segment.role != "agent" or options.score_agents]
    if not wanted:
        return judged
    # A text branch knows only the language that it was trained on.
    legible, parts = language in (None, model.card.features.language), []
    for first in range(0, len(wanted), SEGMENTS_AT_ONCE):
        rows = wanted[first : first + SEGMENTS_AT_ONCE]
        words = [(segments[row].words or ()) if legible else () for row in rows]
        texts = extractor.read([Features()] * len(rows), words)
        kinds = [KINDS.index(segments[row].kind) for row in rows]
        parts.append(model.read(np.stack([voices[row] for row in rows]), texts, kinds))
    turns = [_turn(segments[row]) for row in wanted]
    verdicts = model.judge(joined(parts), options.prior, options.decision, turns)
    for row, verdict in zip(wanted, verdicts, strict=True):
        judged[row] = _with_verdict(segments[row], verdict)
    return judged


def _turn(segment: Segment) -> Turn:
    return Turn(segment.speaker if segment.kind == "speech" else None, segment.duration_s)


def _with_verdict(segment: Segment, verdict: Verdict) -> Segment:
    # A cry or a laugh names an emotion as well as the label does.
    event = VOCAL_EVENTS.get(verdict.emotion, "other") if segment.kind == "vocal" else None
    return replace(segment, verdict=verdict, vocal_event=event)
