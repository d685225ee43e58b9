"""What every result shares: it reads as an object, as a mapping and as JSON."""

from dataclasses import asdict, dataclass, field, fields
from typing import Any


@dataclass(frozen=True)
class Metrics:
    """Plain numbers, text and lists. A figure that the data cannot define is None, never NaN."""

    def __getitem__(self, key: str) -> Any:
        if key not in self:
            raise KeyError(key)
        return getattr(self, key)

    def __contains__(self, key: object) -> bool:
        return key in self.keys()

    def keys(self) -> list[str]:
        """Keyword-only fields are later additions, and come after a subclass's own too."""
        return [each.name for each in sorted(fields(self), key=lambda each: bool(each.kw_only))]

    def to_dict(self) -> dict[str, Any]:
        return dict.fromkeys(self.keys()) | asdict(self)


@dataclass(frozen=True, kw_only=True)
class Comparable(Metrics):
    """With `against`: the other model's figures, and the objects that only one of the two finds."""

    against: Metrics | None = field(default=None, repr=False)
    gained: list[dict[str, Any]] | None = field(default=None, repr=False)
    lost: list[dict[str, Any]] | None = field(default=None, repr=False)


def ratio(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None
