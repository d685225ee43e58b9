import numpy as np
import pytest
from msgspec.structs import replace

from detector.detection import plan
from detector.detection.forward import forward
from detector.features.pyramid import Pyramid
from detector.model.screen import Budget
from tests import scenes

IMAGE = Pyramid(scenes.scene(np.random.default_rng(0), width=240, height=400)[0])


@pytest.mark.parametrize("band_pixels", [10**9, 1000])
def test_a_budget_takes_the_screens_best_of_the_whole_image(crop_model, monkeypatch, band_pixels):
    monkeypatch.setattr(plan, "BAND_PIXELS", band_pixels)
    monkeypatch.setattr(plan, "BATCH_BANDS", 1)
    everything = crop_model.model.templates[0].unscreened()
    every, some = forward(IMAGE, [everything, replace(everything, budget=Budget(40))])
    best = np.argsort(-every.screened)[:40]
    assert len(every) > 1000
    assert sorted(some.decisions) == sorted(every.decisions[best])


def test_kept_vectors_are_those_that_were_scored(crop_model):
    [template] = crop_model.model.templates
    [found] = forward(IMAGE, [template], keep=True)
    assert len(found)
    assert np.array_equal(template.classifier.decide(found.vectors), found.decisions)
