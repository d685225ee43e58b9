"""Byte features of images. Knows nothing of classifiers.

Each name in `Feature` is a module here, whose `EXTRACTOR` follows `extractor.Extractor`.
"""

from typing import Literal, get_args

Feature = Literal["hog", "colour", "pixels"]
Features = tuple[Feature, ...]
FEATURES: Features = get_args(Feature)  # in the order of a window's vector

# Unless told which, training compares these two. The second needs no colour in the images.
DEFAULT_FEATURES: Features = ("colour", "hog")
GREY_FEATURES: Features = ("hog",)
