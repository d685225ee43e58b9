import numpy as np
import pytest

from detector.features.pooling import DEPTH, ZERO, PooledMap
from detector.geometry.boxes import around
from detector.geometry.overlap import iou
from detector.geometry.rotated import rotate_boxes
from detector.model import dense_head
from detector.model.dense_head import decode_boxes, describe_cells, encode_boxes, logistic
from detector.training.deep.head import _split_layers, initial_parameters, make_head

RANDOM = np.random.default_rng(0)
CELLS = PooledMap(RANDOM.normal(0, 20, (13, 18, DEPTH)).astype(np.float32), (180, 130))
PARAMETERS = initial_parameters(RANDOM)


def plain_outputs(step):
    """Each cell of a level, pooled on its own and put through the layers in floats."""
    rows, columns = (-(-side // step) for side in CELLS.shape)
    centres = np.array([(x + 0.5, y + 0.5) for y in range(rows) for x in range(columns)]) * step
    x = describe_cells(CELLS, centres, np.full(centres.shape, step))
    x = (x.astype(float) - ZERO) / dense_head.INPUT_UNIT
    for k, (weights, bias) in enumerate(_split_layers(PARAMETERS)):
        x = (x.clip(0) if k else x) @ weights + bias
    return x, decode_boxes(x, centres, step, False)


def test_a_scan_is_the_perceptron_on_each_cell_of_each_level():
    outputs, boxes = map(np.concatenate, zip(*map(plain_outputs, (4, 2, 1)), strict=True))
    found = make_head(PARAMETERS, (1, 2, 4)).scan(CELLS, 0, False)
    assert found.chances == pytest.approx(logistic(outputs[:, 0]), abs=0.002)
    assert found.boxes == pytest.approx(boxes, abs=0.05)


def test_the_finest_level_runs_only_where_the_next_expects_something(monkeypatch):
    limit = np.median(plain_outputs(2)[0][:, dense_head.SMALLER])
    monkeypatch.setattr(dense_head, "_WORTH_A_LOOK", limit)
    found = make_head(PARAMETERS, (1, 2)).scan(CELLS, 0, False)
    assert len(found.boxes) - 7 * 9 == pytest.approx(13 * 18 / 2, abs=12)


@pytest.mark.parametrize("is_rotated", [False, True])
def test_any_box_is_encoded_and_decoded_to_itself(is_rotated):
    random = np.random.default_rng(1)
    offsets, sizes = random.normal(size=(60, 2)), random.uniform(1, 9, (60, 2))
    sizes[:10, 1], degrees = sizes[:10, 0], random.uniform(-180, 180, 60) * is_rotated
    outputs = np.hstack([np.zeros((60, 2)), encode_boxes(offsets, sizes, np.radians(degrees))])
    decoded = decode_boxes(outputs, np.full((60, 2), 20), 4, is_rotated)
    truth = rotate_boxes(around(20 + 4 * offsets, 4 * sizes), degrees)
    assert iou(decoded, truth).diagonal() == pytest.approx(1)
