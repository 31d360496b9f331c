"""Step 4: the call's figures, and its words as they may be stored."""

from collections.abc import Sequence
from dataclasses import replace

from ray_ser.config import Transcripts
from ray_ser.conversation.metrics import measure
from ray_ser.redaction import can_mask, redact
from ray_ser.scoring.attribute import Attributed
from ray_ser.scoring.call import CallResult, Heard


def conclude(
    heard: Heard,
    judged: Attributed,
    transcripts: Transcripts,
    reasons: Sequence[str] = (),
    by_verdicts: bool = False,
) -> CallResult:
    """`by_verdicts` keeps the figures of a model without words what they were when it was stored."""
    segments = judged.segments
    measured = (
        [replace(one, dissatisfaction=None, grievance=0) for one in segments] if by_verdicts else segments
    )
    metrics = measure(measured, heard.info)
    warnings = [*heard.warnings, *judged.warnings]
    if segments and not can_mask(heard.language):
        warnings.append("language_unsupported")
    if transcripts == "redacted":
        segments = redact(segments, heard.language)
    elif transcripts == "none":
        segments = [replace(segment, words=None) for segment in segments]
    return CallResult(
        heard.info,
        tuple(segments),
        metrics,
        heard.language,
        judged.roles_from,
        tuple(reasons),
        tuple(warnings),
    )
