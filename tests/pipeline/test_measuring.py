import numpy as np
import pytest
from msgspec.structs import replace

from detector import DetectionRun, Detections, Detector, DetectorError, PixelSize
from detector.geometry.boxes import as_boxes
from detector.geometry.rotated import enclosing_boxes, from_centres
from detector.model.size_prior import SizePrior
from detector.pipeline.measuring import Statistics
from tests.cli.helpers import save


@pytest.mark.parametrize(
    ("text", "value", "unit"),
    [
        ("0.25um", 0.25, "um"),
        (" 0,250 \N{GREEK SMALL LETTER MU}m/px ", 0.25, "\N{MICRO SIGN}m"),
        ("2.5E-4 MM", 2.5e-4, "mm"),
        (".5 microns", 0.5, "micron"),
        ("50mm/400px", 0.125, "mm"),
    ],
)
def test_ways_to_write_a_pixel_size(text, value, unit):
    assert vars(PixelSize(text)) == {"value": value, "unit": unit}


@pytest.mark.parametrize(
    "text", ["", 0.25, "0mm", "-1mm", "1mm/0px", "12px/mm", "300dpi", "1,250nm", "nanmm", "1e999m"]
)
def test_an_unclear_pixel_size_is_refused(text):
    with pytest.raises(DetectorError, match="its unit"):
        PixelSize(text)


def test_upright_boxes_are_measured_and_cut_ones_marked():
    boxes = as_boxes([(10, 10, 30, 70), (0, 10, 40, 30), (50, 40, 90, 79), (60, 5, 100, 25)])
    found = PixelSize("2mm").measure(Detections(boxes, np.ones(4), np.full(4, "a")), (100, 80))
    assert found.measurements[:2].tolist() == [[120, 40], [80, 40]]
    assert found.is_cut.tolist() == [False, True, True, True]


def test_a_rotated_box_is_measured_along_its_own_sides():
    rows = np.array([(50, 50, 10, 60, 45.0)])
    found = Detections(enclosing_boxes(from_centres(rows)), np.ones(1), np.array(["a"]), rows)
    assert PixelSize("1px").measure(found, (100, 100)).measurements.tolist() == [[60, 10]]


@pytest.mark.parametrize("split", [0, 1, 7])
def test_statistics_are_pooled(split):
    values = np.random.default_rng(split).normal(50, 2, 20)
    pooled = Statistics.of(values[:split]) + Statistics.of(values[split:])
    assert (pooled.mean, pooled.sd) == pytest.approx((values.mean(), values.std(ddof=1)))


def test_an_earlier_releases_size_prior_does_not_bias_measurements(box_model, tray):
    def with_pull(pull):
        templates = tuple(
            replace(t, size_prior=SizePrior(90, 90, 1, pull, calibration=t.calibration))
            for t in box_model.model.templates
        )
        return Detector(replace(box_model.model, templates=templates, refiners={}))

    [result] = DetectionRun(with_pull(0.3), save(tray, "a.png"), pixel_size="1px")
    assert np.array_equal(result.found.boxes, with_pull(0).detect(tray).boxes)
    assert not np.array_equal(result.found.boxes, with_pull(0.3).detect(tray).boxes)
