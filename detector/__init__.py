"""Train an object detector from your own images, on a CPU.

model = detector.train(positives="pos", negatives="neg")  # or boxes="annotations"
found = model.detect("street.jpg")
figures = detector.evaluate(model, boxes="test.json")
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from detector.config import Settings
    from detector.datasets.detections import Detections
    from detector.detection.detector import Detector, load
    from detector.errors import Cancelled, DetectorError
    from detector.evaluation.thresholds import choose_threshold, choose_thresholds
    from detector.io.video.streams import read_frames
    from detector.io.watching import watch_folder
    from detector.pipeline.coco import coco_results
    from detector.pipeline.counting import CountingRun
    from detector.pipeline.run import DetectionRun
    from detector.reporting.evaluating import evaluate
    from detector.tracking.line_counter import LineCounter
    from detector.tracking.tracker import Tracker
    from detector.training.train import train

__version__ = "1.1.0"
__all__ = [
    "Cancelled",
    "CountingRun",
    "DetectionRun",
    "Detections",
    "Detector",
    "DetectorError",
    "LineCounter",
    "Settings",
    "Tracker",
    "choose_threshold",
    "choose_thresholds",
    "coco_results",
    "evaluate",
    "load",
    "read_frames",
    "train",
    "watch_folder",
]

# Imported on first use, so that `detector --help` loads nothing heavy.
_HOMES = {
    "Cancelled": "errors",
    "CountingRun": "pipeline.counting",
    "DetectionRun": "pipeline.run",
    "Detections": "datasets.detections",
    "Detector": "detection.detector",
    "DetectorError": "errors",
    "LineCounter": "tracking.line_counter",
    "Settings": "config",
    "Tracker": "tracking.tracker",
    "choose_threshold": "evaluation.thresholds",
    "choose_thresholds": "evaluation.thresholds",
    "coco_results": "pipeline.coco",
    "evaluate": "reporting.evaluating",
    "load": "detection.detector",
    "read_frames": "io.video.streams",
    "train": "training.train",
    "watch_folder": "io.watching",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'detector' has no attribute {name!r}")
    return getattr(import_module(f"detector.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
