"""What every classifier shares: scikit-learn's protocol, without depending on that library."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, fields
from functools import cache
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from detector.errors import DetectorError, SettingsError
from detector.svm.checks import as_matrix, check_columns, column_names, scikit_learn_class
from detector.svm.points import Matrix


class NotFittedError(DetectorError, AttributeError):
    """A classifier was used before `fit`."""

    def __reduce__(self) -> tuple[Any, ...]:
        return _not_fitted, self.args


def _not_fitted(message: str) -> NotFittedError:
    return _not_fitted_class()(message)


@cache
def _not_fitted_class() -> type[NotFittedError]:
    """Return an error class that is also scikit-learn's, so that a program may catch either."""
    theirs = scikit_learn_class("NotFittedError", ValueError)
    return type("NotFittedError", (NotFittedError, theirs), {"__module__": __name__})


@dataclass(eq=False)
class Classifier(ABC):
    """Settings are dataclass fields, checked by `fit`. What it learns ends in an underscore."""

    _multi_class: ClassVar[bool] = False
    _estimator_type: ClassVar[str] = "classifier"  # what scikit-learn read before 1.6

    @abstractmethod
    def predict(self, X: Matrix) -> np.ndarray: ...

    def score(self, X: Matrix, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Return the share of rows that are predicted correctly."""
        predicted, labels = self.predict(X), np.ravel(y)
        if len(labels) != len(predicted):
            raise DetectorError(f"X has {len(predicted)} rows, but y has {len(labels)}.")
        weights = None if sample_weight is None else np.asarray(sample_weight)
        return float(np.average(predicted == labels, weights=weights))

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def set_params(self, **settings: Any) -> Self:
        known = self.get_params()
        for name, value in settings.items():
            if name not in known:
                raise SettingsError(f"Unknown setting {name!r}; choose from {', '.join(known)}.")
            setattr(self, name, value)
        return self

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, InputTags, Tags, TargetTags

        return Tags(
            estimator_type="classifier",
            target_tags=TargetTags(required=True),
            classifier_tags=ClassifierTags(multi_class=self._multi_class),
            input_tags=InputTags(sparse=True),
        )

    def _record_features(self, X: Matrix, width: int) -> None:
        """Record the number and names of the features, as the last step of `fit`."""
        self.n_features_in_ = width
        vars(self).pop("feature_names_in_", None)
        if names := column_names(X):
            self.feature_names_in_ = np.array(names, object)

    def _as_fitted(self, X: Matrix) -> Matrix:
        """Return X as a matrix, checked against what `fit` saw."""
        name, width = type(self).__name__, getattr(self, "n_features_in_", None)
        if width is None:
            raise _not_fitted(f"This {name} is not fitted yet. Call fit first.")
        if hasattr(self, "feature_names_in_") and (given := column_names(X)):
            check_columns(given, self.feature_names_in_.tolist())
        matrix = as_matrix(X)
        if matrix.shape[1] != width:
            raise DetectorError(
                f"X has {matrix.shape[1]} features, but {name} is expecting {width} features "
                "as input."
            )
        return matrix
