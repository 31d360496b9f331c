"""Decoding, voice detection and augmentation."""
