"""What every kind of proposal generator offers to the rest of the package."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Self

import numpy as np
from msgspec import Meta
from msgspec.structs import replace

from detector.config import Share
from detector.features.pyramid import Pyramid
from detector.features.window import Window
from detector.geometry.boxes import sizes
from detector.geometry.rotated import as_rotated
from detector.model.proposals.top_k import TopK
from detector.model.record import Number, Record, Size

MARGIN = -1.0  # of an SVM: a negative above it would be a support vector


@dataclass(frozen=True, eq=False)
class Proposals:
    """Windows that may hold an object. Their feature vectors are made only when asked for."""

    decisions: np.ndarray  # the generator's own
    places: np.ndarray  # a row for each window, which `extractor` understands
    extractor: Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]

    def __len__(self) -> int:
        return len(self.decisions)

    def __getitem__(self, which: slice | np.ndarray) -> "Proposals":
        return Proposals(self.decisions[which], self.places[which], self.extractor)

    @classmethod
    def of(cls, decisions: np.ndarray, vectors: np.ndarray, boxes: np.ndarray) -> Self:
        """Wrap windows whose vectors are already made."""
        return cls(decisions, np.arange(len(boxes)), lambda rows: (vectors[rows], boxes[rows]))

    def extract(self) -> tuple[np.ndarray, np.ndarray]:
        """Return each window's feature vector, and the box of the object that it shows."""
        return self.extractor(self.places)


class ProposalGenerator(Record, frozen=True, kw_only=True):
    """The base of every kind. Its defaults suit a kind that gives upright boxes."""

    window: Window
    min_size: Size  # of the objects' heights, in source pixels
    max_size: Size | None
    # Limits on its decisions:
    threshold: Number = MARGIN  # a proposal below this is pruned: it keeps little of its score
    low_threshold: Number = MARGIN  # one below this is dropped,
    peak_tolerance: Annotated[float, Meta(ge=0, le=1e30)] = 0.0  # as is one so far below the next
    top_k: TopK | None = None
    weight: Share = 0.0  # of its decision, in the classifier's

    @staticmethod
    def propose(generators: Sequence[Any], pyramid: Pyramid) -> Iterator[Sequence[Proposals]]:
        """Yield each generator's proposals, in batches. Only a huge image needs more than one.

        It takes all the generators that have this same method, so that they can share work.
        """
        raise NotImplementedError

    def describe(self, pyramid: Pyramid, boxes: np.ndarray, is_crop: bool = False) -> Proposals:
        """Return a proposal on each of the given boxes, whatever its decision."""
        raise NotImplementedError

    def count_windows(self, size: tuple[int, int]) -> int:
        """Return how many windows it considers in an image. Raise `ImageError` if too many."""
        raise NotImplementedError

    @property
    def reports_angles(self) -> bool:
        return False

    @property
    def size_tolerance(self) -> float:
        """The factor by which an object may lie outside the range of heights and be proposed."""
        raise NotImplementedError

    @property
    def linear_weights(self) -> np.ndarray | None:
        """A weight for each byte of the window, if it scores windows that way."""
        return None

    def summary(self) -> dict[str, Any]:
        """Return the values that `detector inspect` shows only for this kind."""
        return {}

    def fit_windows(self, boxes: np.ndarray) -> np.ndarray:
        """Return the nearest shape to each box that its window can take."""
        return boxes

    def heights(self, boxes: np.ndarray) -> np.ndarray:
        """Return each box's height, as `min_size` and `max_size` measure it."""
        return sizes(boxes)[:, 1]

    def upright_boxes(self, boxes: np.ndarray) -> np.ndarray:
        """Return the upright box around each of its boxes, as the annotations would draw it."""
        return boxes

    def rotated_boxes(self, boxes: np.ndarray) -> np.ndarray:
        """Return its boxes with the angles to report."""
        return as_rotated(boxes)

    def reaches(self, boxes: np.ndarray, factor: float) -> np.ndarray:
        """Return whether each box's height is within `factor` of the range."""
        heights, largest = self.heights(boxes), self.max_size or math.inf
        return (heights * factor >= self.min_size) & (heights <= factor * largest)

    def with_sizes(self, min_size: float | None, max_size: float | None) -> Self:
        """Set the bounds that are given. Asking only for larger objects lifts the upper bound."""
        low = min_size or min(self.min_size, max_size or math.inf)
        high = max_size or (self.max_size if low <= self.min_size else None)
        return replace(self, min_size=low, max_size=high)

    def check(self) -> None:
        if self.low_threshold > self.threshold:
            raise ValueError("a proposal generator's thresholds are out of range")
        if self.min_size > (self.max_size or math.inf):
            raise ValueError("a range of sizes is empty")
        self.window.check()
