"""Compiled arithmetic for the frozen networks."""
