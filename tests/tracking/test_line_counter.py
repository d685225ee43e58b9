from dataclasses import replace
from itertools import repeat

import numpy as np
import pytest

from detector import LineCounter, Tracker
from detector.errors import SettingsError
from tests.tracking.helpers import belt, seen

LINE = (100, 0, 100, 200)
JITTER = [97, 104, 95, 103, 98, 105, 96]


def follow(counter, xs, y=50, labels=None):
    """One object, which is unseen where x is None. Gives the directions of its crossings."""
    crossings = []
    for x, label in zip(xs, labels or repeat("part"), strict=False):
        found = seen([] if x is None else [(x, y)], label)
        crossings += counter.update(replace(found, track_ids=np.ones(len(found), int)))
    return [each.direction for each in crossings + counter.finish()]


@pytest.mark.parametrize(
    ("xs", "directions"),
    [
        ([60, 80, 100, 120], ["right"]),
        ([140, 60], ["left"]),
        ([60, None, None, None, 140], ["right"]),
        ([60, *JITTER, 140], ["right"]),
        ([60, *JITTER, 60], []),
        ([*JITTER, 103], []),
        ([93, 107], ["right"]),
        ([96, 116, 136], ["right"]),
        ([64, 84, 104], ["right"]),
        ([64, 84, 104, *[None] * 40], ["right"]),
        ([60, 140, 60, 140], ["right", "left", "right"]),
    ],
)
def test_an_object_counts_once_however_it_crosses(xs, directions):
    counter = LineCounter(LINE)
    assert follow(counter, xs) == directions
    assert counter.counts["part"] == bool(directions)
    for way in ("right", "left"):
        assert counter.directions[way]["part"] == directions.count(way)


def test_an_object_that_passes_beyond_an_end_does_not_count():
    assert follow(LineCounter(LINE), [60, 140], y=210) == []


def follow_in_view(xs, line, **options):
    counter = LineCounter((line, 0, line, 200), **options)
    for x in xs:
        found = seen([] if x is None else [(x, 50)])
        counter.update(replace(found, track_ids=np.ones(len(found), int)), (300, 200))
    counter.finish()
    return {way: counts.total() for way, counts in counter.directions.items() if counts}


ACROSS = list(range(22, 280, 8))


@pytest.mark.parametrize("line", [5, 20, 24, 150, 276, 295])
def test_a_line_may_lie_at_the_edge_of_the_image(line):
    assert follow_in_view([None, *ACROSS, None], line) == {"right": 1}
    assert follow_in_view([None, *ACROSS[::-1], None], line) == {"left": 1}


def test_a_path_is_extended_only_where_it_came_into_view_or_left_it():
    assert follow_in_view(ACROSS, 10) == follow_in_view(ACROSS, 290) == {}  # at the video's ends
    middle = [None, *range(104, 200, 8), None]
    assert follow_in_view(middle, 100) == follow_in_view(middle, 200) == {}
    assert follow_in_view(middle, 100, regions=[(100, 0, 200, 200)]) == {"right": 1}
    assert follow_in_view([None, *[22, 24] * 5, None], 10) == {}


def test_the_label_is_the_one_that_it_mostly_had():
    follow(counter := LineCounter(LINE), [40, 60, 80, 120], labels="aaab")
    assert counter.counts == {"a": 1}


def test_detections_must_be_tracked_first():
    with pytest.raises(SettingsError, match="Tracker"):
        LineCounter(LINE).update(seen([]))


@pytest.mark.parametrize("seed", range(3))
def test_a_fast_belt_with_many_misses_is_counted_exactly(seed):
    tracker, counter = Tracker(), LineCounter((240, 0, 240, 200))
    for _, found in belt(seed, repeat(0.5), missed=0.3):
        counter.update(tracker.update(found))
    assert counter.directions == {"right": {"part": 36}, "left": {}}
