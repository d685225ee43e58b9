from itertools import cycle, repeat

import numpy as np
import pytest

from detector import Tracker
from detector.errors import SettingsError
from tests.tracking.helpers import SIZE, belt, seen


def identities(tracker, frames):
    return [tracker.update(seen(each)).track_ids.tolist() for each in frames]


def test_fast_objects_that_pass_each_other_keep_their_identities():
    frames = [[(x, 50), (400 - x, 60)] for x in range(10, 400, SIZE // 2)]
    assert identities(Tracker(), frames) == [[1, 2]] * len(frames)


@pytest.mark.parametrize(("patience", "expected"), [(5, 1), (4, 2)])
def test_an_object_may_go_unseen_for_a_while(patience, expected):
    frames = [[] if 5 <= n < 10 else [(20 * n, 50)] for n in range(12)]
    assert identities(Tracker(patience), frames)[-1] == [expected]


def test_frame_numbers_bridge_dropped_frames():
    tracker, numbers = Tracker(), [0, 1, 2, 3, 9, 10, 20, 21]
    assert {tracker.update(seen([(20 * n, 50)]), n).track_ids[0] for n in numbers} == {1}
    with pytest.raises(SettingsError, match="out of order"):
        tracker.update(seen([]), 21)


def row_at(shift):
    """Evenly spaced objects, which a wrong guess at the motion takes for their neighbours."""
    return seen([(shift + 70 * n, 50) for n in range(4)])


@pytest.mark.parametrize("unit", [1e-3, 1 / 30, 60])
def test_times_in_any_unit_bridge_dropped_frames(unit):
    tracker, numbers = Tracker(), [n for n in range(60) if n % 25 < 20]
    for n in numbers:
        assert tracker.update(row_at(8 * n), time=unit * n).track_ids.tolist() == [1, 2, 3, 4]


def test_the_frame_rate_may_change():
    tracker, times = Tracker(), [*range(20), *range(20, 120, 5), *range(120, 140)]
    for n in times:
        assert tracker.update(row_at(8 * n), time=n).track_ids.tolist() == [1, 2, 3, 4]


@pytest.mark.parametrize("is_frozen", [True, False])
@pytest.mark.parametrize("pause", [1, 5, 12])
def test_a_picture_that_freezes_is_told_from_a_belt_that_stops(is_frozen, pause):
    steps = [8] * 10 + [0] * pause + [8 + 8 * pause * is_frozen] + [8] * 5
    tracker = Tracker()
    ids = [tracker.update(row_at(x)).track_ids.tolist() for x in np.cumsum(steps)]
    assert ids == [[1, 2, 3, 4]] * len(steps)


@pytest.mark.parametrize("speed", [1.4, 2, 2.8])
def test_lone_fast_objects_are_followed_either_way(speed):
    places = [[(SIZE * speed * n, 50)] for n in range(5)]
    frames = [*places, *[[]] * 3, *places[::-1]]
    assert identities(Tracker(), frames) == [[1]] * 5 + [[]] * 3 + [[2]] * 5


def test_a_fast_object_does_not_blind_it_to_the_slow_crowd_that_follows():
    fast = [[(50, 2.8 * SIZE * n)] for n in range(4)]
    crowd = [[(300 + 4 * n, 50), (350 + 4 * n, 50)] for n in range(6)]
    *_, earlier, last = identities(Tracker(), [*fast, [], *crowd])
    assert earlier == last


def test_a_missed_object_in_a_slow_crowd_does_not_leap_to_its_neighbour():
    places = np.array([(80 * n, 50) for n in range(6)])
    assert identities(Tracker(), [places[:5], places[[0, 1, 2, 3, 5]] + 4])[1] == [1, 2, 3, 4, 6]


def test_a_lone_object_may_stop_and_start_at_once():
    places = np.cumsum(([SIZE / 2] * 8 + [0] * 8) * 3)
    assert identities(Tracker(), [[(x, 50)] for x in places]) == [[1]] * len(places)


def test_a_label_that_flickers_is_one_object_but_labels_tell_neighbours_apart():
    tracker = Tracker()
    assert [tracker.update(seen([(50, 50)], label)).track_ids[0] for label in "aaba"] == [1] * 4
    tracked = tracker.update(seen([(47, 50), (55, 50)], ["b", "a"]))
    assert [each["track"] for each in tracked.records()] == [2, 1]


@pytest.mark.parametrize("steps", [repeat(0.5), repeat(1.0), cycle([0.5] * 7 + [0] * 7)])
@pytest.mark.parametrize("seed", range(2))
def test_like_objects_on_a_belt_keep_their_identities_across_the_middle(steps, seed):
    tracker, pairs = Tracker(), set()
    for which, found in belt(seed, steps):
        tracked = tracker.update(found)
        assert len(set(tracked.track_ids)) == len(found)
        is_midway = np.abs(found.boxes[:, 0] - 240) < 120
        pairs |= set(zip(which[is_midway], tracked.track_ids[is_midway], strict=True))
    assert len(pairs) == len({track for _, track in pairs}) == 36


def test_a_crowd_that_is_already_moving_fast_is_followed_from_the_first_frame():
    grid = 80 * np.indices((40, 40)).reshape(2, -1).T
    places = grid + np.random.default_rng(0).uniform(-19, 19, grid.shape)
    first, *later = identities(Tracker(), [places + np.array([60 * n, 0]) for n in range(3)])
    assert later == [first, first]
