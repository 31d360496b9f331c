"""Inputs and committed output, on any fsspec filesystem."""
