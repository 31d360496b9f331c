"""`ray-ser calibrate`: adapts a model to a site's lines and callers, without labels.

Most of a site's speech is calm, so the distance from its mean features to the mean of the neutral
training speech is the site's own, and scoring takes it off.
"""

import heapq
from collections.abc import Callable, Iterator

import numpy as np
import torch

from ray_ser.audio.decode import Decoder
from ray_ser.config import ScoreOptions, Side
from ray_ser.errors import RecordingError, UsageError
from ray_ser.inputs.decoding import decode_recordings
from ray_ser.inputs.listing import list_recordings
from ray_ser.models.card import ModelCard
from ray_ser.models.store import check_writable
from ray_ser.records import NEUTRAL
from ray_ser.scoring.call import Call
from ray_ser.scoring.scorer import Scorer

FEWEST_SEGMENTS = 10
HALF_TRUST_SEGMENTS = 10
"""With this many segments, half of the measured offset is applied."""


def calibrate(
    input: str,
    out: str,
    model: str | None = None,
    customer_channel: Side | None = None,
    most_recordings: int = 200,
    raw_format: str | None = None,
    tell: Callable[[str], None] = lambda _: None,
) -> ModelCard:
    # Ids are hashes, so the lowest are a fair sample of an archive of any size.
    sample = heapq.nsmallest(most_recordings, list_recordings(input), key=lambda one: one.recording_id)
    check_writable(out)
    scorer = Scorer(model, ScoreOptions(customer_channel=customer_channel, asr="none"))
    if NEUTRAL not in scorer.labels:
        raise UsageError(f"calibration needs a model with the label {NEUTRAL}")

    def voices() -> Iterator[np.ndarray]:
        with Decoder(raw_format) as decoder:
            for recording, audio in decode_recordings(sample, decoder):
                if isinstance(audio, RecordingError):
                    tell(f"Skipped {recording.source}: {audio}")
                    continue
                with audio:
                    yield from _callers_speech(scorer, Call(audio, recording.customer_channel))

    total, count = np.zeros(scorer.model.card.acoustic_width), 0
    for mean in voices():
        total, count = total + mean, count + 1
    if count < FEWEST_SEGMENTS:
        raise UsageError(f"{input} has {count} segments of speech, and calibration needs {FEWEST_SEGMENTS}")
    standardiser = scorer.model.cpu().network.standardise
    offset = torch.from_numpy(total / count) - standardiser.neutral_mean
    standardiser.site_offset.copy_(offset * count / (count + HALF_TRUST_SEGMENTS))
    scorer.model.card = scorer.model.card.after(f"calibrated on {count} segments")
    return scorer.model.save(out)


def _callers_speech(scorer: Scorer, call: Call) -> Iterator[np.ndarray]:
    """The mean features of each spoken segment that is not an agent's."""
    survey, traces, acoustics = scorer.listener.survey(call), [], {}
    for _, trace, features in scorer.listener.stream([survey]):
        assert features.acoustic is not None
        traces.append(trace)
        acoustics[id(trace)] = features.acoustic.mean(0, dtype=np.float32)
    heard = survey.heard(traces)
    for trace, segment in zip(heard.traces, scorer.attribute(heard).segments, strict=True):
        if segment.kind == "speech" and segment.role != "agent":
            yield acoustics[id(trace)]
