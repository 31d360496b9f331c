"""Scoring as plain functions that run without Ray."""
