"""Mask secrets in a call's transcript. docs/privacy.md says what is masked and what is not."""

from ray_ser.redaction.masks import MASKS
from ray_ser.redaction.silence import spans_to_silence
from ray_ser.redaction.transcript import LANGUAGES, can_mask, redact

__all__ = ["LANGUAGES", "MASKS", "can_mask", "redact", "spans_to_silence"]
