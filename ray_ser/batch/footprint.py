"""How much memory a worker needs, which depends on its transcriber."""

import json
from pathlib import Path

from ray_ser.config import Asr

WORKER_BYTES = int(1.5 * 2**30)
"""With whisper-base, or anything smaller."""

_BASE_PARAMETERS = 71_000_000
_BYTES_PER_PARAMETER = 6
"""The peak, which comes while the checkpoint is turned to float32 and then to int8. 5.6 was measured."""


def worker_bytes(asr: Asr, asr_model: str | None) -> int:
    if asr == "none" or asr_model is None:
        return WORKER_BYTES
    if asr == "vosk":
        return WORKER_BYTES + sum(
            file.stat().st_size for file in Path(asr_model).rglob("*") if file.is_file()
        )
    from ray_ser.pretrained.hub import fetch, whisper_name  # The hub's client is slow to import.

    config = json.loads((fetch(whisper_name(asr_model)) / "config.json").read_text())
    width = config["d_model"]
    layers = 12 * config["encoder_layers"] + 16 * config["decoder_layers"]
    parameters = width * (layers * width + config["vocab_size"])
    return WORKER_BYTES + _BYTES_PER_PARAMETER * max(0, parameters - _BASE_PARAMETERS)
