"""Transcribers behind one protocol."""
