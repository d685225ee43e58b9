"""Training of the sliding kind of proposal generator."""
