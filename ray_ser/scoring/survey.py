"""A first look at a whole call: which of its channels to listen to, and where their voice is."""

from dataclasses import dataclass

from ray_ser.asr.language import CallLanguage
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
    audio = call.audio
    spans = [find_spans(audio, channel, detector) for channel in audio.info.distinct_channels]
    return Survey(call, audio, spans, CallLanguage(call.language or language), ())
