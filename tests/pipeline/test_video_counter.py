from dataclasses import replace
from itertools import repeat

import numpy as np
import pytest

from detector import Inspection, Tracker, VideoCounter
from tests.tracking.helpers import SIZE, belt, seen

LANES = {"top": (0, 0, 480, 50), "others": (0, 50, 480, 200)}


def count(inspection, frames):
    tracker, counter = Tracker(), VideoCounter(inspection)
    for found in frames:
        counter.update(tracker.update(found), (480, 200))
    return counter.finish()


@pytest.mark.parametrize("way", [{"distinct": True}, {"line": ["100,0,100,200", "300,0,300,200"]}])
def test_each_object_on_a_belt_is_counted_and_measured_once(box_model, way):
    inspection = Inspection(box_model, region=LANES, pixel_size="1mm", expect={"flag": 36}, **way)
    frames = (replace(f, labels=np.full(len(f), "flag")) for _, f in belt(0, repeat(0.25)))
    totals = count(inspection, frames)
    assert totals.passed and [each["flag"] for each in totals.regions.values()] == [12, 24]
    lengths = totals.sizes["flag"]["length"]
    assert (lengths.count, lengths.mean) == (36, pytest.approx(SIZE))


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        ("---ff---", (0, 0)),
        ("-fff-", (0, 1)),
        ("fffttttt", (1, 0)),
        ("f", (0, 1)),
        ("ff-f", (0, 1)),
    ],
)
def test_a_distinct_object_must_last_and_has_its_usual_label(box_model, labels, expected):
    names = {"f": "flag", "t": "target"}
    frames = [seen([(50, 50)], names[each]) if each in names else seen([]) for each in labels]
    assert tuple(count(Inspection(box_model, distinct=True), frames).counts.values()) == expected
