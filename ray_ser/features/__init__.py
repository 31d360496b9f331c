"""Acoustic and text features."""
