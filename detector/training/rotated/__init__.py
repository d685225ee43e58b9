"""Training of the rotated kind of proposal generator."""
