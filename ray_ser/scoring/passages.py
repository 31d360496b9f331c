"""Reads the voice out of calls in batches of bounded length."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from ray_ser.asr.transcriber import Utterance
from ray_ser.audio.segmenter import find_spans
from ray_ser.audio.voice import VoiceDetector
from ray_ser.records import Audio

PASSAGE_S = 240
BATCH_S = 360
BATCH_CUTS = 400


@dataclass(frozen=True)
class Cut:
    call: int
    channel: int
    heard_speech: bool
    utterance: Utterance = field(repr=False)


def batches_of_cuts(recordings: Sequence[Audio], detector: VoiceDetector) -> Iterator[list[Cut]]:
    batch: list[Cut] = []
    for passage in _passages(recordings, detector):
        batch += passage
        if len(batch) >= BATCH_CUTS or sum(cut.utterance.duration_s for cut in batch) >= BATCH_S:
            yield batch
            batch = []
    if batch:
        yield batch


def _passages(recordings: Sequence[Audio], detector: VoiceDetector) -> Iterator[list[Cut]]:
    """Runs of one channel's cuts. A batch never divides one, so no recording changes another's windows."""
    for call, audio in enumerate(recordings):
        for channel in audio.info.distinct_channels:
            passage: list[Cut] = []
            number, length_s = 0, 0.0
            for span in find_spans(audio, channel, detector):
                if length_s >= PASSAGE_S:
                    yield passage
                    passage, number, length_s = [], number + 1, 0.0
                waveform = audio.read(channel, span.start, span.stop)
                utterance = Utterance((call, channel, number), span.start_s, waveform)
                passage.append(Cut(call, channel, span.heard_speech, utterance))
                length_s += utterance.duration_s
            yield passage
