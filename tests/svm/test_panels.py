import numpy as np
import pytest

from detector.svm.panels import as_panels, panel_products


@pytest.mark.parametrize("left_rows", [0, 1, 48, 101])
@pytest.mark.parametrize(("right_rows", "width"), [(0, 3), (1, 1), (8, 512), (21, 1100)])
def test_whole_numbers_multiply_exactly(left_rows, right_rows, width):
    values = np.random.default_rng(0).integers(-50, 50, (left_rows + right_rows, width))
    left, right = values[:left_rows], values[left_rows:]
    found = panel_products(as_panels(np.float32(left)), left_rows, np.float32(right))
    np.testing.assert_array_equal(found, left @ right.T)


def test_another_width_is_refused():
    with pytest.raises(ValueError, match="cannot multiply"):
        panel_products(as_panels(np.ones((2, 3), np.float32)), 2, np.ones((2, 4), np.float32))
