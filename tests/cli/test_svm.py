from pathlib import Path

import numpy as np
import pytest
from libsvm import svmutil
from typer.testing import CliRunner

from detector.cli.app import app
from tests.svm.helpers import blobs


@pytest.fixture(autouse=True)
def data_files(tmp_path, monkeypatch):
    """`two`, with the labels −1 and 1, and `three`, whose labels are not in order."""
    monkeypatch.chdir(tmp_path)
    for name, names in {"two": (-1, 1), "three": (5, -1, 2)}.items():
        rows, labels = blobs(150, classes=len(names))
        lines = [
            f"{names[label]} " + " ".join(f"{i}:{x:.3f}" for i, x in enumerate(row, 1) if x > -1)
            for row, label in zip(rows, labels, strict=True)
        ]
        Path(name).write_text("\n".join(lines) + "\n")


def run(words, *paths, status=0):
    result = CliRunner().invoke(app, ["svm", *words.split(), *map(str, paths)])
    assert result.exit_code == status, result.output
    return result


def libsvm_train(data, flags):
    return svmutil.svm_train(*svmutil.svm_read_problem(str(data)), f"-q {flags}")


def libsvm_predict(data, model, flags=""):
    model = svmutil.svm_load_model(model) if isinstance(model, str) else model
    labels, _, values = svmutil.svm_predict(*svmutil.svm_read_problem(data), model, f"-q {flags}")
    return labels, np.array(values)


@pytest.mark.parametrize("data", ["two", "three"])
@pytest.mark.parametrize(
    "flags",
    [
        "",
        "-t 0 -c 0.5",
        "-t 1 -d 2 -r 1",
        "-s 0 -g 0.7 -m 1 -h 0 -w-1 3",
        "-t 3 -g 0.02 -r -1",
        "-w1 2 -w1 3",
    ],
)
def test_models_and_predictions_agree_with_libsvm_both_ways(data, flags):
    theirs = libsvm_train(data, f"-e 1e-5 {flags}")
    svmutil.svm_save_model("theirs", theirs)
    run(f"train -e 1e-5 {flags} {data}")
    expected, values = libsvm_predict(data, theirs)
    np.testing.assert_allclose(libsvm_predict(data, f"{data}.model")[1], values, atol=5e-3)
    for model in ("theirs", f"{data}.model"):
        run(f"predict {data} {model} out")
        assert np.loadtxt("out").tolist() == expected


@pytest.mark.parametrize("data", ["two", "three"])
def test_probabilities_agree_with_libsvm_both_ways(data):
    svmutil.svm_save_model("theirs", libsvm_train(data, "-b 1"))
    run(f"train -b 1 {data} ours")
    for model in ("ours", "theirs"):
        run(f"predict -b 1 {data} {model} out")
        order = svmutil.svm_load_model(model).get_labels()
        assert Path("out").read_text().splitlines()[0].split() == ["labels", *map(str, order)]
        expected = libsvm_predict(data, model, "-b 1")[1]
        np.testing.assert_allclose(np.loadtxt("out", skiprows=1)[:, 1:], expected, atol=5e-3)


@pytest.mark.parametrize("text", ["1 1:2\n-1\n", "1 2:3 9:1.5\n-1 1:3 2000000000:0.1\n"])
def test_a_test_file_may_have_fewer_or_more_features(text):
    Path("other").write_text(text)
    assert run("train -q two").output == ""
    result = run("predict other two.model out")
    assert np.loadtxt("out").tolist() == libsvm_predict("other", "two.model")[0]
    assert result.stdout.endswith("/2) (classification)\n")


@pytest.mark.parametrize(
    ("training", "test"), [("heart_scale", "heart_scale"), ("svmguide1", "svmguide1.t")]
)
def test_public_files_give_libsvms_labels(shared_data, training, test):
    folder = shared_data / "libsvm"
    Path("training").write_text(run("scale -s ranges", folder / training).stdout)
    Path("test").write_text(run("scale -r ranges", folder / test).stdout)
    run("train -e 1e-5 training model")
    run("predict test model out")
    expected, _ = libsvm_predict("test", libsvm_train("training", "-e 1e-5"))
    assert np.loadtxt("out").tolist() == expected


def test_cross_validation_prints_the_accuracy_and_writes_no_model():
    found = run("train -v 150 two").stdout  # leaving one out needs no random folds
    assert found == f"Cross Validation Accuracy = {libsvm_train('two', '-v 150'):g}%\n"
    assert not Path("two.model").exists()


def test_scale_saves_and_restores_ranges():
    Path("a").write_text("1 1:2 2:7 3:4\n0 1:6 2:7\n")
    Path("b").write_text("1 1:3 3:8 4:1\n")
    assert run("scale -l 0 -u 2 -s ranges a").stdout == "1 3:2 \n0 1:2 \n"
    assert Path("ranges").read_text() == "x\n0 2\n1 2 6\n3 0 4\n"
    restored = run("scale -r ranges b")
    assert restored.stdout == "1 1:0.5 3:4 \n"
    assert "no range" in restored.stderr


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("train -s 1 two", "nu-SVC"),
        ("train -s 3 two", "epsilon-SVR"),
        ("train -t 4 two", "precomputed"),
        ("train -c 0 two", "C is"),
        ("train -w1 x two", "-w1 5"),
        ("train -v 1 two", "2 folds"),
        ("train -t 0 -c inf two", "cannot be separated"),
        ("train absent", "absent"),
        ("train two two", "also an input"),
        ("predict two three out", "three, line 1"),
        ("predict -b 1 two two.model out", "-b 1"),
        ("scale -s a -r b two", "not both"),
        ("scale -l 1 -u 0 two", "lower limit"),
    ],
)
def test_a_mistake_is_explained_and_harms_no_model(words, message):
    run("train two")
    before = Path("two.model").read_bytes()
    assert message in run(words, status=1).stderr
    assert Path("two.model").read_bytes() == before
