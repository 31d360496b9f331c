"""One call, from its audio to its result."""
