import csv
import io
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from detector.datasets.annotations import read_annotations
from detector.datasets.detections import outlines
from detector.geometry.rotated import corners
from tests import parts
from tests.cli.helpers import save

NEW = ["cx", "cy", "width", "height", "angle"]


@pytest.fixture
def found(turned_model, run):
    """In `a.png`, by `model.npz`."""
    [(image, _, _)] = parts.scenes(5, 1, ("key", "plate"))
    turned_model.save("model.npz")
    found = turned_model.detect(save(image, "a.png"))
    assert len(found) == 2
    return found


@pytest.mark.parametrize("style", ["table", "csv", "json", "coco"])
def test_every_listing_ends_with_the_turned_box(run, found, style):
    listed = run("detect", "model.npz", "a.png", "--format", style)
    if style in ("json", "coco"):
        rows = listed.json
    else:
        options = {"delimiter": " ", "skipinitialspace": True} if style == "table" else {}
        rows = list(csv.DictReader(io.StringIO(listed.out), **options))
    assert list(rows[0])[-5:] == NEW
    values = np.array([[row[key] for key in NEW] for row in rows], float)
    assert values == pytest.approx(found.turned_boxes, abs=0.051)


def test_the_csv_and_the_yolo_export_are_read_back(run, found, tmp_path):
    listed = run("detect", "model.npz", "a.png", "--format", "csv", "--save-yolo", "yolo")
    (tmp_path / "a.csv").write_text(listed.out)
    for path in ("a.csv", "yolo"):
        [sample] = read_annotations(path, images=".").samples
        assert sample.rotated == pytest.approx(outlines(found), abs=0.01)


def test_crops_are_straightened_and_drawings_follow_the_edges(run, found):
    run("detect", "model.npz", "a.png", "--save-crops", "crops", "--draw", "marked")
    rank = found.labels.tolist().index("plate")
    crop = np.asarray(Image.open(f"crops/plate/a_{rank + 1}.png"))
    assert crop.shape[1::-1] == pytest.approx(found.turned_boxes[rank, 2:4], abs=0.5)
    assert crop[[3, 3, -4, -4], [3, -4, 3, -4]].min() > 200  # the plate fills its corners
    changed = (np.asarray(Image.open("marked/a.png")) != np.asarray(Image.open("a.png"))).any(2)
    x, y = corners(outlines(found)).reshape(-1, 2).astype(int).T
    assert changed[y, x].all()


def test_evaluation_shows_oriented_figures_only_where_there_are_angles(run, found, turned_files):
    arguments = "evaluate", "model.npz", "--boxes"
    shown = run(*arguments, turned_files[1], "--report", "r.html", "--threshold", 1).out
    assert "oriented AP50" in shown
    assert "°</div>" in Path("r.html").read_text(encoding="utf-8")
    upright = parts.write_csv(Path("upright"), parts.scenes(1, 2, ("key",)), upright=True)
    figures = run(*arguments, upright, "--json", "--report", "r.html").json
    assert (figures["oriented_ap50"], figures["ap50"]) == (None, 1)
