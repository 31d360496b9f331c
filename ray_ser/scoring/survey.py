"""A first look at a whole call: which of its channels to listen to, and where their voice is."""

from dataclasses import dataclass

from ray_ser.asr.language import CallLanguage
from ray_ser.audio.babble import without_babble
from ray_ser.audio.crosstalk import find_crosstalk
from ray_ser.audio.echo import EchoFree
from ray_ser.audio.segmenter import Span, find_spans
from ray_ser.audio.voice import VoiceDetector
from ray_ser.records import Audio
from ray_ser.scoring.call import Call, Heard, Trace


@dataclass(frozen=True)
class Survey:
    """The same for every portion of a call."""

    call: Call
    audio: Audio
    """Without echo, and with no copy among its distinct channels."""
    spans: list[list[Span]]
    """For each distinct channel."""
    language: CallLanguage
    warnings: tuple[str, ...]

    def heard(self, traces: list[Trace]) -> Heard:
        call = self.call
        return Heard(
            self.audio.info, traces, call.customer_channel, call.role, self.language.code, self.warnings
        )


def survey(call: Call, detector: VoiceDetector, language: str | None = None) -> Survey:
    """The call's own language wins over `language`. With neither, the transcriber will choose."""
    activities = {channel: detector(call.audio, channel) for channel in call.audio.info.distinct_channels}
    channels, leaks = find_crosstalk(activities)
    audio = EchoFree(call.audio, channels, leaks)
    echoing = {leak.target for leak in leaks}
    activities = {own: detector(audio, own) if own in echoing else activities[own] for own in channels}
    spans = [
        find_spans(audio, channel, lambda _, own: without_babble(activities, own)) for channel in channels
    ]
    return Survey(call, audio, spans, CallLanguage(call.language or language), ("echo",) if leaks else ())
