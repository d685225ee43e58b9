"""What a run gives for each image or frame, and its account of all inputs."""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from detector.datasets.detections import Detections
from detector.detection.views import Scale, View


class Result(NamedTuple):
    """The objects in one image or frame, or the reason that it was not examined."""

    name: str
    found: Detections | None
    frame: int | None = None  # of a video, or a page of a TIFF, from 0
    time: float | None = None
    error: str | None = None
    size: tuple[int, int] | None = None  # width and height, if it was examined
    warning: str | None = None  # why `found` cannot be trusted
    scale: Scale = (1.0, 1.0)  # of the objects' width and height, against training


@dataclass
class Tally:
    """Each input ends as examined, failed or left out. Summaries and verdicts rest on this."""

    examined: int = 0  # inputs that were examined from start to end
    failed: list[str] = field(default_factory=list)  # the names of those that were not
    left_out: list[str] = field(default_factory=list)  # files that were not taken for inputs
    is_finished: bool = False  # whether the run has come to its end
    objects: int = 0  # a tracked one counts once
    kinds: Counter[str] = field(default_factory=Counter)  # of the inputs, even if examined in part
    warned: list[str] = field(default_factory=list)  # the inputs that got a warning
    views: Counter[View] = field(default_factory=Counter)  # of the images and frames

    @property
    def is_complete(self) -> bool:
        """Whether the run has ended, and has examined every input."""
        return self.is_finished and not self.failed
