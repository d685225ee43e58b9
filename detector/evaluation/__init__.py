"""How good a model is, in numbers: matching, rates, average precision and thresholds."""
