import math

import pytest

from detector.errors import SettingsError
from detector.pipeline.expectations import parse_expectations

LABELS = ("bolt", "a=b-1")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("bolt=0", ("bolt", 0, 0)),
        (" bolt = 2 - 10 ", ("bolt", 2, 10)),
        ("bolt=2–4", ("bolt", 2, 4)),
        ("bolt=3-", ("bolt", 3, math.inf)),
        ("a=b-1=4", ("a=b-1", 4, 4)),
    ],
)
def test_forms(text, expected):
    [(label, each)] = parse_expectations([text], LABELS).items()
    assert (label, *each) == expected
    assert each.is_met(each.low) and not each.is_met(each.low - 1)


@pytest.mark.parametrize(
    "texts", ["bolt", "=4", "bolt=-1", "bolt=1.5", "bolt=4-2", "bolt=1 bolt=2"]
)
def test_what_is_unclear_is_refused(texts):
    with pytest.raises(SettingsError, match="--expect"):
        parse_expectations(texts.split(), LABELS)
