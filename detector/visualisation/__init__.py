"""Boxes, captions and plots, as pictures."""
