"""Fetches the pretrained parts behind a choice of features, without loading them."""

from ray_ser.asr.choice import check_transcriber
from ray_ser.features.feature_settings import FeatureSettings
from ray_ser.pretrained.hub import fetch, whisper_name


def fetch_parts(settings: FeatureSettings) -> None:
    check_transcriber(settings.asr, settings.asr_model, settings.language)
    if settings.encoder:
        fetch(whisper_name(settings.encoder))
    if settings.text_encoder:
        fetch(settings.text_encoder)
