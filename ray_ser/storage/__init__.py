"""Bytes on any fsspec filesystem."""
