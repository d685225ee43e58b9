import numpy as np
import pytest

from detector.detection.forward import forward, score_boxes
from detector.features import bands
from detector.features.pyramid import Pyramid
from detector.model.proposals.top_k import TopK
from tests import parts, scenes

IMAGE = Pyramid(scenes.scene(np.random.default_rng(0), width=240, height=400)[0])


@pytest.mark.parametrize("band_pixels", [10**9, 1000])
def test_top_k_takes_the_best_proposals_of_the_whole_image(crop_model, monkeypatch, band_pixels):
    monkeypatch.setattr(bands, "BAND_PIXELS", band_pixels)
    monkeypatch.setattr(bands, "BATCH_BANDS", 1)
    everything = crop_model.model.templates[0].exhaustive()
    every, some = forward(IMAGE, [everything, everything.with_generator(top_k=TopK(40))])
    best = np.argsort(-every.proposal_decisions)[:40]
    assert len(every) > 1000
    assert sorted(some.decisions) == sorted(every.decisions[best])


def test_kept_vectors_are_those_that_were_scored(crop_model):
    [template] = crop_model.model.templates
    [found] = forward(IMAGE, [template], keep_vectors=True)
    assert len(found)
    assert np.array_equal(template.classifier.decide(found.vectors), found.decisions)


@pytest.mark.parametrize("kind", ["box_model", "turned_model", "deep_model"])
def test_both_ways_to_a_score_agree_on_an_object(kind, request):
    template = request.getfixturevalue(kind).model.templates[0]
    drawn = {"target": scenes.targets(1, seed=5), "key": parts.scenes(5, 1)}[template.label]
    [found] = forward(pyramid := Pyramid(drawn[0][0]), [template])
    best = found[found.scores.argmax()[None]]
    again = score_boxes(pyramid, template, best.windows)
    assert again.decisions == pytest.approx(best.decisions, abs=0.15)
    assert again.boxes == pytest.approx(best.boxes, abs=1)
