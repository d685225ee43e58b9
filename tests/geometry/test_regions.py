import numpy as np
import pytest
import shapely

from detector.errors import SettingsError
from detector.geometry.regions import Line, Region


@pytest.mark.parametrize(
    "given",
    [
        "10,20,110,70",
        " 110, 70, 10, 20 ",
        "10,20 110,20 110,70 10,70",
        "(10,20);(110,70)",
        "[[10.0, 20], [1.1e2, 70]]",
        (10, 20, 110, 70),
        np.array([[[10, 20]], [[110, 20]], [[110, 70]], [[10, 70]]]),  # an OpenCV contour
    ],
)
def test_ways_to_write_a_rectangle(given):
    region = Region.of(given)
    assert region.bounds == (10, 20, 110, 70)
    points = np.array([(10, 20), (109.9, 69.9), (110, 40), (50, 70), (9, 40)])
    assert region.contains(points).tolist() == [True, True, False, False, False]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("", "X1,Y1,X2,Y2"),
        ("1,2,3,4,5", "X1,Y1,X2,Y2"),
        ("100x200+3+4", "100x200"),
        ("0,0,nan,9", "nan"),
        ([[0, 0, 9, 9], [20, 20, 30, 30]], "X1,Y1,X2,Y2"),
        ({"x": 1}, "X1,Y1,X2,Y2"),
        ("5,5,5,50", "no area"),
        ("0,0,5,5,9,9", "no area"),
        ("0.1,0.1,0.5,1", "fractions"),
        (range(2002), "limit"),
    ],
)
def test_a_bad_region_is_explained(given, message):
    with pytest.raises(SettingsError, match=message):
        Region.of(given)


@pytest.mark.parametrize("seed", range(10))
def test_polygons_agree_with_shapely(seed):
    random = np.random.default_rng(seed)
    turns = np.sort(random.uniform(0, 2 * np.pi, 12))
    outline = random.uniform(10, 50, (12, 1)) * np.column_stack([np.cos(turns), np.sin(turns)])
    points = random.uniform(-50, 50, (500, 2))
    expected = shapely.contains_xy(shapely.Polygon(outline), *points.T)
    assert expected.any() and (Region.of(outline).contains(points) == expected).all()


def test_regions_that_share_an_edge_share_no_point():
    points = np.indices((30, 30)).reshape(2, -1).T
    first, second = (
        Region.of(each).contains(points) for each in ("0,0,30,0,30,30", "0,0,30,30,0,30")
    )
    assert (first ^ second).all()


@pytest.mark.parametrize(
    ("ends", "directions"),
    [([(50, 0), (60, 90)], ("right", "left")), ([(0, 60), (90, 50)], ("down", "up"))],
)
def test_the_sides_of_a_line_do_not_depend_on_which_end_is_first(ends, directions):
    for line in (Line.of(ends), Line.of(ends[::-1])):
        assert line.directions == directions
        assert line.across(np.array([100, 100])) > 0 > line.across(np.array([0, 0]))
        assert line.along(line.points).tolist() == [0, 1]


@pytest.mark.parametrize("given", ["5,5,5,5", "0,0,5,5,9,0", "50"])
def test_a_bad_line_is_explained(given):
    with pytest.raises(SettingsError, match="two ends"):
        Line.of(given)
