"""Byte features of images: HOG, colour and pixel patches. Knows nothing of classifiers."""
