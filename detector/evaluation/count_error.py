"""How far the number of detections in an image is from the number of its objects."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from detector.datasets.sample import Sample
from detector.evaluation.matching import IGNORED
from detector.evaluation.metrics import ratio
from detector.evaluation.outcomes import Outcomes
from detector.evaluation.tally import OperatingPoint, Tally


@dataclass(frozen=True)
class CountingPoint(OperatingPoint):
    count_error: float


@dataclass(frozen=True, eq=False)
class ImageCounts:
    """For each image and each of some labels: the scores, best first, and the true count."""

    images: list[dict[str, tuple[np.ndarray, int]]]

    @classmethod
    def of(
        cls, matched: Sequence[Outcomes], samples: Sequence[Sample], labels: Mapping[str, int]
    ) -> Self:
        """`labels` gives the index of each in `matched`. Ignored regions count on neither side."""
        return cls(
            [
                {
                    label: (
                        found.scores[(found.labels == index) & (found.claims != IGNORED)],
                        sample.labels.count(label),
                    )
                    for label, index in labels.items()
                }
                for found, sample in zip(matched, samples, strict=True)
            ]
        )

    def metrics(self, thresholds: Mapping[str, float]) -> dict[str, Any]:
        errors = np.array(
            [
                [
                    (scores >= thresholds[label]).sum() - true
                    for label, (scores, true) in each.items()
                ]
                for each in self.images
            ]
        )
        return {
            "count_error": ratio(np.abs(errors).sum(), len(errors)),
            "count_bias": ratio(errors.sum(), len(errors)),
            "exact_counts": ratio(sum(not each.any() for each in errors), len(errors)),
        }

    def exact_ranges(self, label: str) -> np.ndarray:
        """Return `find_exact_range` of the label in each image."""
        return np.reshape([find_exact_range(*image[label]) for image in self.images], (-1, 2))

    def errors_at(self, thresholds: np.ndarray) -> np.ndarray:
        """The mean count error at each threshold, for all labels alike.

        Each detection lowers the error by one until its image has enough, and then raises it.
        """
        cells = [cell for image in self.images for cell in image.values()]
        tally = Tally.of(
            np.concatenate([scores[:true] for scores, true in cells]),
            np.concatenate([scores[true:] for scores, true in cells]),
            sum(true for _, true in cells),
        )
        errors = tally.objects - tally.hits + tally.alarms
        return errors[tally.rows_at(thresholds)] / len(self.images)


def find_exact_range(scores: np.ndarray, objects: int) -> tuple[float, float]:
    """Return the thresholds above which and up to which so many of the scores are reported."""
    ranked = np.r_[1, np.sort(scores)[::-1], np.full(objects + 1, -1)]
    return ranked[objects + 1], ranked[objects]
