"""Name the cause, where an image is too unlike the training images for its result to be trusted."""

import numpy as np

from detector.detection.views import LEAST_SCALE
from detector.features import GREY_FEATURES
from detector.features.pyramid import Pyramid
from detector.features.statistics import (
    measure_detail,
    measure_light,
    sample_colours,
)
from detector.io.images.pixels import is_grey
from detector.model.model import Model

BLANK = "The image is blank. Check the camera and the light."
BLURRED = "The image is badly blurred, unlike the training images. Check the focus and the lens."
GREY = (
    "The image is grey, and the model learned from colour. Give it colour, or train with "
    f"`--features {','.join(GREY_FEATURES)}`."
)
SMALL = "The image is far smaller than the training images. Give it at their resolution."
SWAPPED = "The image's red and blue channels seem to be swapped. Give RGB, not OpenCV's BGR."

# Shares of the least that the training images have:
_WEAK_EDGES, _VERY_WEAK_EDGES = 0.5, 0.2
_SOME_CONTRAST = 0.25  # an empty scene has less
_LOST_TEXTURE = 0.6  # an empty scene keeps its texture

_SOFTNESS = 0.4  # the share of edges over that of contrast; blur takes the edges first
_COARSE_CELLS = 32  # across the image
_NOISE, _SHAPES = 6, 90  # grey levels of coarse contrast: of nothing, and of more than shading
_GREY_SHARE = 0.02  # of the training images, from which grey is familiar


def is_flat(pixels: np.ndarray) -> bool:
    middle = pixels[len(pixels) // 2]  # one row settles it for nearly every real image
    return bool((middle == middle[0]).all() and (pixels == middle[0]).all())


def is_tiny(model: Model, size: tuple[int, int]) -> bool:
    """Return whether an image is too small for any view to bring it to the training size."""
    return bool(model.domain and np.all(size < LEAST_SCALE * model.domain.usual_size))


def find_fault(model: Model, pixels: np.ndarray, view: Pyramid, has_found: bool) -> str | None:
    """Return why an image is blank, blurred or grey, if it is.

    A scene without objects is none of these, though it has few edges and may have no colour.

    Args:
        model: that scanned it.
        pixels: the image.
        view: the image as it was scanned.
        has_found: whether the scan was convincing, which excuses some softness.
    """
    domain, is_colourless = model.domain, model.needs_colour and is_grey(pixels)
    if not domain:
        return GREY if is_colourless else None
    # An empty tray can be as plain as a covered lens, but it has the usual light.
    is_plausible = has_found or domain.knows_light(measure_light(sample_colours(pixels)))
    if not is_plausible and _coarse_contrast(Pyramid(pixels)) <= _NOISE:
        return BLANK
    detail = measure_detail(view, domain.detail_stride)
    edges, contrast, texture = np.add(detail, 0.5) / np.add(domain.least_detail, 0.5)
    edges *= max(view.size[0] / pixels.shape[1], view.size[1] / len(pixels), 1)  # enlarging blurs
    has_objects = contrast > _SOME_CONTRAST
    if edges < (_VERY_WEAK_EDGES if has_found else _WEAK_EDGES):
        is_soft = edges < _SOFTNESS * contrast if has_objects else _coarse_contrast(view) > _SHAPES
        if is_soft or (texture < _LOST_TEXTURE and edges < _VERY_WEAK_EDGES):
            return BLURRED
    return GREY if is_colourless and domain.grey_share < _GREY_SHARE and has_objects else None


def _coarse_contrast(image: Pyramid) -> float:
    """Return the contrast of the largest shapes, which outlasts any blur and has little noise."""
    return measure_detail(image, max(min(image.size) // _COARSE_CELLS, 1)).contrast
