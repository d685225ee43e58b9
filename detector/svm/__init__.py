"""Support vector machines, and the linear classifiers that lead up to them.

Names load on first use, so that running a detector never imports what only training needs.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from detector.svm.baselines.fisher import Fisher as Fisher
    from detector.svm.baselines.linear_program import LinearProgram as LinearProgram
    from detector.svm.baselines.logistic import LogisticRegression as LogisticRegression
    from detector.svm.baselines.perceptron import Perceptron as Perceptron
    from detector.svm.checks import ConvergenceWarning as ConvergenceWarning
    from detector.svm.checks import NotSeparableError as NotSeparableError
    from detector.svm.expansion import Expansion as Expansion
    from detector.svm.kernels import Kernel as Kernel
    from detector.svm.svc import SVC as SVC

_MODULES = {
    "SVC": "svc",
    "ConvergenceWarning": "checks",
    "Expansion": "expansion",
    "Fisher": "baselines.fisher",
    "Kernel": "kernels",
    "LinearProgram": "baselines.linear_program",
    "LogisticRegression": "baselines.logistic",
    "NotSeparableError": "checks",
    "Perceptron": "baselines.perceptron",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
