"""What to score: listings, manifests and shards, and the audio behind them."""
