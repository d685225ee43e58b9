"""Run a model's templates over one image."""

import math
from dataclasses import replace
from functools import lru_cache
from typing import Literal

import numpy as np

from detector.detection.plan import Sweep
from detector.detection.rescoring import Candidates, find_candidates
from detector.detection.screening import Search
from detector.errors import SettingsError
from detector.features.pyramid import Pyramid
from detector.model.record import SCREENED_OUT, Model
from detector.runtime.libraries import quiet_opencv

Depth = Literal["cut", "floor", "all"]


@quiet_opencv
def scan(
    model: Model,
    pixels: np.ndarray,
    threshold: float,
    min_size: float | None = None,
    max_size: float | None = None,
    exhaustive: bool = False,
) -> Candidates:
    """Every window that could reach `threshold`, and some that do not, before suppression."""
    templates = model.templates
    if min_size or max_size:  # the caller knows better than the training images
        templates = tuple(replace(each, size_prior=None) for each in templates)
    if exhaustive:
        templates = tuple(replace(each, cut=-math.inf) for each in templates)
    depth: Depth = "all" if exhaustive else "cut" if threshold > SCREENED_OUT else "floor"
    searches = searches_of(model, depth, min_size, max_size)
    if _is_blank(pixels):
        return Candidates.joined([])
    return find_candidates(Pyramid(pixels), templates, searches)


@lru_cache(maxsize=4)
def searches_of(
    model: Model, depth: Depth, min_size: float | None = None, max_size: float | None = None
) -> tuple[Search, ...]:
    """One search for each template, down to its "cut", its "floor", or through "all" windows."""
    for name, size in (("min_size", min_size), ("max_size", max_size)):
        if size is not None and not 0 < size < math.inf:
            raise SettingsError(f"{name} is {size}; give an object's height in pixels, above 0.")
    if min_size and max_size and min_size > max_size:
        raise SettingsError(f"min_size ({min_size:g}) is larger than max_size ({max_size:g}).")
    searches = []
    for template in model.templates:
        per_octave = model.settings.levels_per_octave
        sweep = Sweep(template.window, template.min_size, template.max_size, per_octave)
        cut = {"cut": template.cut, "floor": template.floor, "all": -math.inf}[depth]
        slack = math.inf if depth == "all" else template.slack
        searches.append(Search(sweep.limited(min_size, max_size), template.screen, cut, slack))
    return tuple(searches)


def _is_blank(pixels: np.ndarray) -> bool:
    middle = pixels[len(pixels) // 2]  # one row settles it for nearly every real image
    return bool((middle == middle[0]).all() and (pixels == middle[0]).all())
