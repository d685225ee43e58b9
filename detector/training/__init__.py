"""From images to a model. `train.py` tells the whole story."""
