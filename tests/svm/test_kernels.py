import numpy as np
import pytest

from detector.errors import SettingsError
from detector.svm import Kernel
from tests.svm.helpers import KERNELS, blobs, kernel_matrix


@pytest.mark.parametrize("kernel", [*KERNELS, Kernel("poly", degree=0)], ids=lambda k: k.name)
@pytest.mark.parametrize(("dtype", "error"), [(np.float32, 1e-6), (np.float64, 1e-12)])
def test_values_follow_the_formula(kernel, dtype, error):
    left, right = blobs(7)[0], blobs(37, seed=1)[0]
    norms = (left**2).sum(axis=1), (right**2).sum(axis=1)
    values = kernel.from_products(left @ right.T, *norms, dtype)
    assert values.dtype == dtype
    np.testing.assert_allclose(values, kernel_matrix(kernel, left, right), rtol=error)


@pytest.mark.parametrize(("dtype", "error"), [(np.float32, 4e-6), (np.float64, 1e-13)])
def test_the_exponential_is_accurate_over_its_whole_range(dtype, error):
    distances = np.append(np.linspace(0, 60, 100_001), [61, 1e3, 1e300])
    products = np.zeros((1, len(distances)))
    values = Kernel("gaussian").from_products(products, np.zeros(1), distances, dtype)[0]
    assert values[0] == 1
    np.testing.assert_allclose(values, np.exp(-distances), rtol=error, atol=1e-26)


@pytest.mark.parametrize(
    ("name", "value"),
    [("gamma", -1), ("gamma", np.nan), ("degree", 2.5), ("degree", -1), ("coef0", np.inf)],
)
def test_a_bad_parameter_is_named(name, value):
    with pytest.raises(SettingsError, match=name):
        Kernel("poly", **{name: value})
