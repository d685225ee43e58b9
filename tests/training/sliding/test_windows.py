import numpy as np
import pytest

from detector.config import Settings
from detector.training.sliding.windows import crop_generators
from tests.training.helpers import boxes_of_sizes, specs_for


@pytest.mark.parametrize("seed", range(30))
def test_every_usual_box_has_one_window_that_reaches_it(seed):
    random = np.random.default_rng(seed)
    usual = 2 ** random.uniform(4, 8) * np.exp(random.uniform(-1, 1) * np.array([1, -1]))
    extents = usual * np.exp(random.normal(0, 0.15, (random.integers(5, 80), 2)))
    samples, specs = [each.sample for each in boxes_of_sizes(extents).sources], specs_for(extents)
    for sample, (_, height) in zip(samples, extents, strict=True):
        [spec] = [each for each in specs if len(each.objects(sample))]
        assert spec.generator.min_size / 1.3 <= height <= spec.generator.max_size


def test_two_shapes_get_two_windows():
    specs = specs_for([(40, 120)] * 20 + [(120, 40)] * 20)
    aspects = [each.window.object_width / each.window.object_height for each in specs]
    assert aspects == pytest.approx([1 / 3, 3], rel=1e-3)


def test_tiny_objects_are_enlarged():
    [spec] = specs_for([(10, 10)] * 20)
    assert spec.generator.min_size < 10 < spec.window.object_height * spec.window.cell


def test_an_outlier_is_named_and_is_neither_object_nor_background(caplog):
    [spec] = specs_for([(50, 50)] * 20 + [(900, 900)])
    [outlier] = boxes_of_sizes([(900, 900)]).samples
    assert "900×900 in 20.png" in caplog.text
    assert not len(spec.objects(outlier))
    assert not spec.is_background(outlier.boxes, outlier).any()


@pytest.mark.parametrize("size", [(100, 40), (36, 36), (40, 96), (300, 500)])
@pytest.mark.parametrize("margin", [0, 5, 30])
def test_a_window_gathers_next_to_nothing_from_outside_its_crop(size, margin):
    settings = Settings(margin=(margin, margin), features=("hog",))
    window = crop_generators(boxes_of_sizes([size]), settings)[0].window
    stride = size[1] / window.object_height
    gathered = (np.array([window.columns, window.rows]) + 1) * stride
    assert (gathered <= np.add(size, 2 * margin) + stride / 2).all()


def test_a_few_tiny_boxes_do_not_enlarge_every_image():
    usual = [(size, size) for size in np.linspace(24, 48, 400)]
    [plain], [mixed] = (specs_for(usual + more) for more in ([], [(10, 10)] * 12))
    first = [
        each.generator.scan((640, 480)).strides[0] / each.window.cell for each in (plain, mixed)
    ]
    assert first[1] >= first[0] / 1.2


def test_few_boxes_are_scanned_further_down_than_many():
    few, many = (
        specs_for([(s, s) for s in np.linspace(100, 200, count)])[0] for count in (20, 1000)
    )
    assert few.generator.min_size < 50
    assert many.generator.min_size > 75
