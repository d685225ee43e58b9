"""Byte features of images: HOG, colour and pixel patches. Knows nothing of classifiers."""

from typing import Literal, get_args

Feature = Literal["hog", "colour", "pixels"]
FEATURES: tuple[Feature, ...] = get_args(Feature)
