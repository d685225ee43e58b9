"""Boxes, their overlap and their suppression. Knows nothing of images or models."""
