from dataclasses import replace

import numpy as np

from detector.config import Settings
from detector.training.examples import Examples, Quota
from detector.training.fit import default_recipe, fit_templates, gather_examples


def test_no_window_of_a_held_out_image_is_learned_from(cache):
    held, recipe = set(cache.positives.groups[cache.positives.folds == 0]), default_recipe(cache)
    assert held
    assert held <= set(gather_examples(cache, recipe).groups)
    assert not held & set(gather_examples(cache, recipe, without=0).groups)


def test_a_full_pool_drops_easy_negatives_but_no_support_vector(cache):
    before, limit = cache.negatives, len(cache.negatives) // 2
    [template] = fit_templates([(cache, default_recipe(cache)._replace(classifier="linear"))])
    linear = template.classifier
    supports = {row.tobytes() for row in before.vectors[linear.decide(before.vectors) > -1]}
    harder_than_any = Examples.joined([cache.positives] * 9)
    after = replace(cache, settings=Settings(max_negatives=limit)).with_negatives(
        harder_than_any, linear
    )
    assert supports
    assert supports <= {row.tobytes() for row in after.negatives.vectors}
    assert len(np.unique(after.negatives.vectors, axis=0)) == len(after.negatives) == limit


def test_more_effort_copies_more(flags):
    quick, normal, thorough = (
        Quota.of(flags.specs[0], flags.sources * 40, Settings(effort=name)).positives
        for name in ("quick", "normal", "thorough")
    )
    assert quick < normal < thorough
