import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from detector.errors import SettingsError
from detector.runtime import products

each_form = pytest.mark.parametrize("form", products.available_forms())


@each_form
def test_products_are_exact(form):
    random = np.random.default_rng(0)
    for _ in range(40):
        rows, columns, width = random.integers(0, (11, 11, 300))
        a, b = (random.integers(0, 128, (count, width), np.uint8) for count in (rows, columns))
        assert np.array_equal(products.dot_products(a, b, form=form), a.astype(int) @ b.T)


@each_form
@pytest.mark.parametrize("weight", [127, -127])
def test_the_largest_values_do_not_saturate(form, weight):
    cells, weights = np.full((64, 66, 32), 127, np.uint8), np.full((64, 64, 32), weight, np.int8)
    assert (
        products.correlate(cells, products.paired(weights), (1, 1), form)
        == 127 * weight * weights.size
    )


@each_form
def test_sliding_equals_cutting_each_window(form):
    random = np.random.default_rng(0)
    for _ in range(20):
        shape = (random.integers(1, 5), random.integers(1, 8), 32)
        weights = random.integers(-127, 128, shape, np.int8)
        larger = (shape[0] + random.integers(4), shape[1] + random.integers(40) + 3, 32)
        cells = random.integers(0, 128, larger, np.uint8)[:, 1:]
        expected = (sliding_window_view(cells, shape).astype(int) * weights).sum(axis=(2, 3, 4, 5))
        expected = expected[:, : -products.SPARE_COLUMNS]
        assert np.array_equal(
            products.correlate(cells, products.paired(weights), expected.shape, form), expected
        )


def test_mismatched_shapes_never_reach_compiled_code():
    with pytest.raises(ValueError, match="shapes"):
        products.dot_products(np.zeros((1, 64), np.uint8), np.zeros((1, 128), np.uint8))
    with pytest.raises(ValueError, match="slide"):
        products.correlate(np.zeros((4, 4, 32), np.uint8), np.zeros((2, 1, 2, 32), np.int8), (4, 5))


def test_the_environment_names_a_form(monkeypatch):
    choose = products.chosen_form.__wrapped__
    monkeypatch.setenv("DETECTOR_DOT", "portable")
    assert choose() == "portable"
    monkeypatch.setenv("DETECTOR_DOT", "quantum")
    with pytest.raises(SettingsError, match=r"quantum.*portable"):
        choose()
