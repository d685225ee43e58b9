"""What every result shares: it reads as an object, as a mapping and as JSON."""

from dataclasses import asdict, dataclass, fields
from typing import Any


@dataclass(frozen=True)
class Figures:
    """Plain numbers, text and lists. A figure that the data cannot define is None, never NaN."""

    def __getitem__(self, key: str) -> Any:
        if key not in self:
            raise KeyError(key)
        return getattr(self, key)

    def __contains__(self, key: object) -> bool:
        return key in self.keys()

    def keys(self) -> list[str]:
        """Keyword-only fields are later additions, and come after a subclass's own too."""
        return [field.name for field in sorted(fields(self), key=lambda field: bool(field.kw_only))]

    def to_dict(self) -> dict[str, Any]:
        return dict.fromkeys(self.keys()) | asdict(self)


def ratio(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None
