"""Tells the voices in one channel apart. Voice prints never leave this package."""
