"""How good a model is: rates, curves, average precision, plots and the report."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from detector.evaluation.evaluating import evaluate
    from detector.evaluation.thresholds import choose_threshold

__all__ = ["choose_threshold", "evaluate"]

# Imported on first use, so that a command that needs one small module here loads only that.
_HOMES = {"choose_threshold": "thresholds", "evaluate": "evaluating"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
