"""What to train on: labelled rows and public corpora."""
