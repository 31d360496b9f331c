"""Trains the network that judges words. `python -m ray_ser.training.words` makes the starter's."""
