import weakref
from dataclasses import replace

import numpy as np
import pytest

import detector
from detector.config import Settings
from detector.training import batches
from detector.training.batches import split_into_batches
from detector.training.sliding import recipe
from tests import scenes


@pytest.mark.parametrize(("count", "sizes"), [(3, [3]), (4, [2, 2]), (10, [3, 4, 3])])
def test_batches_are_as_few_and_as_even_as_the_limit_allows(flags, monkeypatch, count, sizes):
    each = batches._example_bytes(flags.specs[0], flags, Settings())
    monkeypatch.setattr(batches, "BATCH_BYTES", 3.5 * each)
    specs = [replace(flags.specs[0]) for _ in range(count)]
    found = split_into_batches(replace(flags, specs=specs), Settings())
    assert [len(batch) for batch in found] == sizes
    assert [spec for batch in found for spec in batch] == specs


def test_windows_of_one_layout_stay_together(flags, monkeypatch):
    each = batches._example_bytes(flags.specs[0], flags, Settings())
    monkeypatch.setattr(batches, "BATCH_BYTES", 2.5 * each)
    specs = [flags.specs[0].with_window(cell=cell) for cell in (4, 6, 4, 6)]
    assert split_into_batches(replace(flags, specs=specs), Settings()) == [specs[::2], specs[1::2]]


def test_a_batch_lets_go_of_its_negatives_before_the_next(box_files, box_model, monkeypatch):
    fit, pools = recipe.fit_templates, []

    def watched(tasks):
        assert not any(pool() for pool in pools)
        pools.extend(weakref.ref(cache.negatives) for cache, _ in tasks)
        assert len(tasks) == 1
        return fit(tasks)

    monkeypatch.setattr(recipe, "fit_templates", watched)
    monkeypatch.setattr(batches, "BATCH_BYTES", 1000)
    model = detector.train(boxes=box_files[0])
    assert len(pools) == 2
    assert model.labels == box_model.labels
    assert detector.evaluate(model, boxes=box_files[1]).ap50 > 0.95


def test_a_batch_with_nothing_to_learn_is_left_out(monkeypatch, caplog):
    monkeypatch.setattr(batches, "BATCH_BYTES", 1000)
    random, whole = np.random.default_rng(0), np.array([[0, 0, 120, 120]])
    images, boxes = zip(*(scenes.scene(random, width=120) for _ in range(6)), strict=True)
    marks = [{"target": each, "whole": whole} for each in boxes]
    assert detector.train(boxes=marks, images=images, effort="quick").labels == ("target",)
    assert "learn whole from" in caplog.text
    with pytest.raises(detector.DetectorError, match="nothing to learn"):
        detector.train(boxes=[{"a": whole, "b": whole}] * 6, images=images)


def test_an_image_is_held_out_only_if_every_shape_of_the_label_scanned_it(monkeypatch):
    monkeypatch.setattr(batches, "BATCH_BYTES", 1000)
    random = np.random.default_rng(0)
    round_ones = [[x, 10, x + 40, 50] for x in range(10, 300, 60)]
    wide = [[x, y, x + 70, y + 30] for x in range(10, 300, 95) for y in range(65, 280, 42)]
    boxes = [np.array(round_ones + wide * (index == 0)) for index in range(8)]
    images = [scenes.clutter(random, 400, 320) for _ in boxes]
    for image, own in zip(images, boxes, strict=True):
        for box in own:
            scenes.paint(image, "target", box)
    model = detector.train(boxes=boxes, images=images, rounds=0, classifier="linear").model
    [held_out] = model.held_out
    assert len(model.templates) == 2
    assert (held_out.hits >= 0.5).sum() == held_out.objects == 30


@pytest.mark.parametrize(
    ("elapsed", "said"),
    [(1, []), (14, ["About 40 seconds left."]), (100, ["About 5 minutes left."])],
)
def test_the_time_left_is_said_in_round_figures(monkeypatch, caplog, elapsed, said):
    monkeypatch.setattr(batches, "monotonic", lambda: elapsed)
    with caplog.at_level("INFO", "detector"):
        batches.Stopwatch(0, batch=1, batches=6).say_time_left(done=0.5)
    assert caplog.messages == said
