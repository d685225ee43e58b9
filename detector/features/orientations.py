"""The angles and shapes in which an object is sought, all on one upright pyramid."""

from functools import lru_cache
from typing import Annotated, Literal, NamedTuple

import msgspec
import numpy as np
from msgspec import Meta
from msgspec.structs import replace

from detector.features.window import Window
from detector.geometry.boxes import centres, move_boxes, sizes
from detector.geometry.rotated import rotation_matrices

Period = Literal[90, 180, 360]
Stretch = Annotated[float, Meta(ge=0.1, le=10)]


class Filter(NamedTuple):
    """Linear weights in one orientation, and where they lie in the window that holds them all."""

    weights: np.ndarray
    top: int
    left: int


class Orientations(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A filter slides in each combination of an angle and a stretch."""

    angles: Annotated[
        tuple[Annotated[float, Meta(ge=-180, le=180)], ...], Meta(min_length=1, max_length=72)
    ]
    # Of the object's aspect ratio, as a multiple of the window's:
    stretches: Annotated[tuple[Stretch, ...], Meta(min_length=1, max_length=5)]
    stretch_range: tuple[Stretch, Stretch]  # further than this, a window does not follow its box
    coarseness: Annotated[float, Meta(ge=1, le=4)] = 1.0  # a filter's cell over the window's
    period: Period = 360  # the turn after which the object looks the same
    roundness: Annotated[float, Meta(ge=1, le=8)] = 1.0  # see `geometry.rotated.enclosing_boxes`

    def poses(self) -> np.ndarray:
        """Return a row for each filter: the factors on the width and the height, and the angle."""
        return np.array([(s**0.5, s**-0.5, a) for s in self.stretches for a in self.angles])

    def fit_windows(self, window: Window, boxes: np.ndarray) -> np.ndarray:
        """Keep each box's centre, area and angle, and as much of its shape as the window can."""
        width, height = (sizes(boxes) / window.object_size).T
        stretch = np.sqrt((width / height).clip(*self.stretch_range))
        size = np.sqrt(width * height)[:, None] * np.column_stack([stretch, 1 / stretch])
        return move_boxes(boxes, centres(boxes), size * window.object_size)

    @lru_cache(maxsize=1024)  # noqa: B019 (it is asked for each image, and both are small)
    def enclosing_window(self, window: Window) -> Window:
        """Return the upright window, of the filters' larger cells, that holds every filter."""
        columns, rows = np.max([_extents(window, axes) for axes in self._axes()], axis=0).tolist()
        side = min(window.object_size) / self.coarseness  # so near an edge may a centre be
        return replace(window, columns=columns, rows=rows, object_width=side, object_height=side)

    def rotate_weights(self, window: Window, weights: np.ndarray) -> tuple[list[Filter], float]:
        """Resample linear weights into each orientation, which approximates their decision.

        Returns the filters, and what a unit of theirs is worth in units of the weights.
        """
        [grid], whole = (
            window.grids(weights.astype(np.float32)).values(),
            self.enclosing_window(window),
        )
        resampled = []
        for (*_, angle), axes in zip(self.poses(), self._axes(), strict=True):
            rotated = np.zeros_like(grid)
            for each in window.extractors:
                rotated[..., each.channels] = each.turn(grid[..., each.channels], angle)
            resampled.append(_spread(rotated, axes, _extents(window, axes)))
        gain = max(float(np.abs(each).max()) for each in resampled) / 127 or 1.0
        filters = [
            Filter(
                np.round(each / gain).astype(np.int8),
                (whole.rows - each.shape[0]) // 2,
                (whole.columns - each.shape[1]) // 2,
            )
            for each in resampled
        ]
        return filters, gain

    def _axes(self) -> np.ndarray:
        poses = self.poses()
        return rotation_matrices(poses[:, 2]) * poses[:, None, :2] / self.coarseness


def _extents(window: Window, axes: np.ndarray) -> np.ndarray:
    """Return a filter's even columns and rows. The corners' tips weigh little, and are cut."""
    reach = np.linalg.norm(axes * (window.columns, window.rows), 1.4, axis=1)
    return 2 * np.round(reach / 2 + 0.1).clip(1).astype(int)


def _spread(weights: np.ndarray, axes: np.ndarray, extents: np.ndarray) -> np.ndarray:
    """Share each cell's weights among the cells around the place that `axes` take it to."""
    rows, columns, depth = weights.shape
    cells = np.mgrid[:rows, :columns].reshape(2, -1)[::-1].T - (np.array([columns, rows]) - 1) / 2
    places = (cells @ axes.T + (extents - 1) / 2).clip(0, extents - 1)
    across, down = (
        _cubic(np.arange(n)[:, None] - at) for n, at in zip(extents, places.T, strict=True)
    )
    return (down[:, None] * across) @ weights.reshape(-1, depth)


def _cubic(distances: np.ndarray) -> np.ndarray:
    """Return Catmull-Rom weights, which blur less than linear ones. Each column adds up to 1."""
    d = np.abs(distances)
    shares = np.where(d < 1, (1.5 * d - 2.5) * d * d + 1, ((2.5 - d / 2) * d - 4) * d + 2) * (d < 2)
    return shares / shares.sum(axis=0)
