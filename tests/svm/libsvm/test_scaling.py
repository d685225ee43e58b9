import numpy as np
import pytest
from scipy.sparse import csr_array
from sklearn.preprocessing import MinMaxScaler

from detector.errors import DetectorError
from detector.svm.libsvm.data import read_data
from detector.svm.libsvm.scaling import Ranges


@pytest.mark.parametrize("seed", range(5))
def test_saved_ranges_scale_as_scikit_learn_does(tmp_path, seed):
    random = np.random.default_rng(seed)
    values = random.normal(3, 4, (30, 5)) * (random.random((30, 5)) < [0.4, 0.4, 1, 1, 1])
    Ranges.of(csr_array(values), -1, 2).write(tmp_path / "ranges")
    lines = Ranges.read(tmp_path / "ranges").scaled_lines(csr_array(values), np.ones(30))
    (tmp_path / "scaled").write_text("".join(lines))
    expected = MinMaxScaler((-1, 2)).fit_transform(values)
    np.testing.assert_allclose(read_data(tmp_path / "scaled")[0].toarray(), expected, atol=1e-5)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "not a whole range file"),
        ("y\n0 1\n", "regression"),
        ("1 1:1\n2 1:1\n", "begins with"),
        ("x\n1 -1\n", "lower limit"),
        ("x\n0 1\n1 5\n", "line 3"),
        ("x\n0 1\n1 0 5\n1 0 6\n", "twice"),
    ],
)
def test_a_bad_range_file_is_explained(tmp_path, text, message):
    (tmp_path / "ranges").write_text(text)
    with pytest.raises(DetectorError, match=message):
        Ranges.read(tmp_path / "ranges")
