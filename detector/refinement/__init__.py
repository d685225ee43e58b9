"""The box refiner's inputs and its small convolutional network. Knows nothing of models."""
