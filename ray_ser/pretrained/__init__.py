"""Frozen pretrained networks, and the arithmetic that runs them fast."""
