"""What the parts of a model share: each is frozen, and is its own entry in the model file."""

from typing import Annotated

import msgspec
import numpy as np
from msgspec import Meta
from numpy.typing import DTypeLike

Number = Annotated[float, Meta(ge=-1e30, le=1e30)]
Size = Annotated[float, Meta(ge=0.01, le=1e9)]  # in pixels
Count = Annotated[int, Meta(ge=0, le=2**62)]


class Record(msgspec.Struct, frozen=True, eq=False, forbid_unknown_fields=True, dict=True):
    """The loader holds each field to its annotation, and then calls `check` for the arrays."""

    def expect(
        self, name: str, dtype: DTypeLike, *shape: int | None, most: float | None = None
    ) -> None:
        """Raise unless the array `name` is as described. None is any length."""
        array, place = getattr(self, name), f"{type(self).__name__}.{name}"
        fits = array.ndim == len(shape) and all(
            wanted in (None, actual) for wanted, actual in zip(shape, array.shape, strict=True)
        )
        if array.dtype != dtype or not fits:
            raise ValueError(
                f"{place} is {array.dtype} {array.shape}, not {np.dtype(dtype)} {shape}"
            )
        if most is not None and not (array.size and -most <= array.min() <= array.max() <= most):
            raise ValueError(f"{place} is out of range")
