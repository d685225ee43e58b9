"""The angles and shapes in which an object is sought, all on one upright pyramid."""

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
    """A screen's weights in one pose, and where they lie in the window that holds every pose."""

    weights: np.ndarray
    top: int
    left: int
    gain: float = 1.0  # on the screen's scale; the same in every pose


class Poses(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A screen slides in each combination of an angle and a stretch."""

    angles: Annotated[
        tuple[Annotated[float, Meta(ge=-180, le=180)], ...], Meta(min_length=1, max_length=72)
    ]
    # Of the object's aspect ratio, as a multiple of the window's:
    stretches: Annotated[tuple[Stretch, ...], Meta(min_length=1, max_length=5)]
    stretch_range: tuple[Stretch, Stretch]  # further than this, a window does not follow its box
    coarseness: Annotated[float, Meta(ge=1, le=4)] = 1.0  # the screen's cell over the window's
    period: Period = 360  # the turn after which the object looks the same
    roundness: Annotated[float, Meta(ge=1, le=8)] = 1.0  # see `geometry.rotated.enclosing_boxes`

    def table(self) -> np.ndarray:
        """A row for each pose: the factors on the width and the height, and the angle."""
        return np.array([(s**0.5, s**-0.5, a) for s in self.stretches for a in self.angles])

    def windows_on(self, window: Window, boxes: np.ndarray) -> np.ndarray:
        """Boxes of the same centre, area and angle, as near their shape as the window stretches."""
        width, height = (sizes(boxes) / window.object_size).T
        stretch = np.sqrt((width / height).clip(*self.stretch_range))
        size = np.sqrt(width * height)[:, None] * np.column_stack([stretch, 1 / stretch])
        return move_boxes(boxes, centres(boxes), size * window.object_size)

    def enclosing(self, window: Window) -> Window:
        """The upright window, of the screen's larger cells, that holds this one in every pose."""
        columns, rows = np.max([_extents(window, axes) for axes in self._axes()], axis=0).tolist()
        side = min(window.object_size) / self.coarseness  # so near an edge may a centre be
        return replace(window, columns=columns, rows=rows, object_width=side, object_height=side)

    def filters(self, window: Window, weights: np.ndarray) -> list[Filter]:
        """The weights of a screen, resampled into each pose. They only approximate its decision."""
        [grid], whole = window.grids(weights.astype(np.float32)).values(), self.enclosing(window)
        posed = []
        for (*_, angle), axes in zip(self.table(), self._axes(), strict=True):
            turned = np.zeros_like(grid)
            for each in window.extractors:
                turned[..., each.channels] = each.turn(grid[..., each.channels], angle)
            posed.append(_spread(turned, axes, _extents(window, axes)))
        gain = max(float(np.abs(each).max()) for each in posed) / 127 or 1.0
        return [
            Filter(
                np.round(each / gain).astype(np.int8),
                (whole.rows - each.shape[0]) // 2,
                (whole.columns - each.shape[1]) // 2,
                gain,
            )
            for each in posed
        ]

    def _axes(self) -> np.ndarray:
        table = self.table()
        return rotation_matrices(table[:, 2]) * table[:, None, :2] / self.coarseness


def _extents(window: Window, axes: np.ndarray) -> np.ndarray:
    """Cells across and down, in pairs. The tips of the corners weigh little, and are let go."""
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
    """Catmull-Rom's shares, which blur less than linear ones. Each column adds up to 1."""
    d = np.abs(distances)
    shares = np.where(d < 1, (1.5 * d - 2.5) * d * d + 1, ((2.5 - d / 2) * d - 4) * d + 2) * (d < 2)
    return shares / shares.sum(axis=0)
