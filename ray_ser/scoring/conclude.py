"""Step 4: the call's figures, and its words as they may be stored."""

from dataclasses import replace

from ray_ser.config import Transcripts
from ray_ser.conversation.metrics import measure
from ray_ser.redaction import redact
from ray_ser.scoring.attribute import Attributed
from ray_ser.scoring.call import CallResult, Heard


def conclude(heard: Heard, judged: Attributed, transcripts: Transcripts) -> CallResult:
    segments = judged.segments
    metrics = measure(segments, heard.info)
    if transcripts == "redacted":
        segments = redact(segments)
    elif transcripts == "none":
        segments = [replace(segment, words=None) for segment in segments]
    return CallResult(
        heard.info,
        tuple(segments),
        metrics,
        heard.language,
        judged.roles_from,
        (),
        (*heard.warnings, *judged.warnings),
    )
