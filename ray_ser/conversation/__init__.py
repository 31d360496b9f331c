"""What a call's segments add up to: turns, mood and metrics."""
