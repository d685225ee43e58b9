"""A trained model: its settings, and a template for each label and shape."""

from dataclasses import dataclass, field

import numpy as np

from detector.config import Classifier, Settings
from detector.features.window import Window
from detector.geometry.suppression import Overlap
from detector.model.parts import BoxFit, Calibration, KernelMachine, Plane, Screen, SizePrior

# A window that the screen turns away keeps this share of its score. So at any higher threshold
# such windows need no rescoring, and a threshold only ever filters one and the same list.
SCREENED_OUT = 0.25


@dataclass(frozen=True, eq=False)
class Template:
    """Finds objects of one label and about one shape."""

    label: str
    window: Window
    min_size: float  # the object heights that are scanned, in source pixels
    max_size: float | None
    screen: Screen
    cut: float  # the screen passes decisions from here up
    floor: float  # below this, a window is not rescored at any threshold
    slack: float  # nor is one that the screen ranks this far below its neighbour
    classifier_name: Classifier
    classifier: KernelMachine | Plane
    calibration: Calibration
    box_fit: BoxFit | None
    size_prior: SizePrior | None
    overlap: Overlap
    mirrored: bool  # whether it learned from mirror images too

    @property
    def support_vectors(self) -> int:
        return 0 if isinstance(self.classifier, Plane) else len(self.classifier.expansion.vectors)

    def score(self, decisions: np.ndarray, screened: np.ndarray) -> np.ndarray:
        """The scores of windows, from their classifier's and their screen's decisions."""
        return self.calibration.score(decisions) * np.where(screened < self.cut, SCREENED_OUT, 1)


@dataclass(frozen=True, eq=False)
class HeldOut:
    """How one label fared on training images that its classifier had not seen."""

    label: str
    objects: int
    images: int  # whole ones, not crops
    windows: int  # of background
    hits: np.ndarray  # the score of each object that was found at all
    alarms: np.ndarray  # the scores of the strongest false detections
    window_alarms: np.ndarray  # the same before suppression, for rates per window


@dataclass(frozen=True, eq=False)
class Model:
    settings: Settings
    templates: tuple[Template, ...]
    threshold: float
    from_crops: bool
    rival_iou: float = 0.6  # boxes of two labels that overlap more than this are one object
    needs_colour: bool = False  # whether it learned from hues; if not, images are read as grey
    held_out: tuple[HeldOut, ...] = ()
    category_ids: dict[str, int] = field(default_factory=dict)  # of the training annotations
    fingerprints: np.ndarray = field(default_factory=lambda: np.empty(0, np.uint64))  # its images

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(template.label for template in self.templates))
