"""Reads the voice out of calls in batches of bounded length."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from ray_ser.asr.transcriber import Utterance
from ray_ser.audio.segmenter import Span, find_spans
from ray_ser.audio.voice import VoiceDetector
from ray_ser.scoring.call import Call

PASSAGE_S = 240
BATCH_S = 360
BATCH_CUTS = 400


@dataclass(frozen=True)
class Cut:
    call: int
    channel: int
    heard_speech: bool
    utterance: Utterance = field(repr=False)


def batches_of_cuts(calls: Sequence[Call], detector: VoiceDetector) -> Iterator[list[Cut]]:
    """A batch never divides a passage, so no recording changes another's windows."""
    batch: list[Cut] = []
    for index, call in enumerate(calls):
        for number, passage in enumerate(_passages(call, detector)):
            for span in passage:
                waveform = call.audio.read(span.channel, span.start, span.stop)
                utterance = Utterance((index, number), span.start_s, waveform)
                batch.append(Cut(index, span.channel, span.heard_speech, utterance))
            if len(batch) >= BATCH_CUTS or sum(cut.utterance.duration_s for cut in batch) >= BATCH_S:
                yield batch
                batch = []
    if batch:
        yield batch


def _passages(call: Call, detector: VoiceDetector) -> Iterator[list[Span]]:
    """Runs of one channel's spans. Each goes to the portion that has the least voice so far."""
    loads = [0.0] * call.portion.of
    for channel in call.audio.info.distinct_channels:
        spans = deque(find_spans(call.audio, channel, detector))
        while spans:
            passage, length_s = [], 0.0
            while spans and length_s < PASSAGE_S:
                passage.append(spans.popleft())
                length_s += passage[-1].duration_s
            lightest = loads.index(min(loads))
            loads[lightest] += length_s
            if lightest == call.portion.number:
                yield passage
