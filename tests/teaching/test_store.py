import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from detector.errors import DetectorError
from detector.teaching.store import Store


def adding(label):
    return lambda marks: marks.with_labels([label])


def test_two_programs_on_one_file_keep_each_others_changes(tmp_path):
    first, second = Store(tmp_path / "marks.json"), Store(tmp_path / "marks.json")
    for store, label in ((first, "a"), (second, "b"), (first, "c")):
        store.update(adding(label))
    assert second.read().labels == ("a", "b", "c")


def test_threads_lose_nothing(tmp_path):
    store, labels = Store(tmp_path / "marks.json"), list(map(str, range(24)))
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(store.update, map(adding, labels)))
    assert set(Store(store.path).read().labels) == set(labels)


def test_a_failed_save_changes_nothing(tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    store = Store(tmp_path / "marks.json")
    store.update(adding("a"))
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(DetectorError, match="No space"):
        store.update(adding("b"))
    assert store.read().labels == Store(store.path).read().labels == ("a",)
    assert list(tmp_path.iterdir()) == [store.path]
