from dataclasses import replace

import numpy as np

from detector.config import Settings
from detector.training.examples import Examples
from detector.training.fit import Recipe, fit_screen, table


def test_no_window_of_a_held_out_image_is_learned_from(cache):
    held, recipe = set(cache.positives.groups[cache.positives.folds == 0]), Recipe.default(cache)
    assert held
    assert held <= set(table(cache, recipe).groups)
    assert not held & set(table(cache, recipe, without=0).groups)


def test_a_full_pool_drops_easy_negatives_but_no_support_vector(cache):
    before, limit = cache.negatives, len(cache.negatives) // 2
    screen = fit_screen(*table(cache, Recipe.default(cache))[:2])
    supports = {row.tobytes() for row in before.vectors[screen.decide(before.vectors) > -1]}
    harder_than_any = Examples.joined([cache.positives] * 9)
    after = replace(cache, settings=Settings(max_negatives=limit)).with_negatives(
        harder_than_any, screen
    )
    assert supports
    assert supports <= {row.tobytes() for row in after.negatives.vectors}
    assert len(np.unique(after.negatives.vectors, axis=0)) == len(after.negatives) == limit
