"""Proposals at any angle: rotated copies of a linear SVM slide over one upright pyramid."""

from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from detector.features.bands import Scan
from detector.features.level import Level
from detector.features.orientations import Filter, Orientations
from detector.features.pyramid import Pyramid
from detector.features.warping import fit_boxes, warp_windows
from detector.features.window import Window
from detector.geometry.boxes import around, centres, sizes
from detector.geometry.rotated import (
    angles,
    as_rotated,
    enclosing_boxes,
    rotate_box_axes,
    rotate_boxes,
    wrap_angles,
)
from detector.model.box_regressor import Cascade
from detector.model.linear_stage import LinearStage
from detector.model.proposals.sliding import Sliding, locate_windows
from detector.runtime.products import paired


class Rotated(Sliding, frozen=True, kw_only=True, tag="rotated"):
    """Slides in a few coarse orientations, then regresses each window onto its object."""

    orientations: Orientations
    regressors: Cascade = ()

    @property
    def reports_angles(self) -> bool:
        return True

    def scan(self, size: tuple[int, int]) -> Scan:
        shape = self.window.object_size
        fits = max(min(size / shape), min(size / shape[::-1]))  # either way round
        strides = self._strides(size, fits, self.orientations.coarseness)
        return Scan(self.orientations.enclosing_window(self.window), strides)

    def summary(self) -> dict[str, Any]:
        own = self.orientations
        return {"angles": list(own.angles), "same_after_degrees": own.period}

    def fit_windows(self, boxes: np.ndarray) -> np.ndarray:
        return self.orientations.fit_windows(self.window, as_rotated(boxes))

    def heights(self, boxes: np.ndarray) -> np.ndarray:
        return sizes(fit_boxes(self.window, boxes))[:, 1]  # by area, so whichever way it lies

    def upright_boxes(self, boxes: np.ndarray) -> np.ndarray:
        return enclosing_boxes(boxes, self.orientations.roundness)

    def rotated_boxes(self, boxes: np.ndarray) -> np.ndarray:
        """Of the angles at which an object looks the same, choose the nearest to 0."""
        turns = wrap_angles(angles(boxes), self.orientations.period) - angles(boxes)
        return rotate_box_axes(boxes, np.round(turns / 90))

    def check(self) -> None:
        super().check()
        if not self.window.slides:
            raise ValueError("a rotated window has features that cannot be rotated")
        for regressor in self.regressors:
            regressor.check(self.window.length, has_angle=True)

    def __str__(self) -> str:
        return f"{super().__str__()}, at {len(self.orientations.angles)} angles"

    @cached_property
    def _filters(self) -> list[Filter]:
        return _rotate_filters(self.linear, self.window, self.orientations)[0]

    @cached_property
    def _scale(self) -> float:
        return self.linear.scale * _rotate_filters(self.linear, self.window, self.orientations)[1]

    def _extract(
        self, pyramid: Pyramid, levels: Sequence[Level], places: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Warp each window out of the pixels, again after each regressor has moved it."""
        own = self.orientations
        boxes, strides = locate_windows(own.enclosing_window(self.window), levels, places)
        poses = own.poses()[places[:, 3]]
        size = self.window.object_size * poses[:, :2] * strides[:, None] / own.coarseness
        boxes = rotate_boxes(around(centres(boxes), size), poses[:, 2])
        for regressor in self.regressors:
            vectors = warp_windows(pyramid, self.window, boxes)
            boxes = self.fit_windows(regressor.apply(vectors, boxes))
        return warp_windows(pyramid, self.window, boxes), boxes


@lru_cache(maxsize=128)  # training copies a generator for each image
def _rotate_filters(
    linear: LinearStage, window: Window, orientations: Orientations
) -> tuple[list[Filter], float]:
    filters, gain = orientations.rotate_weights(window, linear.weights)
    return [each._replace(weights=paired(each.weights)) for each in filters], gain
