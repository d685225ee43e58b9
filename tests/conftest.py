from pathlib import Path

import pytest

import detector
from detector.networks import hub
from detector.training import race
from tests import belts, parts, scenes
from tests.networks.helpers import write_network

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
CHOOSE_FEW = race._choose_few

# A test is slow if it is marked so, needs one of these fixtures, or lies under one of these paths.
SLOW_FIXTURES = {"browser", "each_browser", "firefox"}
SLOW_FIXTURES |= {"deep_model", "published", "shared_data", "turned_model"}
SLOW_PATHS = (
    "cli/test_cameras.py",
    "cli/test_compare.py",
    "cli/test_demo.py",
    "cli/test_exits.py",
    "cli/test_folders.py",
    "cli/test_images.py",
    "cli/test_inspect.py",
    "cli/test_live.py",
    "cli/test_scheduler.py",
    "cli/test_svm.py",
    "cli/test_teach.py",
    "cli/test_train.py",
    "io/video/test_streams.py",
    "reporting/report/test_causes.py",
    "reporting/test_comparison.py",
    "runtime/test_cluster.py",
    "runtime/test_code_cache.py",
    "runtime/test_compiled.py",
    "runtime/test_libraries.py",
    "svm/test_estimator.py",
    "svm/test_smo.py",
    "teaching/test_session.py",
    "test_accuracy.py",
    "test_cameras.py",
    "test_deep.py",
    "test_demo.py",
    "test_few_marks.py",
    "test_manual.py::test_the",
    "test_rotation.py",
    "training/",
    "web/teach/",
)


def pytest_itemcollected(item):
    is_listed = item.nodeid.removeprefix("tests/").startswith(SLOW_PATHS)
    # A fixture may also be a parameter, and so be in the test's name.
    if is_listed or any(each in item.fixturenames or each in item.name for each in SLOW_FIXTURES):
        item.add_marker("slow")


@pytest.fixture(scope="session")
def shared_data():
    if not SHARED_DATA.is_dir():
        pytest.skip("the public data sets are not in ../shared/data")
    return SHARED_DATA


@pytest.fixture(scope="session")
def crop_folders(tmp_path_factory):
    """`train/pos`, `train/neg`, `test/pos` and `test/neg`."""
    folder = tmp_path_factory.mktemp("crops")
    scenes.write_crops(folder / "train", seed=1)
    scenes.write_crops(folder / "test", seed=2)
    return folder


@pytest.fixture(scope="session")
def box_files(tmp_path_factory):
    """The COCO files of a training and a test set, with a target and a flag in each image."""
    folder = tmp_path_factory.mktemp("boxes")
    return scenes.write_boxes(folder / "train", 3), scenes.write_boxes(folder / "test", 4, count=8)


@pytest.fixture(scope="session")
def crop_model(crop_folders):
    return detector.train(crop_folders / "train/pos", crop_folders / "train/neg")


@pytest.fixture(scope="session")
def box_model(box_files):
    return detector.train(boxes=box_files[0])


@pytest.fixture(scope="session")
def belt_model(tmp_path_factory):
    trays = [belts.tray(seed) for seed in range(20)]
    return scenes.trained_on(tmp_path_factory.mktemp("belt"), trays)


@pytest.fixture(scope="session")
def turned_files(tmp_path_factory):
    """The CSV files of a training and a test set, with a key and a plate in each image."""
    folder, labels = tmp_path_factory.mktemp("turned"), ("key", "plate")
    sets = (("train", 0, 24), ("test", 1, 10))
    return [
        parts.write_csv(folder / n, parts.scenes(seed, count, labels)) for n, seed, count in sets
    ]


@pytest.fixture(scope="session")
def turned_model(turned_files):
    return detector.train(boxes=turned_files[0], rotation="any")


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DETECTOR_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session", autouse=True)
def _no_race():
    """Take the first method untried, which keeps tests quick and offline. See `racing`."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(race, "_choose_few", lambda *_: None)
        yield


@pytest.fixture
def racing(monkeypatch):
    """Let training compare its methods, as it does for users."""
    monkeypatch.setattr(race, "_choose_few", CHOOSE_FEW)


@pytest.fixture(scope="session")
def tiny_backbone(tmp_path_factory):
    return write_network(tmp_path_factory.mktemp("network") / "tiny.onnx")


@pytest.fixture(scope="session")
def deep_model(box_files, tiny_backbone):
    return detector.train(
        boxes=box_files[0], features="deep", backbone=tiny_backbone, effort="quick"
    )


@pytest.fixture(scope="session")
def published():
    """Fetches the networks of `fast` and `accurate`."""
    try:
        return {name: hub.find_files(name) for name in (hub.MOBILENET, hub.DINOV2)}
    except detector.DetectorError as error:
        pytest.skip(str(error))
