from dataclasses import replace

import pytest

from detector.datasets.folders import read_folder
from detector.datasets.sample import Dataset
from detector.datasets.skipping import readable
from detector.errors import ImageError
from detector.runtime.threads import limit_threads
from tests.files import cut_off, noise, save_image


@pytest.fixture
def dataset(tmp_path):
    short = cut_off(save_image(tmp_path / "short.jpg"), 0.95)
    samples = read_folder([save_image(tmp_path / "good.jpg"), short, noise(4, 4)]).samples
    labelled = [replace(s, labels=(label,)) for s, label in zip(samples, "aba", strict=True)]
    return Dataset(tuple(labelled), labels=("a", "b"), skipped=("earlier.jpg",))


@pytest.mark.parametrize("jobs", [1, 2])
def test_files_that_fail_only_on_decoding_are_dropped(dataset, jobs, caplog):
    with limit_threads(jobs):
        kept = readable(dataset, strict=False)
    assert [each.name for each in kept.samples] == [each.name for each in dataset.samples[::2]]
    assert kept.skipped == ("earlier.jpg", dataset.samples[1].name)
    assert kept.labels == ("a",)
    assert "short.jpg" in caplog.text


def test_strict_stops(dataset):
    with pytest.raises(ImageError, match=r"short\.jpg"):
        readable(dataset, strict=True)
