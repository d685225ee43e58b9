import numpy as np
import pytest
import tifffile

import detector
from detector.detection.search import Search
from tests import belts, scenes


@pytest.fixture
def scans(monkeypatch):
    """The view of each scan."""
    views, scan = [], Search._scan
    monkeypatch.setattr(Search, "_scan", lambda *a: views.append(a[-1]) or scan(*a))
    return views


def write_frames(frames):
    tifffile.imwrite("frames.tif", np.array(frames), photometric="rgb")
    return "frames.tif"


def doubled(count):
    return [belts.resized(belts.tray(100 + k)[0], 2, 2) for k in range(count)]


def test_frames_settle_on_a_view_once_they_show_objects(belt_model, scans):
    empty = belts.resized(belts.belt(np.random.default_rng(0)), 2, 2)
    run = detector.DetectionRun(belt_model, write_frames([empty] * 6 + doubled(12)), jobs=1)
    assert [(len(each.found), each.scale) for each in run][5:] == [(0, (1, 1))] + [(6, (2, 2))] * 12
    assert len(scans) == 2 * (6 + 5) + 7


def test_settling_does_not_depend_on_the_threads(belt_model, tmp_path):
    wide = np.tile(belts.tray(100)[0], (2, 2, 1))  # alone, it would choose a scale of 1
    path, results = write_frames([*doubled(5), wide, wide, *doubled(2)]), []
    for jobs in (1, 2):
        crops = tmp_path / str(jobs)
        results.append(list(detector.DetectionRun(belt_model, path, jobs=jobs, save_crops=crops)))
        assert {each.scale for each in results[-1]} == {(2, 2)}
        assert len(list(crops.rglob("*.png"))) == sum(len(each.found) for each in results[-1])
    scenes.assert_same(results[0][-1].found, results[1][-1].found)


def test_a_watched_folder_settles(belt_model, scans, tmp_path):
    (folder := tmp_path / "in").mkdir()
    images, counts = doubled(7), []
    tifffile.imwrite(folder / "0.tif", images.pop())
    with detector.DetectionRun(belt_model, folder, watch=True) as run:
        for result in run:
            counts.append((len(result.found), len(scans)))
            scans.clear()
            if not images:
                break
            tifffile.imwrite(folder / f"{len(counts)}.tif", images.pop())
    assert counts[1:] == [(6, 2)] * 4 + [(6, 1)] * 2
