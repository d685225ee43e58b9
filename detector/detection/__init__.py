"""Finding objects: the linear screen, rescoring, suppression, and the public Detector."""
