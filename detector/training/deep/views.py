"""Augmented views of the training images. A network's map changes with every flip, zoom or turn."""

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np
from msgspec import structs

from detector.config import Settings
from detector.datasets.sample import Sample
from detector.features.deep import Network
from detector.features.pyramid import Pyramid
from detector.features.window import Window
from detector.geometry.boxes import around, centres, sizes
from detector.geometry.rotated import as_rotated, enclosing_boxes, rotate_boxes, rotation_matrices
from detector.training.dataset import Source
from detector.training.deep.crowds import Crowd, plan_crowd

_ZOOMS = (-0.4, 0.2)  # the range of the log; a smaller view costs less
_MOST_VIEWS = 6  # of one image
_CROWDED_VIEWS, _CROWDED_OBJECTS = 0.1, 0.3  # at most, as shares of the others
_SMALLEST_CROWD = 5


@dataclass(frozen=True, eq=False)
class View:
    source: Source
    number: int = 0  # the first shows the image as it is
    is_mirrored: bool = False
    zoom: float = 1.0
    degrees: float = 0.0
    crowd: Crowd | None = None

    @property
    def sample(self) -> Sample:
        """Its annotations, before they are mirrored or rotated."""
        return self.crowd.annotate(self.source.sample) if self.crowd else self.source.sample

    def random(self, seed: int) -> np.random.Generator:
        """Return its own stream, so that results do not depend on which thread takes it."""
        return np.random.default_rng([seed, self.source.index, self.number])

    def open(self) -> tuple[Pyramid, Sample]:
        """Return the image and its annotations, mirrored and rotated."""
        sample, pixels = self.sample, self.source.sample.pixels(True)
        if self.crowd:
            pixels = self.crowd.paste(sample, pixels)
        if self.is_mirrored or self.degrees:
            matrix = rotation_matrices(self.degrees)[0] * (-1 if self.is_mirrored else 1, 1)
            is_sideways = abs(matrix[0, 1]) > abs(matrix[0, 0])
            size = sample.size[::-1] if is_sideways else sample.size
            middles = np.subtract(size, 1) / 2, np.subtract(sample.size, 1) / 2
            affine = np.column_stack([matrix, middles[0] - matrix @ middles[1]])
            pixels = cv2.warpAffine(pixels, affine, size, borderValue=cv2.mean(pixels))
            sample = self._move_annotations(matrix, size)
        return Pyramid(pixels, is_reused=True), sample

    def network(self, network: Network) -> Network:
        """Return the network at this view's zoom."""
        stride = network.input_size.stride / self.zoom
        return structs.replace(
            network, input_size=structs.replace(network.input_size, stride=stride)
        )

    def window(self, window: Window) -> Window:
        assert window.network
        return structs.replace(window, network=self.network(window.network))

    def _move_annotations(self, matrix: np.ndarray, size: tuple[int, int]) -> Sample:
        """Objects whose centres leave the image become ignored regions."""
        sample = self.sample

        def move(boxes: np.ndarray) -> np.ndarray:
            middles = (centres(boxes) - np.divide(sample.size, 2)) @ matrix.T + np.divide(size, 2)
            degrees = as_rotated(boxes)[:, 4] * (-1 if self.is_mirrored else 1) + self.degrees
            return rotate_boxes(around(middles, sizes(boxes)), degrees)

        outlines, boxes = move(sample.outlines), enclosing_boxes(move(sample.boxes))
        inside = ((centres(boxes) > 0) & (centres(boxes) < size)).all(axis=1)
        return replace(
            sample,
            size=size,
            boxes=boxes[inside],
            rotated=outlines[inside],
            labels=tuple(sample.labels[row] for row in np.flatnonzero(inside)),
            ignored=np.vstack([enclosing_boxes(move(sample.ignored)), boxes[~inside]]),
            ignored_labels=sample.ignored_labels + (None,) * int((~inside).sum()),
            rejected=enclosing_boxes(move(sample.rejected)),
        )


def plan_views(sources: list[Source], total: float, settings: Settings) -> list[View]:
    """Return each image as it is, and further views of those with objects, up to about `total`."""
    with_objects = sum(len(each.sample.boxes) > 0 for each in sources)
    further, views = min((total - len(sources)) / with_objects, _MOST_VIEWS - 1), []
    for source in sources:
        random = source.random(settings.seed)
        count = math.floor(further + random.random()) * (len(source.sample.boxes) > 0)
        views.append(View(source))
        for number in range(1, count + 1):
            is_mirrored = number % 2 == 1 and settings.mirror is not False
            zoom, turn = math.exp(random.uniform(*_ZOOMS)), random.uniform(-1, 1)
            views.append(View(source, number, is_mirrored, zoom, turn * (settings.rotation or 0)))
    return views


def plan_crowded_views(views: list[View], seed: int) -> list[View]:
    """Return a few further views, in which objects touch."""
    random, crowded = np.random.default_rng(seed), list[View]()
    room = _CROWDED_OBJECTS * sum(len(each.source.sample.boxes) for each in views)
    for index in random.permutation(len(views)):
        view, sample = views[index], views[index].source.sample
        if room <= 0 or len(crowded) >= _CROWDED_VIEWS * len(views):
            break
        if (
            len(sample.boxes)
            and len((crowd := plan_crowd(sample, random)).shifts) >= _SMALLEST_CROWD
        ):
            crowded.append(replace(view, number=view.number + _MOST_VIEWS, crowd=crowd))
            room -= len(crowd.shifts)
    return crowded
