"""Training on a pretrained network. Start at `recipe.py`."""
