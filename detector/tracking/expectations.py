"""How many objects of a label there should be."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from detector.errors import SettingsError

_FORM = re.compile(r"(.+)=\s*(\d{1,9})\s*(?:([-–])\s*(\d{0,9})\s*)?", re.DOTALL)


class Expectation(NamedTuple):
    label: str
    low: int
    high: float

    def is_met(self, counts: Mapping[str, int]) -> bool:
        return self.low <= counts.get(self.label, 0) <= self.high


def parse_expectations(texts: Sequence[str], labels: Sequence[str]) -> list[Expectation]:
    """From `LABEL=N`, `LABEL=LOW-HIGH` or `LABEL=LOW-`. Spaces count only if `labels` have them."""
    expectations: dict[str, Expectation] = {}
    for text in texts:
        if not (match := _FORM.fullmatch(text)):
            raise SettingsError(
                f"Cannot understand --expect {text!r}. Give LABEL=N or LABEL=LOW-HIGH, as in "
                f"{labels[0]}=4, and repeat --expect for each label."
            )
        label, low, dash, high = match.groups()
        label = label if label in labels else label.strip()
        each = Expectation(label, int(low), float(high or math.inf) if dash else int(low))
        if each.low > each.high:
            raise SettingsError(f"No count can meet --expect {text!r}. Put the lower number first.")
        if expectations.setdefault(label, each) != each:
            raise SettingsError(f"--expect names {label!r} twice. Give it one number or range.")
    return list(expectations.values())
