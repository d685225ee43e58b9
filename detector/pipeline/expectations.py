"""How many objects of each label there should be."""

import math
import re
from collections.abc import Sequence
from numbers import Real
from typing import NamedTuple

from detector.errors import SettingsError

_FORM = re.compile(r"(.+)=\s*(\d{1,9})\s*(?:([-–])\s*(\d{0,9})\s*)?", re.DOTALL)


class Expectation(NamedTuple):
    """The lowest and the highest count that pass."""

    low: float
    high: float

    def is_met(self, count: int) -> bool:
        return self.low <= count <= self.high


def as_expectation(label: str, given: object) -> Expectation:
    """Convert a count, or a pair of the lowest and the highest, where None is no limit."""
    match given:
        case Real():
            return as_expectation(label, (given, given))
        case (Real() as low, None):
            return as_expectation(label, (low, math.inf))
        case (Real() as low, Real() as high) if 0 <= float(low) <= float(high):
            return Expectation(float(low), float(high))
    raise SettingsError(
        f"Cannot expect {given!r:.40} of {label!r}. Give a count, or a pair such as (1, 2)."
    )


def parse_expectations(texts: Sequence[str], labels: Sequence[str]) -> dict[str, Expectation]:
    """Read `LABEL=N`, `LABEL=LOW-HIGH` or `LABEL=LOW-`. Spaces count only if `labels` have them."""
    expectations: dict[str, Expectation] = {}
    for text in texts:
        if not (match := _FORM.fullmatch(text)):
            raise SettingsError(
                f"Cannot understand --expect {text!r}. Give LABEL=N or LABEL=LOW-HIGH, as in "
                f"{labels[0]}=4, and repeat --expect for each label."
            )
        label, low, dash, high = match.groups()
        label = label if label in labels else label.strip()
        each = Expectation(int(low), float(high or math.inf) if dash else int(low))
        if each.low > each.high:
            raise SettingsError(f"No count can meet --expect {text!r}. Put the lower number first.")
        if expectations.setdefault(label, each) != each:
            raise SettingsError(f"--expect names {label!r} twice. Give it one number or range.")
    return expectations
