"""Writes call.wav, a synthetic telephone call: customer left, agent right. No person speaks in it.

Both Piper voices were trained on public-domain recordings (LibriVox and LJ Speech).
"""

import os
from pathlib import Path
from typing import Any

import numpy as np
import soundfile
import soxr
from huggingface_hub import hf_hub_download

# ONNX Runtime, which Piper loads, would report to its maker.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

RATE = 8_000
PAUSE_S = 0.7
CUSTOMER, AGENT = 0, 1
VOICES = {CUSTOMER: "john", AGENT: "ljspeech"}
TURNS = [
    (AGENT, "Good morning. How can I help you today?"),
    (CUSTOMER, "Hello. I would like to check my balance."),
    (AGENT, "Certainly. What is your account number?"),
    (CUSTOMER, "It is four, seven, two, nine, one, six, three, eight."),
    (AGENT, "Your balance is twelve dollars, after a late fee."),
    (CUSTOMER, "This is unacceptable! I am furious!"),
    (AGENT, "I understand. I have removed the fee."),
    (CUSTOMER, "That is wonderful. Thank you so much."),
]


def load_voice(name: str) -> Any:
    from piper import PiperVoice

    model = f"en/en_US/{name}/medium/en_US-{name}-medium.onnx"
    return PiperVoice.load(
        *(hf_hub_download("rhasspy/piper-voices", file) for file in (model, f"{model}.json"))
    )


def say(voice: Any, text: str, rate: int) -> np.ndarray:
    speech = np.concatenate([chunk.audio_float_array for chunk in voice.synthesize(text)])
    return 0.3 * soxr.resample(speech, voice.config.sample_rate, rate)


def main() -> None:
    voices = {channel: load_voice(name) for channel, name in VOICES.items()}
    turns = []
    for channel, text in TURNS:
        speech = np.pad(say(voices[channel], text, RATE), int(PAUSE_S / 2 * RATE))
        turns.append(np.outer(speech, np.arange(2) == channel))
    soundfile.write(Path(__file__).with_name("call.wav"), np.concatenate(turns), RATE, "ULAW")


if __name__ == "__main__":
    main()
