import numpy as np
import pytest
from msgspec.structs import replace

from detector.config import Settings
from detector.training.examples import Examples
from detector.training.lessons import from_boxes
from detector.training.recipe import collect_examples


@pytest.fixture
def learner(box_files):
    settings = Settings(rounds=1)
    lesson = from_boxes(box_files[0], None, None, None, ["flag"], settings, False)
    return collect_examples(lesson.targets, lesson.sources, settings)[0]


def test_no_window_of_a_held_out_image_is_learned_from(learner):
    held = set(learner.positives.sources[learner.positives.folds == 0])
    assert held
    assert held <= set(learner.table(learner.recipe).sources)
    assert not held & set(learner.table(learner.recipe, without=0).sources)


def test_a_full_pool_drops_easy_negatives_but_no_support_vector(learner):
    before = learner.negatives
    supports = {row.tobytes() for row in before.vectors[learner.difficulty(before.vectors) > -1]}
    limit = len(before) // 2
    learner.settings = replace(learner.settings, max_negatives=limit)
    learner.add_negatives(Examples.joined([learner.positives] * 9))  # harder than any
    assert supports
    assert supports <= {row.tobytes() for row in learner.negatives.vectors}
    assert len(learner.negatives) == limit
    assert len(np.unique(learner.negatives.vectors, axis=0)) == limit
