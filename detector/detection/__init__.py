"""Finding objects: the forward pass, non-maximum suppression, and the public Detector."""
