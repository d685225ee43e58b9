"""Files in and out: images, video, annotations, and where outputs go."""
