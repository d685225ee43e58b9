import math

import pytest

from detector.errors import SettingsError
from detector.geometry.zones import Zones
from detector.pipeline.expectations import read_expectations

ZONES = Zones.of(["left=0,0,50,50", "right=50,0,99,50"], "right=60,0,60,50")


@pytest.fixture
def read(box_model):
    model = box_model.model.renamed({"target": "bolt", "flag": "left:a=b-1"})
    return lambda *texts, only=False, zones=ZONES: read_expectations(texts, only, model, zones)


@pytest.mark.parametrize(
    ("text", "expected", "reason"),
    [
        ("bolt=0", ("", "bolt", 0, 0), "bolt: 1, wanted 0"),
        (" bolt = 2 - 10 ", ("", "bolt", 2, 10), "bolt: 1, wanted 2 to 10"),
        ("bolt=2–4", ("", "bolt", 2, 4), "bolt: 1, wanted 2 to 4"),
        ("bolt=3-", ("", "bolt", 3, math.inf), "bolt: 1, wanted 3 or more"),
        ("left:a=b-1=4", ("", "left:a=b-1", 4, 4), "left:a=b-1: 1, wanted 4"),
        ("left: bolt=1234567", ("left", "bolt", *[1234567] * 2), "bolt in left: 1, wanted 1234567"),
    ],
)
def test_forms(read, text, expected, reason):
    [each] = read(text)
    assert (each, each.explain(1)) == (expected, reason)
    assert each.is_met(each.low) and not each.is_met(each.low - 1)


@pytest.mark.parametrize(
    "texts",
    ["bolt", "=4", "bolt=-1", "bolt=1.5", "bolt=4-2", "bolt=1 bolt=2", "up:bolt=1", "right:bolt=1"],
)
def test_what_is_unclear_is_refused(read, texts):
    with pytest.raises(SettingsError, match="--expect"):
        read(*texts.split())


def test_only_refuses_other_labels_and_those_in_the_wrong_place(read):
    other = "left:a=b-1"
    assert read("bolt=2", only=True) == [("", "bolt", 2, 2), ("", other, 0, 0)]
    zones = Zones.of(["a=0,0,50,50", "b=50,0,99,50"])
    _, _, *added = read("a:bolt=2", f"b:{other}=1", only=True, zones=zones)
    assert added == [("a", other, 0, 0), ("b", "bolt", 0, 0)]
