import numpy as np
import pytest

import detector
from detector.training.sliding.sharing import share_grids, share_levels
from tests.training.helpers import specs_for


def spec_of(width, height):
    return specs_for([(width, height)] * 20, cell=4)[0]


@pytest.mark.parametrize(("side", "cell"), [(60, 4), (400, 8)])
def test_a_larger_cell_stays_only_where_its_own_pyramid_is_cheap(side, cell):
    small, large = (specs_for([(n, n)] * 20)[0] for n in (28, side))
    assert large.window.cell > small.window.cell == 4
    assert [each.window.cell for each in share_levels([small, large])] == [4, cell]


def test_nearly_equal_shapes_take_one_grid_and_others_keep_their_own():
    before = [spec_of(*size) for size in [(60, 60), (70, 54), (54, 70), (120, 30)]]
    assert len({each.window.layout for each in before}) == 4
    after = share_grids(before)
    assert [(each.window.columns, each.window.rows) for each in after[:3]] == [(9, 9)] * 3
    assert after[3] is before[3]


@pytest.mark.parametrize("seed", range(10))
def test_a_shared_grid_leaves_its_object_whole_with_some_context(seed):
    aspects = np.exp(np.random.default_rng(seed).normal(0, 0.5, 8))
    before = [spec_of(60 * aspect, 60 / aspect) for aspect in aspects]
    for old, new in zip(before, share_grids(before), strict=True):
        context = (new.window.columns, new.window.rows) - new.window.object_size
        assert np.array_equal(new.window.object_size, old.window.object_size)
        assert ((context >= 1) & (context <= 3)).all()


def test_labels_of_one_shape_keep_one_projection_in_memory_and_on_disk(box_files, tmp_path):
    detector.train(boxes=box_files[0], classifier="gaussian", features="hog").save(
        tmp_path / "m.npz"
    )
    model = detector.load(tmp_path / "m.npz")
    first, second = (each.classifier for each in model.model.templates)
    assert first.transform.axes is second.transform.axes
    assert (tmp_path / "m.npz").stat().st_size < 2 * first.transform.axes.nbytes
    assert detector.evaluate(model, boxes=box_files[1]).ap50 > 0.95
