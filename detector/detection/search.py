"""The search of one image, from its pixels to its detections."""

import math
from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from detector.datasets.detections import Detections
from detector.detection import unfamiliar
from detector.detection.forward import forward
from detector.detection.refining import refine
from detector.detection.suppression import suppress
from detector.detection.views import (
    CONVINCING,
    EVIDENT,
    Scale,
    Settled,
    View,
    list_views,
    weigh_evidence,
)
from detector.errors import ImageError, SettingsError
from detector.features.pyramid import Pyramid
from detector.features.statistics import sample_colours
from detector.geometry.boxes import centres
from detector.geometry.regions import Region, check_meets_image
from detector.io.images.files import ImageSource, read_image
from detector.model.model import Model
from detector.model.template import PRUNED_SHARE, Template
from detector.runtime.libraries import single_threaded_blas, single_threaded_opencv

_SWAP_ODDS = 0.01  # beyond which the colours point to swapped channels
_SWAP_GAIN = 1.05  # in evidence; an object that is known by its shape gives a tie


class Examination(NamedTuple):
    """The objects in an image, and how they were found.

    Attributes:
        found: the objects, best first.
        warning: why they cannot be trusted, if the image is far from the training images.
        view: its `scale` is that of the objects' width and height against training, and its
            `gains` are those on red, green and blue if the light was balanced.
        evidence: for each view that was tried, how convincing its detections were.
    """

    found: Detections
    warning: str | None = None
    view: View = View()
    evidence: Mapping[View, float] = {}


class _Scanned(NamedTuple):
    """An image in one view, up to non-maximum suppression."""

    view: View
    pyramid: Pyramid
    templates: tuple[Template, ...]
    found: Detections


