import numpy as np
import pytest

from detector.errors import SettingsError
from detector.geometry.zones import Zones


@pytest.mark.parametrize(
    ("given", "names"),
    [
        (None, []),
        ([], []),
        ((0, 0, 9, 9), [""]),
        (["0", "0", "9.5", "9"], [""]),
        ([(0, 0), (9, 0), (9, 9)], [""]),
        ("0,0,9,9", [""]),
        (" Fach 1 = 0,0,9,9", ["Fach 1"]),
        (["0,0,9,9", "a=b=0,0,9,9", "=0 0 9 9"], ["region1", "a=b", "region3"]),
        ({"left": (0, 0, 9, 9), 2: "0,0,9,9"}, ["left", "2"]),
    ],
)
def test_names(given, names):
    assert list(Zones.of(given).regions) == names


def test_a_point_may_lie_in_several_regions_or_in_none():
    zones, points = (
        Zones.of(["a=0,0,20,20", "b=10,10,40,30"]),
        np.array([(5, 5), (15, 15), (30, 5)]),
    )
    assert zones.locate(points) == [["a"], ["a", "b"], []] and zones.bounds == (0, 0, 40, 30)
    assert zones.contains(points).tolist() == [True, True, False]
    assert Zones.of().contains(points).all()


def test_what_could_count_nothing_or_is_too_large_is_refused():
    with pytest.raises(SettingsError, match="line out lies outside"):
        Zones.of("0,0,20,20", ["10,0,10,20", "out=30,0,30,20"])
    with pytest.raises(SettingsError, match="10,000 points"):
        Zones.of(["0,0,9,9"] * 2501)
