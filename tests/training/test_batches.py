import weakref
from dataclasses import replace

import pytest

import detector
from detector.config import Settings
from detector.training import batches, train
from detector.training.batches import in_batches


@pytest.mark.parametrize(("count", "sizes"), [(3, [3]), (4, [2, 2]), (10, [3, 4, 3])])
def test_batches_are_as_few_and_as_even_as_the_limit_allows(flags, monkeypatch, count, sizes):
    each = batches._example_bytes(flags.specs[0], flags, Settings())
    monkeypatch.setattr(batches, "BATCH_BYTES", 3.5 * each)
    specs = [replace(flags.specs[0]) for _ in range(count)]
    found = in_batches(replace(flags, specs=specs), Settings())
    assert [len(batch) for batch in found] == sizes
    assert [spec for batch in found for spec in batch] == specs


def test_windows_of_one_layout_stay_together(flags, monkeypatch):
    each = batches._example_bytes(flags.specs[0], flags, Settings())
    monkeypatch.setattr(batches, "BATCH_BYTES", 2.5 * each)
    specs = [flags.specs[0].with_window(cell=cell) for cell in (4, 6, 4, 6)]
    assert in_batches(replace(flags, specs=specs), Settings()) == [specs[::2], specs[1::2]]


def test_a_batch_lets_go_of_its_negatives_before_the_next(box_files, box_model, monkeypatch):
    fit, pools = train.fit_templates, []

    def watched(tasks):
        assert not any(pool() for pool in pools)
        pools.extend(weakref.ref(cache.negatives) for cache, _ in tasks)
        assert len(tasks) == 1
        return fit(tasks)

    monkeypatch.setattr(train, "fit_templates", watched)
    monkeypatch.setattr(batches, "BATCH_BYTES", 1000)
    model = detector.train(boxes=box_files[0])
    assert len(pools) == 2
    assert model.labels == box_model.labels
    assert detector.evaluate(model, boxes=box_files[1]).ap50 > 0.95
