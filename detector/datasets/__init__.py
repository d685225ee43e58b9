"""Images with their annotations: samples, crops, near-duplicates and the survey of a set."""
