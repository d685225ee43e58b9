"""From images to a model. `recipe.py` tells the whole story."""

from detector.training.entry import train

__all__ = ["train"]
