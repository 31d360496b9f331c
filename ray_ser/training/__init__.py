"""Training and evaluation as plain functions that run without Ray."""
