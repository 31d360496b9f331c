"""Emotion labels for call-center archives."""
