"""What one template is to learn, and how it reads an image's boxes."""

import math
from dataclasses import dataclass

import numpy as np

from detector.data.sample import Sample
from detector.detection.plan import Sweep
from detector.features.placed import fitted_boxes
from detector.features.window import Window
from detector.geometry.boxes import areas, sizes
from detector.geometry.overlap import nearest
from detector.geometry.suppression import Overlap
from detector.model.parts import SizePrior

BADLY_PLACED = 0.4  # a window that overlaps every object less than this is a negative
_EDGE = 1.5  # pixels: a box this near the image's edge may be cut off by it
_MOSTLY_SEEN = 0.6  # of a cut-off object, for it to be an example


@dataclass(frozen=True, eq=False)
class Target:
    """The objects of a label that lie within a range of shapes and sizes."""

    label: str
    sweep: Sweep
    overlap: Overlap
    aspects: tuple[float, float] = (0, math.inf)  # width over height
    sizes: tuple[float, float] = (0, math.inf)  # square root of the area
    usual_size: SizePrior | None = None  # with no pull or penalty yet

    @property
    def window(self) -> Window:
        return self.sweep.window

    def labelled(self, sample: Sample) -> np.ndarray:
        """All the label's boxes, whether this template or another is to find them."""
        return sample.boxes[[label == self.label for label in sample.labels]]

    def ignored(self, sample: Sample) -> np.ndarray:
        return sample.ignored[[label in (None, self.label) for label in sample.ignored_labels]]

    def owns(self, boxes: np.ndarray) -> np.ndarray:
        width, height = sizes(boxes).T
        aspect, size = width / height, np.sqrt(width * height)
        in_shape = (self.aspects[0] <= aspect) & (aspect < self.aspects[1])
        return in_shape & (self.sizes[0] <= size) & (size < self.sizes[1])

    def objects(self, sample: Sample) -> np.ndarray:
        """The boxes to learn from. One that the edge cuts off is continued past it."""
        boxes = self.labelled(sample)
        boxes = boxes[self.owns(boxes)]
        whole = self._completed(boxes, sample.size)
        return whole[areas(boxes) >= _MOSTLY_SEEN * areas(whole)]

    def is_background(
        self, windows: np.ndarray, sample: Sample, most_iou: float = BADLY_PLACED
    ) -> np.ndarray:
        """Whether each window, given as its object's box, may serve as a negative."""
        boxes, ignored = self.labelled(sample), self.ignored(sample)
        spared = np.concatenate([boxes, ignored])
        if not len(spared):
            return np.ones(len(windows), bool)
        seen = windows.clip(0, sample.size * 2)
        ideal = fitted_boxes(self.window, self._completed(spared, sample.size))
        overlaps = np.maximum(nearest(seen, spared).iou, nearest(windows, ideal).iou)
        return (overlaps < most_iou) & (nearest(seen, ignored).inside <= 0.5)

    def _completed(self, boxes: np.ndarray, size: tuple[int, int]) -> np.ndarray:
        aspect = self.window.object_width / self.window.object_height
        missing = np.maximum(sizes(boxes)[:, ::-1] * (aspect, 1 / aspect) - sizes(boxes), 0)
        before, after = touches_edge(boxes, size)
        return boxes + np.hstack([-missing * (before & ~after), missing * (after & ~before)])


def touches_edge(boxes: np.ndarray, size: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
    """For each box and axis: whether it ends at the image's near edge, and at its far edge."""
    return np.abs(boxes[:, :2]) <= _EDGE, np.abs(boxes[:, 2:] - size) <= _EDGE
