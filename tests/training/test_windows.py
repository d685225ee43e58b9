import numpy as np
import pytest

from detector.config import Settings
from detector.datasets.sample import Sample
from detector.geometry.boxes import around
from detector.geometry.suppression import Overlap
from detector.training.windows import box_specs, crop_specs, overlap_limits


def samples_of(extents):
    boxes = around(np.full((len(extents), 2), 2000.0), np.array(extents, float))
    return [Sample(None, f"{n}.png", (4000, 4000), b[None], ("a",)) for n, b in enumerate(boxes)]


@pytest.mark.parametrize("seed", range(30))
def test_every_usual_box_has_one_window_that_reaches_it(seed):
    random = np.random.default_rng(seed)
    usual = 2 ** random.uniform(4, 8) * np.exp(random.uniform(-1, 1) * np.array([1, -1]))
    extents = usual * np.exp(random.normal(0, 0.15, (random.integers(5, 80), 2)))
    samples = samples_of(extents)
    specs = box_specs("a", samples, Settings())
    for sample, (_, height) in zip(samples, extents, strict=True):
        [spec] = [each for each in specs if len(each.objects(sample))]
        assert spec.scales.min_size / 1.3 <= height <= spec.scales.max_size


def test_two_shapes_get_two_windows():
    specs = box_specs("a", samples_of([(40, 120)] * 20 + [(120, 40)] * 20), Settings())
    aspects = [each.window.object_width / each.window.object_height for each in specs]
    assert aspects == pytest.approx([1 / 3, 3], rel=1e-3)


def test_tiny_objects_are_enlarged():
    [spec] = box_specs("a", samples_of([(10, 10)] * 20), Settings())
    assert spec.scales.min_size < 10 < spec.window.object_height * spec.window.cell


def test_an_outlier_is_named_and_is_neither_object_nor_background(caplog):
    samples = samples_of([(50, 50)] * 20 + [(900, 900)])
    [spec] = box_specs("a", samples, Settings())
    assert "900×900 in 20.png" in caplog.text
    assert not len(spec.objects(samples[-1]))
    assert not spec.is_background(samples[-1].boxes, samples[-1]).any()


@pytest.mark.parametrize("size", [(100, 40), (36, 36), (40, 96), (300, 500)])
@pytest.mark.parametrize("margin", [0, 5, 30])
def test_a_window_gathers_next_to_nothing_from_outside_its_crop(size, margin):
    window = crop_specs("a", samples_of([size]), Settings(margin=(margin, margin)), False)[0].window
    stride = size[1] / window.object_height
    gathered = (np.array([window.columns, window.rows]) + 1) * stride
    assert (gathered <= np.add(size, 2 * margin) + stride / 2).all()


def test_crowded_labels_get_looser_limits():
    assert overlap_limits([np.array([[0.0, 0, 10, 10], [20, 0, 30, 10]])]) == Overlap()
    assert overlap_limits([np.array([[0.0, 0, 10, 10], [4, 0, 14, 10]])]).iou > 6 / 14


def test_a_few_tiny_boxes_do_not_enlarge_every_image():
    usual = [(size, size) for size in np.linspace(24, 48, 400)]
    [plain], [mixed] = (
        box_specs("a", samples_of(usual + more), Settings()) for more in ([], [(10, 10)] * 12)
    )
    first = [each.scales.strides(640, 480)[0] / each.window.cell for each in (plain, mixed)]
    assert first[1] >= first[0] / 1.2


def test_few_boxes_are_scanned_further_down_than_many():
    few, many = (
        box_specs("a", samples_of([(s, s) for s in np.linspace(100, 200, count)]), Settings())[0]
        for count in (20, 1000)
    )
    assert few.scales.min_size < 50
    assert many.scales.min_size > 75
