"""Compiled int8 and bf16 arithmetic for the frozen networks."""