@dataclass(frozen=True, eq=False)
class Search:
    """A model, and how it is run. The fields are the arguments of `Detector.detect`."""

    model: Model
    thresholds: Mapping[str, float]
    min_size: float | None = None
    max_size: float | None = None
    scale: Scale | None = None
    exhaustive: bool = False

    def __post_init__(self) -> None:
        for name, size in (("min_size", self.min_size), ("max_size", self.max_size)):
            if size is not None and not 0 < size < math.inf:
                raise SettingsError(
                    f"{name} is {size}; give an object's height in pixels, above 0."
                )
        if self.min_size and self.max_size and self.min_size > self.max_size:
            raise SettingsError(
                f"min_size ({self.min_size:g}) is larger than max_size ({self.max_size:g})."
            )

    def read(self, image: ImageSource) -> np.ndarray:
        return read_image(image, self.model.needs_colour, self.model.settings.pixel_range)

    def run(
        self, image: ImageSource, region: Region | None = None, settled: Settled | None = None
    ) -> Examination:
        """Scan the image in each view that is worth trying, and keep the most convincing."""
        model = self.model
        # Their many small products would each set that limit anew, which takes longer than they do.
        blas = single_threaded_blas if model.has_network or model.refiners else nullcontext()
        with single_threaded_opencv, blas:
            pixels = self.read(image)
            if region:
                check_meets_image(region, pixels)
            if unfamiliar.is_flat(pixels):
                return Examination(Detections.empty(model.knows_angles), unfamiliar.BLANK)
            views = list_views(model.domain, pixels, self.scale)
            if settled and tuple(views) in settled:
                views = {settled[tuple(views)]: 1}
            best, evidence = self._scan_views(pixels, region, views)
            warning = self._find_fault(pixels, best, evidence)
            if not warning and self._seems_swapped(pixels, region, best):
                warning = unfamiliar.SWAPPED
            found = refine(best.pyramid, self._reaching(best.found), model.refiners, best.templates)
        found = self._reaching(best.view.restore(found, (pixels.shape[1], pixels.shape[0])))
        found = found[region.contains(centres(found.boxes))] if region else found
        return Examination(found, warning, best.view, evidence)

    def choose_view(self, pixels: np.ndarray) -> View:
        """Return the view that `run` keeps."""
        views = list_views(self.model.domain, pixels, self.scale)
        return self._scan_views(pixels, None, views)[0].view if len(views) > 1 else min(views)

    def templates(self, view: View) -> tuple[Template, ...]:
        """Return the templates as this view needs them. Sizes are given in the image's pixels."""
        sizes = self.min_size, self.max_size
        low, high = (size and size / view.scale[1] for size in sizes)
        has_low_scores = min(self.thresholds.values()) <= PRUNED_SHARE
        return _configure_templates(self.model, has_low_scores, low, high, self.exhaustive)

    def _scan_views(
        self, pixels: np.ndarray, region: Region | None, views: Mapping[View, float]
    ) -> tuple[_Scanned, dict[View, float]]:
        """Return the best view, and the evidence for each. One that is past a limit is left out."""
        best, evidence, errors = None, dict.fromkeys(views, 0.0), []
        for view, weight in views.items():
            try:
                scanned = self._scan(pixels, region, view)
            except ImageError as error:
                errors.append(error)
                continue
            evidence[view] = weight * weigh_evidence(scanned.found.scores)
            if best is None or evidence[view] > evidence[best.view]:
                best = scanned
        if best is None or (errors and evidence[best.view] < CONVINCING):
            raise errors[0]
        return best, evidence

    def _scan(self, pixels: np.ndarray, region: Region | None, view: View) -> _Scanned:
        pyramid = view.open(pixels, region.bounds if region else None)
        templates = self.templates(view)
        candidates, lowest = forward(pyramid, templates), min(*self.thresholds.values(), EVIDENT)
        found = suppress(candidates, templates, lowest, self.model.cross_class_iou, pyramid.size)
        return _Scanned(view, pyramid, templates, found)

    def _find_fault(
        self, pixels: np.ndarray, best: _Scanned, evidence: Mapping[View, float]
    ) -> str | None:
        """Return why the image is too small, blank, blurred or grey, if it is."""
        has_found = weigh_evidence(best.found.scores) >= CONVINCING
        if not (has_found or self.scale) and unfamiliar.is_tiny(self.model, best.pyramid.size):
            return unfamiliar.SMALL
        fault = unfamiliar.find_fault(self.model, pixels, best.pyramid, has_found)
        if fault == unfamiliar.BLURRED and not any(evidence.values()):
            # No object tells the scale, and a finer camera's empty scene is soft at its own size.
            smallest = max(evidence, key=lambda view: math.prod(view.scale))
            return unfamiliar.find_fault(self.model, pixels, smallest.open(pixels), has_found)
        return fault

    def _seems_swapped(self, pixels: np.ndarray, region: Region | None, best: _Scanned) -> bool:
        """Return whether the colours suggest swapped channels, and a second scan confirms it.

        The colours alone would take a large blue object for a swap.
        """
        if not (domain := self.model.domain) or not self.model.needs_colour:
            return False
        odds, own = domain.swap_odds(sample_colours(pixels)), weigh_evidence(best.found.scores)
        is_unheard_of = odds > max(domain.most_swap_odds, 0) + _SWAP_ODDS
        if not (is_unheard_of or (odds > _SWAP_ODDS and own < CONVINCING)):
            return False
        pixels = np.ascontiguousarray(pixels[..., ::-1])
        swapped, _ = self._scan_views(pixels, region, list_views(domain, pixels, self.scale))
        needed = _SWAP_GAIN * own + (0 if is_unheard_of else CONVINCING)
        return weigh_evidence(swapped.found.scores) > needed

    def _reaching(self, found: Detections) -> Detections:
        return found[found.scores >= [self.thresholds[label] for label in found.labels]]


@lru_cache(maxsize=8)
def _configure_templates(
    model: Model,
    has_low_scores: bool,  # only those need pruned proposals
    min_size: float | None,
    max_size: float | None,
    exhaustive: bool,
) -> tuple[Template, ...]:
    templates = []
    for each in model.templates:
        if min_size or max_size:  # the caller knows better than the training images
            generator = each.generator.with_sizes(min_size, max_size)
            each = replace(each, generator=generator, size_prior=None)
        if exhaustive:
            each = each.exhaustive()
        elif not has_low_scores:
            each = each.with_generator(low_threshold=each.generator.threshold)
        templates.append(each)
    return tuple(templates)
