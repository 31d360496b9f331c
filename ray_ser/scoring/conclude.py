"""Step 4: the call's figures, and its words as they may be stored."""

from collections.abc import Sequence
from dataclasses import replace

from ray_ser.config import Transcripts
from ray_ser.conversation.metrics import measure
from ray_ser.records import AudioInfo, Segment
from ray_ser.redaction import redact
from ray_ser.scoring.call import CallResult


def conclude(info: AudioInfo, segments: Sequence[Segment], transcripts: Transcripts) -> CallResult:
    metrics = measure(segments, info)
    if transcripts == "redacted":
        segments = redact(segments)
    elif transcripts == "none":
        segments = [replace(segment, words=None) for segment in segments]
    return CallResult(info, tuple(segments), metrics)
