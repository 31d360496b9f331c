"""The two papers' networks and recipes."""
