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
        return [field.name for field in fields(self)]

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


def ratio(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None


def percent(share: float | None) -> str:
    """One decimal, or more where that would round an imperfect figure to 0% or 100%."""
    if share is None:
        return "–"
    decimals = next((n for n in (1, 2, 3) if 0 < round(100 * share, n) < 100), 4)
    return f"{share:.{decimals if 0 < share < 1 else 1}%}"


def rough_percent(share: float | None) -> str:
    """For a geometric mean, whose smallest values say only that some term was zero."""
    return "–" if share is None else f"{share:.1%}"


def decimal(value: float | None, digits: int = 3) -> str:
    return "–" if value is None else f"{value:.{digits}f}"


def brief(value: float | None) -> str:
    """Three significant digits, for rates that span many powers of ten."""
    return "–" if value is None else f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def printable(text: object) -> str:
    """A user's name or label, with control characters and undecodable bytes spelled out."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in str(text))
