import pytest

from detector import DetectorError, Inspection
from tests.tracking.helpers import SIZE, seen


def test_an_object_counts_once_in_all_and_in_each_of_its_regions(box_model):
    regions = {"a": (0, 0, 200, 99), "b": (100, 0, 300, 99)}
    inspection = Inspection(box_model, region=regions, expect={"b:flag": 1})
    count = inspection.count(seen([(50, 50), (150, 50), (250, 50), (350, 50)], "flag"))
    assert [each["flag"] for each in (count.counts, *count.regions.values())] == [3, 2, 2]
    assert (count.passed, count.reasons) == (False, ["flag in b: 2, wanted 1"])


def test_cut_objects_are_counted_but_not_measured(box_model):
    inspection, found = Inspection(box_model, pixel_size="2mm"), seen([(20, 50), (90, 50)], "flag")
    count = inspection.count(found, (200, 100))
    lengths = count.sizes["flag"]["length"]
    assert (count.counts["flag"], lengths.count, lengths.mean) == (2, 1, 2 * SIZE)
    with pytest.raises(DetectorError, match="image_size"):
        inspection.count(found)


def test_a_region_that_fails_is_drawn_red(box_model, tray):
    regions = {"a": (5, 5, 75, 115), "b": (85, 5, 155, 115)}
    inspection = Inspection(box_model, region=regions, expect={"a:flag": 0, "b:flag": 1})
    picture = inspection.draw(tray, seen([]))
    assert picture[100, 5, 1] > 200 > 120 > picture[100, 155, 1]
