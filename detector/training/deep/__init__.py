"""Training of the dense kind of proposal generator, on a pretrained network."""
