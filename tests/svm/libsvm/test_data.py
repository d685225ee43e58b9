import gzip

import numpy as np
import pytest

from detector.errors import DetectorError
from detector.svm.libsvm import text
from detector.svm.libsvm.data import read_data

TEXT = "+1 1:0.5 3:-2e1\n0\n-1 2:.25\n"


def read(tmp_path, content):
    (tmp_path / "data").write_bytes(content)
    return read_data(tmp_path / "data", whole_labels=True)


@pytest.mark.parametrize(
    "content",
    [
        TEXT.encode(),
        TEXT.encode("utf-8-sig"),
        TEXT.encode("utf-16"),
        TEXT.replace("\n", "\r\n").encode(),
        TEXT.replace("\n", "\r").encode(),
        TEXT.replace("\n", " \n\n").replace(" ", "\t ").encode(),
        TEXT.rstrip().encode(),
        f"# café\n{TEXT}".encode("cp1252"),
        b"1.0 3:-20 1:0.5 # out of order\n0\n-1 2:0.25\n",
    ],
)
def test_files_are_read_as_they_come(tmp_path, content):
    rows, labels = read(tmp_path, content)
    assert rows.toarray().tolist() == [[0, 0.5, 0, -20], [0, 0, 0, 0], [0, 0, 0.25, 0]]
    assert labels.tolist() == [1, 0, -1]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "no examples"),
        (b"1 1:1\n1:2 2:3", "line 2: expected a class label"),
        (b"0.5 1:1", "whole number"),
        (b"1 1:0,5", "decimals with a point"),
        (b"1 1:nan", "index:value"),
        (b"1 1:1_0", "index:value"),
        (b"1 qid:3 1:1", "qid"),
        (b"1 1:1e999", "too large"),
        (b"1 1:1 1:2", "twice"),
        (b"1 99999999999:1", "limit"),
        (gzip.compress(TEXT.encode(), mtime=0), "compressed"),
    ],
)
def test_a_bad_file_is_explained(tmp_path, content, message):
    with pytest.raises(DetectorError, match=message):
        read(tmp_path, content)


def test_an_endless_line_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(text, "MAX_LINE", 10)
    with pytest.raises(DetectorError, match="longer than 10"):
        read(tmp_path, TEXT.encode())


@pytest.mark.parametrize("seed", range(10))
def test_any_numbers_are_read_back_exactly(tmp_path, seed):
    random = np.random.default_rng(seed)
    values = random.normal(size=(8, 6)) * 10.0 ** random.integers(-300, 300, (8, 6))
    values[:, :-1] *= random.random((8, 5)) < 0.5
    lines = [
        "1 " + " ".join(f"{i}:{text.exact([row[i]])}" for i in random.permutation(6) if row[i])
        for row in values
    ]
    np.testing.assert_array_equal(read(tmp_path, "\n".join(lines).encode())[0].toarray(), values)
