import numpy as np
import pytest

from detector.features.hog import CHANNELS, CLIP, NOISE, border
from detector.features.hog import hog as fill


def hog(grey, cell):
    out = np.zeros((*((np.array(grey.shape) - 2 * border(cell)) // cell), CHANNELS), np.uint8)
    fill(grey, cell, out)
    return out


def plain_hog(grey, cell):
    """The definition, with a true arctangent."""
    pixels = grey.astype(float)
    dx, dy = pixels[1:-1, 2:] - pixels[1:-1, :-2], pixels[2:, 1:-1] - pixels[:-2, 1:-1]
    apart = np.abs((np.arctan2(dy, dx)[..., None] * 8 / np.pi - np.arange(16) + 8) % 16 - 8)
    votes = np.hypot(dx, dy)[..., None] * (1 - apart).clip(0)
    down, across = (
        (1 - np.abs((np.arange(extent) + 0.5) / cell - np.arange(1, extent // cell)[:, None])).clip(
            0
        )
        for extent in dx.shape
    )
    signed = np.einsum("ry,cx,yxd->rcd", down, across, votes, optimize=True)
    unsigned = signed[..., :8] + signed[..., 8:]
    energy = (unsigned**2).sum(axis=2)
    groups = energy[:-1, :-1] + energy[:-1, 1:] + energy[1:, :-1] + energy[1:, 1:]
    norms = 1 / np.sqrt(groups + 4 * (NOISE * cell**2) ** 2)
    four = np.stack([norms[:-1, :-1], norms[:-1, 1:], norms[1:, :-1], norms[1:, 1:]], axis=2)
    both = np.concatenate([signed, unsigned], axis=2)[1:-1, 1:-1]
    clipped = np.minimum(both[:, :, None] * four[..., None], CLIP) * 127 / CLIP
    return np.concatenate([clipped.mean(axis=2), clipped[..., 16:].mean(axis=3)], axis=2)


def picture(seed, cell, rows=3, columns=5):
    shape = (rows * cell + 2 * border(cell), columns * cell + 2 * border(cell))
    walk = np.random.default_rng(seed).normal(0, 6, shape).cumsum(axis=seed % 2)
    return (128 + walk).clip(0, 255).astype(np.uint8)


@pytest.mark.parametrize("cell", [2, 4, 6, 8, 16])
@pytest.mark.parametrize("seed", range(3))
def test_it_follows_the_definition(seed, cell):
    grey = picture(seed, cell)
    cells = hog(grey, cell)
    errors = np.abs(cells[..., :28] - plain_hog(grey, cell))
    assert errors.max() < 6  # the angle is approximate
    assert errors.mean() < 0.7
    assert not cells[..., 28:].any()


def test_a_flat_image_has_no_features():
    assert not hog(np.full_like(picture(0, 4), 77), 4).any()


def test_the_strongest_edges_stay_within_seven_bits():
    noise = np.random.default_rng(0).choice([0, 255], picture(0, 4, 30, 30).shape).astype(np.uint8)
    assert hog(noise, 4).max() == 127


def test_a_cell_depends_only_on_its_own_surroundings():
    grey = picture(0, 8, 6, 9)
    assert np.array_equal(hog(grey[16:, 24:], 8), hog(grey, 8)[2:, 3:])


def test_a_ragged_image_is_refused():
    with pytest.raises(ValueError, match="does not fit"):
        hog(picture(0, 8)[1:], 8)


@pytest.mark.parametrize("cell", [2, 4, 6, 10, 16])
def test_a_wide_image_has_no_seams_between_its_runs(cell):
    grey, step = picture(0, cell, 2, 1000 // cell), 5
    spans = (slice(x, x + step * cell + 2 * border(cell)) for x in range(0, 1000, step * cell))
    narrow = [
        hog(part, cell) for span in spans if (part := grey[:, span]).shape[1] > 2 * border(cell)
    ]
    assert np.array_equal(hog(grey, cell), np.hstack(narrow))
