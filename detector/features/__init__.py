"""Byte features of images. Knows nothing of classifiers.

Each name in `Feature` is a module here, whose `EXTRACTOR` is an `extractor.Extractor`. The one
that is learned, `deep`, is instead a `deep.Network` that its window holds.
"""

from typing import Literal, get_args

Feature = Literal["hog", "colour", "pixels", "deep"]
Features = tuple[Feature, ...]
FEATURES: Features = get_args(Feature)  # in the order of a window's vector

DEFAULT_FEATURES: Features = ("colour", "hog")
GREY_FEATURES: Features = ("hog",)  # for images without colour

DEEP: Feature = "deep"
DEEP_FEATURES: Features = (DEEP, "hog")  # of a deep window: HOG is finer, and places its edges
