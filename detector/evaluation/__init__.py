"""How good a model is: rates, curves, average precision, plots and the report."""
