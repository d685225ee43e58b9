"""Data files: on each line a label, and then `index:value` for the features that are not zero."""

import numpy as np
from scipy.sparse import csr_array

from detector.errors import DetectorError
from detector.svm.libsvm.text import FilePath, SparseRows, read_lines

MAX_LABEL = 2**31 - 1  # LIBSVM's class labels are C ints


def read_data(path: FilePath, *, whole_labels: bool = False) -> tuple[csr_array, np.ndarray]:
    """Read the rows and their labels. Column i holds index i, so column 0 is usually empty."""
    rows, labels = SparseRows(), []
    for line in read_lines(path):
        label, *entries = line.words
        if whole_labels:
            labels.append(float(line.whole(label, "a class label", -MAX_LABEL, MAX_LABEL)))
        else:
            labels.append(line.number(label, "a numeric label"))
        rows.add(line, entries)
    if not labels:
        raise DetectorError(f"{path} holds no examples.")
    return rows.matrix(), np.array(labels)
