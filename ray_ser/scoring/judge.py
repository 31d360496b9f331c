"""Step 3: each segment's emotion, from its voice and its words."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ray_ser.config import ScoreOptions
from ray_ser.features.extractor import Extractor, Features
from ray_ser.models.model import EmotionModel
from ray_ser.models.network import KINDS
from ray_ser.records import VOCAL_EVENTS, Segment, Verdict

SEGMENTS_AT_ONCE = 256
"""Text features are a hundred times the size of the words, so a long call's are made in turns."""


def judge(
    segments: Sequence[Segment],
    voices: Sequence[np.ndarray],
    model: EmotionModel,
    extractor: Extractor,
    options: ScoreOptions,
) -> list[Segment]:
    """A whole call's segments with their verdicts. Agents get none, unless the options ask for it."""
    judged = list(segments)
    wanted = [row for row, segment in enumerate(segments) if segment.role != "agent" or options.score_agents]
    for first in range(0, len(wanted), SEGMENTS_AT_ONCE):
        rows = wanted[first : first + SEGMENTS_AT_ONCE]
        texts = extractor.read([Features()] * len(rows), [segments[row].words or () for row in rows])
        kinds = [KINDS.index(segments[row].kind) for row in rows]
        outputs = model.read(np.stack([voices[row] for row in rows]), texts, kinds)
        for row, verdict in zip(rows, model.judge(outputs, options.prior, options.decision), strict=True):
            judged[row] = _with_verdict(segments[row], verdict)
    return judged


def _with_verdict(segment: Segment, verdict: Verdict) -> Segment:
    # A cry or a laugh names an emotion as well as the label does.
    event = VOCAL_EVENTS.get(verdict.emotion, "other") if segment.kind == "vocal" else None
    return replace(segment, verdict=verdict, vocal_event=event)
