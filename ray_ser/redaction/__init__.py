"""Mask secrets in a call's transcript. docs/privacy.md says what is masked and what is not."""

from ray_ser.redaction.glossary import LANGUAGES
from ray_ser.redaction.masks import MASKS
from ray_ser.redaction.names import NER_MODEL
from ray_ser.redaction.silence import masked_spans, spans_to_silence
from ray_ser.redaction.transcript import can_mask, redact

__all__ = ["LANGUAGES", "MASKS", "NER_MODEL", "can_mask", "masked_spans", "redact", "spans_to_silence"]
