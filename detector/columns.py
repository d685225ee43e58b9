"""Tables held as one array for each column."""

from collections.abc import Sequence
from typing import Self

import numpy as np


class Columns:
    """The base of a dataclass whose fields are arrays with a row for each item, or None."""

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """Concatenate the rows of one or more tables."""
        first, *rest = [part for part in parts if len(part)] or parts[-1:]
        if not rest:
            return first
        columns = zip(*(vars(part).values() for part in (first, *rest)), strict=True)
        return cls(*(None if each[0] is None else np.concatenate(each) for each in columns))

    def __len__(self) -> int:
        return len(next(iter(vars(self).values())))

    def __getitem__(self, which: slice | np.ndarray) -> Self:
        return type(self)(*(None if c is None else c[which] for c in vars(self).values()))
