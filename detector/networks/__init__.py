"""Pretrained networks that turn pixels into a map of floats. They need the `deep` extra."""
