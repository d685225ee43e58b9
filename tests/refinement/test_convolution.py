import numpy as np
import pytest

from detector.refinement.convolution import RUN, WIDTH, Convolution

CELLS = np.arange(10 * 16).reshape(10, 16)[2:-2, 2:-2].ravel()
OFFSETS = np.array([y * 16 + x for y in (-2, 0, 2) for x in (-1, 0, 2)])
LAYER = Convolution(OFFSETS, CELLS[::RUN].copy(), CELLS[::RUN].copy())


def grids(seed, channels=WIDTH):
    values = np.zeros((3, 160, channels), np.float32)
    values[:, CELLS] = np.random.default_rng(seed).normal(size=values[:, CELLS].shape)
    return values


def plain(inputs, weights):
    out = np.zeros((3, 160, WIDTH))
    out[:, CELLS] = sum(inputs[:, CELLS + at] @ w for at, w in zip(OFFSETS, weights, strict=True))
    return out


@pytest.mark.parametrize("channels", [16, 32])
def test_a_layer_is_a_rectified_convolution(channels):
    random, inputs = np.random.default_rng(0), grids(1, channels)
    weights, bias = random.random((9, channels, WIDTH), np.float32), random.random(16, np.float32)
    found = LAYER.forward(inputs, weights, bias)
    assert found[:, CELLS] == pytest.approx(
        (plain(inputs, weights) + bias)[:, CELLS].clip(0), abs=1e-4
    )
    assert not np.delete(found, CELLS, axis=1).any()
    assert np.array_equal(LAYER.forward(inputs[1:2], weights, bias), found[1:2])


def test_the_gradients_are_the_convolutions_adjoints():
    inputs, gradient = grids(1), grids(2)
    weights = np.random.default_rng(0).random((9, WIDTH, WIDTH), np.float32)
    sums, bias = np.zeros_like(weights), np.zeros(WIDTH, np.float32)
    LAYER.add_weight_gradient(gradient, inputs, sums, bias)
    expected = pytest.approx((plain(inputs, weights) * gradient).sum(), rel=1e-3)
    assert (sums * weights).sum() == expected
    assert (LAYER.input_gradient(gradient, weights, None) * inputs).sum() == expected
    assert bias == pytest.approx(gradient.sum(axis=(0, 1)), abs=1e-3)
