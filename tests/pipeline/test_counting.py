"""A run passes only if it has examined everything."""

from pathlib import Path
from threading import Event

import numpy as np
import pytest

from detector import CountingRun, DetectorError
from tests.cli.helpers import save
from tests.files import cut_off
from tests.streaming import belt, http_file, save_video

ANY = {"target": (0, None)}


def test_counts_and_verdicts(box_model, tray):
    paths = save(tray, "a.png"), save(tray[:, :80], "b.png")
    run = CountingRun(box_model, paths, expect={"target": 1, "flag": (1, 2)})
    assert next(run).passed and not run.passed  # it has not ended
    [second] = run
    assert (second.counts, second.passed) == ({"target": 1, "flag": 0}, False)
    assert (run.passes, run.failures, run.passed) == (1, 1, False)
    assert second.reasons == ["flag: 0, wanted 1 to 2"]
    assert run.total.counts == {"target": 2, "flag": 1}
    list(run := CountingRun(box_model, paths, expect={"target": 1}))
    assert run.passed


@pytest.mark.parametrize("expect", [{"bolt": 1}, {"flag": "1"}, {"flag": (2, 1)}, "flag=1"])
def test_unclear_expectations_are_refused(box_model, tray, expect):
    with pytest.raises(DetectorError):
        CountingRun(box_model, save(tray, "a.png"), expect=expect)


def test_an_image_in_which_nothing_could_be_seen_fails(box_model, tray):
    paths = save(np.full_like(tray, 90), "blank.png"), save(tray[:9], "strip.png")
    blank, strip = run = CountingRun(box_model, paths, expect={"flag": 0}, draw="marked")
    assert "is blank" in blank.warning and "too small to hold a flag" in strip.warning
    assert (run.failures, len(run.tally.warned), blank.reasons) == (2, 2, [blank.warning])
    assert [each.counts["flag"] for each in CountingRun(box_model, paths)] == [0, 0]


def test_a_blank_frame_fails_its_row_and_its_video(box_model, tray):
    save_video("a.mp4", [tray, np.zeros_like(tray), tray])
    run = CountingRun(box_model, "a.mp4", expect=ANY)
    assert [each.passed for each in run] == [True, False, True] and run.tally.warned == ["a.mp4"]
    [count] = CountingRun(box_model, "a.mp4", expect=ANY, line=(80, 0, 80, 120))
    assert not count.passed and "Frame 1" in count.warning


@pytest.mark.parametrize("is_stopped", [False, True])
def test_a_recording_passes_only_if_it_is_read_to_its_end(box_model, is_stopped):
    content = Path(save_video("a.mp4", belt(range(40)))).read_bytes()
    with http_file(content) as place:
        run = CountingRun(
            box_model, f"http://{place}/a.mp4", expect=ANY, stop=(stop := Event()), jobs=1
        )
        next(run)
        if is_stopped:
            stop.set()
        *_, last = run
    assert run.passed != is_stopped
    assert "stopped after 1 of about 40 frames" in last.error if is_stopped else last.frame == 39


def test_a_backlog_fails_when_the_watch_is_stopped(box_model, tray):
    names = [str(save(tray, f"in/{number}.png")) for number in range(100)]
    run = CountingRun(box_model, "in", watch=True, expect=ANY, stop=(stop := Event()))
    first = next(run)
    stop.set()
    assert sorted(each.name for each in [first, *run]) == sorted(names)
    assert not run.passed and len(run.tally.failed) == 100 - run.tally.examined > 0


@pytest.mark.parametrize("is_damaged", [False, True])
def test_a_file_that_comes_just_before_the_stop_is_judged(box_model, tray, is_damaged):
    save(tray, "in/first.jpg")
    run = CountingRun(box_model, "in", watch=True, expect=ANY, stop=(stop := Event()))
    next(run)
    path = save(tray, "last.jpg")
    (cut_off(path) if is_damaged else path).rename("in/last.jpg")
    stop.set()
    [last] = run
    assert last.passed == run.passed == (not is_damaged)
    assert not is_damaged or last.error.startswith("Cannot read in/last.jpg")
