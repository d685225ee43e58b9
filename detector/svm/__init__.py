"""Support vector machines, and the linear classifiers that lead up to them.

Names load on first use, so that running a detector never imports what only training needs.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from detector.svm.expansion import Expansion
    from detector.svm.kernels import Kernel
    from detector.svm.svc import SVC

__all__ = ["SVC", "Expansion", "Kernel"]

_MODULES = {"Expansion": "expansion", "Kernel": "kernels", "SVC": "svc"}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
