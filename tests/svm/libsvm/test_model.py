from contextlib import suppress

import numpy as np
import pytest
from scipy.sparse import csr_array

from detector.errors import DetectorError
from detector.svm import SVC
from detector.svm.libsvm import tools
from detector.svm.libsvm.model import read_model, write_model
from tests.svm.helpers import KERNELS, blobs, settings_of

MODEL = """svm_type c_svc
kernel_type rbf
gamma 0.5
nr_class 2
total_sv 2
rho 0.25
label 4 -1
probA -2
probB 0.5
nr_sv 1 1
SV
2 1:1
-2 2:1
"""
ROWS = csr_array([[0, 1.0, 0], [0, 0, 1]])


def read(tmp_path, text):
    (tmp_path / "model").write_text(text)
    return read_model(tmp_path / "model")


def test_a_small_model_decides_as_its_numbers_say(tmp_path):
    machine = read(tmp_path, MODEL)
    pull = 2 - 2 / np.e
    assert machine.decide(ROWS, 1)[:, 0] == pytest.approx([pull - 0.25, -pull - 0.25])
    assert machine.predict(ROWS, 1).tolist() == [4, -1]


@pytest.mark.parametrize("kernel", KERNELS, ids=lambda kernel: kernel.name)
def test_nothing_is_lost_in_a_file(tmp_path, kernel):
    rows, labels = blobs(classes=3)
    rows = csr_array(rows)
    machine = SVC(probability=True, **settings_of(kernel)).fit(rows, labels).machine_
    write_model(machine, tmp_path / "model")
    found = read_model(tmp_path / "model").probabilities(rows, 1)
    np.testing.assert_array_equal(found, machine.probabilities(rows, 1))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("c_svc", "nu_svr", "nu_svr"),
        ("rbf", "precomputed", "precomputed"),
        ("gamma 0.5\n", "", "no gamma"),
        ("gamma 0.5", "gamma -1", "negative"),
        ("nr_class 2", "nr_class 1000000", "nr_class"),
        ("nr_sv 1 1", "nr_sv 1 2", "add up"),
        ("rho 0.25", "rho 0.25 1", "needs 1"),
        ("label 4 -1", "label 4 4", "twice"),
        ("probB 0.5\n", "", "no probB"),
        ("-2 2:1\n", "", "1 support vectors"),
        ("2 1:1", "1:1", "coefficient"),
        (MODEL, "1 1:1", "header"),
    ],
)
def test_a_bad_model_is_explained(tmp_path, old, new, message):
    with pytest.raises(DetectorError, match=message):
        read(tmp_path, MODEL.replace(old, new))


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_any_damaged_word_gives_a_refusal_or_real_probabilities(tmp_path, kernel):
    words, accepted = MODEL.replace("rbf", kernel).replace("\n", " \n ").split(" "), 0
    for at in range(len(words)):
        for damage in ("", "0", "-1", "1.7e308", "1:1e200", "2000000000:1", "x"):
            with suppress(DetectorError):
                machine = read(tmp_path, " ".join([*words[:at], damage, *words[at + 1 :]]))
                shares = tools.predict(machine, ROWS, True, 1)[1]
                assert shares.sum(axis=1) == pytest.approx([1, 1])
                accepted += 1
    assert accepted > 10
