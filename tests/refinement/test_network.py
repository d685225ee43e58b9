import numpy as np
import pytest

from detector.refinement import network
from detector.refinement.patches import CHANNELS, GRID


def problem(channels):
    random = np.random.default_rng(0)
    parameters = network.initial_parameters(channels, random)
    parameters += random.normal(0, 0.02, len(parameters)).astype(np.float32)
    patches = random.normal(size=(4, GRID, GRID, channels)).astype(np.float32)
    shifts, slopes = random.normal(0, 0.1, (2, 4, 4))
    slopes[0] = np.nan
    return parameters, patches, shifts, slopes


@pytest.mark.parametrize("channels", [CHANNELS, 2 * CHANNELS])
def test_the_gradient_of_every_layer_matches_finite_differences(channels):
    parameters, *data = problem(channels)
    _, gradient = network.loss_and_gradient(parameters, *data)
    layers = network._split(np.arange(len(parameters)), channels)
    for part in (np.arange(len(network.POSITIONS)), *(each for pair in layers for each in pair)):
        step = np.zeros_like(parameters)
        step[part] = gradient[part] * 0.002 / np.linalg.norm(gradient[part])
        up, down = (network.loss_and_gradient(parameters + s, *data)[0] for s in (step, -step))
        assert (up - down) / 2 == pytest.approx(gradient @ step, rel=0.02)


def test_pooling_gives_the_mean_maximum_and_moment_along_each_side():
    parameters, patches, *_ = problem(CHANNELS)
    *_, trunk, pooled, _, _ = network._forward(parameters, patches)[1]
    cells = trunk[:, network._POOLED]
    along = np.linspace(-2, 2, 2 * cells.shape[3] + 1)[1::2, None]
    expected = np.stack([cells.mean(3), cells.max(3), (cells * along).mean(3)], axis=2)
    assert pooled[:, network._PROFILES] == pytest.approx(expected, abs=1e-4)


def test_further_input_channels_change_nothing_until_they_are_trained():
    parameters, patches = problem(CHANNELS)[0], problem(2 * CHANNELS)[1]
    wide = network.predict(network.widen_input(parameters, 2 * CHANNELS), patches)
    assert wide.shifts == pytest.approx(network.predict(parameters, patches[..., :CHANNELS]).shifts)
