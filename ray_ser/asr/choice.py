"""Picks a transcriber by name. Its libraries load only when it is built."""

from ray_ser.asr.transcriber import Transcriber
from ray_ser.asr.vosk import VoskTranscriber, find_vosk_model
from ray_ser.config import Asr
from ray_ser.pretrained.hub import load_tokenizer

DEFAULT_WHISPER = "base"


def check_transcriber(asr: Asr, model: str | None, language: str) -> None:
    """Fetches what the transcriber needs, and fails now if it could not be built."""
    if asr == "whisper":
        load_tokenizer(model or DEFAULT_WHISPER, language)
    elif asr == "vosk":
        find_vosk_model(model)


def load_transcriber(asr: Asr, model: str | None, language: str) -> Transcriber | None:
    if asr == "whisper":
        from ray_ser.asr.whisper import WhisperTranscriber

        return WhisperTranscriber(model or DEFAULT_WHISPER, language)
    return VoskTranscriber(model) if asr == "vosk" else None
