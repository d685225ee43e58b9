"""Name the cause, where an image is too unlike the training images for its result to be trusted."""

import numpy as np

from detector.features import GREY_FEATURES
from detector.features.pyramid import Pyramid
from detector.features.statistics import (
    count_colours,
    measure_detail,
    measure_light,
    sample_colours,
)
from detector.io.images.pixels import is_grey
from detector.model.domain import Domain
from detector.model.model import Model

BLANK = "The image is blank. Check the camera and the light."
BLURRED = "The image is badly blurred, beside the training images. Check the focus and the lens."
GREY = (
    "The image is grey, and the model learned from colour. Give it colour, or train with "
    f"`--features {','.join(GREY_FEATURES)}`."
)
SWAPPED = "The image's red and blue channels seem to be swapped. Give RGB, not OpenCV's BGR."

# Shares of the least that the training images have:
_SOFT_EDGES = 0.25
_SOME_CONTRAST = 0.18  # an empty scene has less
_LOST_TEXTURE = 0.5
_NOISE = 8  # grey levels of `contrast`, in an image that shows nothing
_GREY_SHARE = 0.02  # of the training images, from which grey is familiar


def is_flat(pixels: np.ndarray) -> bool:
    middle = pixels[len(pixels) // 2]  # one row settles it for nearly every real image
    return bool((middle == middle[0]).all() and (pixels == middle[0]).all())


def find_fault(model: Model, pixels: np.ndarray, view: Pyramid) -> str | None:
    """Return why an image is blank, blurred or grey, if it is. `view` is how it was scanned.

    A scene without objects is none of these, though it has few edges and may have no colour.
    """
    domain, is_colourless = model.domain, model.needs_colour and is_grey(pixels)
    if not domain:
        return GREY if is_colourless else None
    detail = measure_detail(view, domain.detail_stride)
    edges, contrast, texture = np.add(detail, 0.5) / np.add(domain.least_detail, 0.5)
    if edges < _SOFT_EDGES and contrast > _SOME_CONTRAST and edges < 0.7 * contrast:
        return BLURRED
    if contrast < _SOME_CONTRAST and _shows_only_noise(domain, pixels):
        return BLANK
    if edges < _SOFT_EDGES and texture < _LOST_TEXTURE:
        return BLURRED
    is_empty = contrast < _SOME_CONTRAST
    return GREY if is_colourless and domain.grey_share < _GREY_SHARE and not is_empty else None


def swap_odds(domain: Domain, pixels: np.ndarray) -> float:
    """Return how much likelier the image's colours are with red and blue swapped, as a log."""
    colours = sample_colours(pixels)
    histogram = count_colours(colours, measure_light(colours, domain.usual_light))
    return float((histogram * domain.swap_odds).sum())


def _shows_only_noise(domain: Domain, pixels: np.ndarray) -> bool:
    """An empty tray can be as plain as a covered lens, but it has the usual light."""
    light = measure_light(sample_colours(pixels), domain.usual_light)
    contrast = measure_detail(Pyramid(pixels), max(domain.detail_stride, 4)).contrast
    return contrast <= _NOISE and not domain.knows_light(light)
