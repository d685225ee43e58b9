"""Train an object detector from your own images, on a CPU."""
