"""Train an object detector from your own images, on a CPU.

model = detector.train(positives="pos", negatives="neg")  # or boxes="annotations"
found = model.detect("street.jpg")
figures = detector.evaluate(model, boxes="test.json")
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from detector.boxes import Detections
    from detector.config import Settings
    from detector.errors import DetectorError
    from detector.evaluation import choose_threshold, evaluate
    from detector.scanning.detector import Detector, load
    from detector.training import train

__version__ = "1.0.0"
__all__ = [
    "Detections",
    "Detector",
    "DetectorError",
    "Settings",
    "choose_threshold",
    "evaluate",
    "load",
    "train",
]

# Imported on first use, so that `detector --help` loads nothing heavy.
_HOMES = {
    "Detections": "boxes",
    "Detector": "scanning.detector",
    "DetectorError": "errors",
    "Settings": "config",
    "choose_threshold": "evaluation",
    "evaluate": "evaluation",
    "load": "scanning.detector",
    "train": "training",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'detector' has no attribute {name!r}")
    return getattr(import_module(f"detector.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
