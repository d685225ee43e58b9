import tracemalloc

import numpy as np

from detector.config import Settings
from detector.detection.forward import forward
from detector.geometry.overlap import iou
from detector.model.proposals.generator import MARGIN
from detector.model.template import Candidates
from detector.training.examples import Examples
from detector.training.fit import default_recipe, fit_templates
from detector.training.hyperparameters import EFFORTS
from detector.training.mining import (
    Hardest,
    choose_scenes,
    collect_examples,
    find_hard_negatives,
    mine,
)
from tests import scenes
from tests.training.helpers import planned


def false_alarms(cache, sources):
    """Windows of background inside the margin of a linear SVM that is fitted to `cache`."""
    [template] = fit_templates([(cache, default_recipe(cache)._replace(classifier="linear"))])
    return sum(
        cache.spec.is_background(found.windows, source.sample).sum()
        for source in sources
        for found in forward(source.pyramid([template.window]), [template])
    )


def test_mining_removes_most_false_alarms(flags, cache):
    caches = [cache]
    for number in (1, 2):
        mine(caches, flags.sources, number)
    assert len(caches[0].latent)
    assert false_alarms(caches[0], flags.sources) < false_alarms(cache, flags.sources) / 3


def test_hard_negatives_are_distinct_mistakes_and_never_objects(flags):
    source, spec = flags.sources[0], flags.specs[0]
    [flag], [target] = (source.sample.boxes_of(label) for label in ("flag", "target"))
    part = np.array([*flag[:2], *flag[:2] + 15])
    windows = np.array([flag, flag + 1, target, target + 1, part, target + 300])
    decisions = np.array([2, 1.5, 0.5, 0.4, 0.7, MARGIN - 0.1])
    rows = np.arange(6, dtype=np.uint8)[:, None]
    found = Candidates(windows, windows, decisions, decisions, decisions, decisions > 0, rows)
    assert iou(part[None], flag[None]) < 0.3
    assert find_hard_negatives(spec, source, found, 9)[0].vectors.ravel().tolist() == [4, 2]
    assert find_hard_negatives(spec, source, found, 1)[1].tolist() == [0.7]


def test_the_hardest_are_kept_however_they_arrive(flags):
    decisions, hardest = np.random.default_rng(0).permutation(200), Hardest(20)
    for part in np.array_split(decisions, 31):
        hardest.add(Examples.of(flags.sources[0], part[:, None]), part)
    assert hardest.examples().vectors.ravel().tolist() == list(range(199, 179, -1))


def test_on_a_large_set_rounds_take_turns_with_the_images(flags, cache, monkeypatch):
    assert len(choose_scenes([cache], flags.sources, 1)) == len(flags.sources)
    lean = EFFORTS["normal"]._replace(mined_share=0.5, mined_windows=0)
    monkeypatch.setitem(EFFORTS, "normal", lean)
    first, second = (set(choose_scenes([cache], flags.sources, number)) for number in (1, 2))
    assert (len(first), len(second), first & second) == (4, 8, set())


def peak_memory(folder, side):
    """Of mining one image that has `side` squared objects."""
    [(tile, box, _)] = scenes.targets(1, width=32, height=32, sizes=(24, 25))
    boxes = box + 32 * np.mgrid[:side, :side].reshape(2, -1).T[:, [0, 1, 0, 1]]
    drawn = [(np.tile(tile, (side, side, 1)), boxes, ["target"] * len(boxes))]
    settings = Settings(rounds=1, max_positives=100, max_negatives=400)
    data = planned(scenes.write_coco(folder, drawn))
    tracemalloc.start()
    collect_examples(data, settings)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def test_a_crowd_needs_no_table_of_every_pair(tmp_path):
    few, four_times_as_many = (peak_memory(tmp_path / str(side), side) for side in (13, 26))
    assert four_times_as_many < 4.5 * few
