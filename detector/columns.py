"""Tables held as one array for each column."""

from collections.abc import Sequence
from typing import Self

import numpy as np


class Columns:
    """The base of a dataclass whose fields are arrays with a row for each item."""

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """The rows of one table after those of another. There must be at least one."""
        if len(parts) == 1:
            return parts[0]
        return cls(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))

    def __len__(self) -> int:
        return len(next(iter(vars(self).values())))

    def __getitem__(self, which: slice | np.ndarray) -> Self:
        return type(self)(*(column[which] for column in vars(self).values()))
