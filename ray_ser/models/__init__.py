"""Networks, recipes and the model format."""
