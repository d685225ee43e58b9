"""How many objects of each label there should be, in all or in a region or at a line."""

import math
import re
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import NamedTuple, TypeAlias

from detector.errors import SettingsError
from detector.geometry.zones import Zones
from detector.model.model import Model

Range: TypeAlias = tuple[float, float | None]  # the lowest and the highest; None is no limit
# A mapping from `[ZONE:]LABEL` to a count or a range, or texts of the form `[ZONE:]LABEL=N`.
Expected: TypeAlias = Mapping[str, int | Range] | Sequence[str] | None

_FORM = re.compile(r"(.+)=\s*(\d{1,9})\s*(?:([-–])\s*(\d{0,9})\s*)?", re.DOTALL)


class Expectation(NamedTuple):
    """The lowest and the highest count of a label that pass."""

    zone: str  # the name of a region or a line, or "" for the total
    label: str
    low: float
    high: float

    def is_met(self, count: int) -> bool:
        return self.low <= count <= self.high

    def explain(self, count: int) -> str:
        """Say what was found and what was wanted, as in `bolt: 1, wanted 2`."""
        low, high = f"{self.low:.10g}", f"{self.high:.10g}"
        wanted = f"{low} or more" if math.isinf(self.high) else f"{low} to {high}"
        place = f" in {self.zone}" if self.zone else ""
        return f"{self.label}{place}: {count}, wanted {low if low == high else wanted}"


def read_expectations(given: Expected, only: bool, model: Model, zones: Zones) -> list[Expectation]:
    """Check what is expected. With `only`, none is expected of the labels that are not named."""
    if isinstance(given, Mapping):
        pairs = [(str(key), _as_range(key, value)) for key, value in given.items()]
    elif isinstance(given, list | tuple | None):
        pairs = [_parse(str(text), model.labels[0]) for text in given or ()]
    else:
        raise SettingsError("Give `expect` as a mapping from labels to counts.")
    ranges: dict[tuple[str, str], tuple[float, float]] = {}
    for key, wanted in pairs:
        if ranges.setdefault(_split_key(key, model, zones), wanted) != wanted:
            raise SettingsError(f"--expect names {key!r} twice. Give it one number or range.")
    if only:
        named = {label for _, label in ranges}
        ranges |= {("", label): (0, 0) for label in model.labels if label not in named}
        for zone in dict.fromkeys(zone for zone, _ in ranges if zone):
            for label in model.labels:
                if ("", label) not in ranges:  # it is expected only in other zones
                    ranges.setdefault((zone, label), (0, 0))
    return [Expectation(*key, *wanted) for key, wanted in ranges.items()]


def _as_range(key: object, given: object) -> tuple[float, float]:
    match given:
        case Real():
            return _as_range(key, (given, given))
        case (Real() as low, None):
            return _as_range(key, (low, math.inf))
        case (Real() as low, Real() as high) if 0 <= float(low) <= float(high):
            return float(low), float(high)
    raise SettingsError(
        f"Cannot expect {given!r:.40} of {key!r}. Give a count, or a pair such as (1, 2)."
    )


def _parse(text: str, example: str) -> tuple[str, tuple[float, float]]:
    """Read `KEY=N`, `KEY=LOW-HIGH` or `KEY=LOW-`."""
    if not (match := _FORM.fullmatch(text)):
        raise SettingsError(
            f"Cannot understand --expect {text!r:.80}. Give LABEL=N or LABEL=LOW-HIGH, as in "
            f"{example}=4, and repeat --expect for each label."
        )
    key, low, dash, high = match.groups()
    wanted = int(low), float(high or math.inf) if dash else int(low)
    if wanted[0] > wanted[1]:
        raise SettingsError(f"No count can meet --expect {text!r}. Put the lower number first.")
    return key, wanted


def _split_key(key: str, model: Model, zones: Zones) -> tuple[str, str]:
    """Split `[ZONE:]LABEL`. Colons and spaces belong to a label if the model's label has them."""
    label = key if key in model.labels else key.strip()
    if label not in model.labels:
        names = [*zones.region_names, *zones.line_names]
        zone, colon, rest = map(str.strip, label.partition(":"))
        if colon and names.count(zone) == 1:
            model.check_labels([rest])
            return zone, rest
        if colon:
            raise SettingsError(
                f"--expect {key!r:.60} needs one region or line called {zone!r:.40}, and there are "
                f"{names.count(zone)}. Name one as in --region NAME=X1,Y1,X2,Y2."
            )
    model.check_labels([label])
    return "", label
