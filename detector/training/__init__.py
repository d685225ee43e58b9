"""From images to a model. `recipe.py` calls the steps in order."""
