"""Train the box refiner's starting weights on drawn shapes, and write them into the package.

A user's training continues from these, so it needs fewer boxes and fewer steps.
"""

import cv2
import numpy as np

from detector.features.pyramid import Pyramid
from detector.geometry.rotated import rotation_matrices
from detector.refinement.descent import PRETRAINED, SideExamples, cut_examples, descend
from detector.refinement.network import initial_parameters
from detector.refinement.patches import CHANNELS
from detector.runtime.libraries import single_threaded_blas

SIDE = 224  # pixels of a scene
SCENES, COPIES, STEPS = (
    1500,
    4,
    130_000,
)  # jittered copies of each shape, and examples to learn from


def draw_texture(random: np.random.Generator, colour: np.ndarray) -> np.ndarray:
    """Return a scene of this colour, with noise at two scales."""
    image = np.full((SIDE, SIDE, 3), colour, np.float32)
    for cells in (random.integers(2, 10), random.integers(10, 90)):
        noise = random.normal(size=(cells, cells, 1)) + random.normal(0, 0.3, (cells, cells, 3))
        image += cv2.resize(noise.astype(np.float32), (SIDE, SIDE)) * random.exponential(13)
    return image


def draw_outline(random: np.random.Generator) -> np.ndarray:
    """Return a rounded rectangle, a polygon or a blob, as points that fill a unit square."""
    turns, kind = np.linspace(0, 2 * np.pi, 64, endpoint=False), random.random()
    if kind < 0.2:
        turns = np.sort(turns[::8] + random.uniform(0, 0.8, 8))
    points = np.column_stack([np.cos(turns), np.sin(turns)])
    if kind < 0.2:
        points *= random.uniform(0.4, 1, (len(turns), 1))
    elif kind < 0.5:
        waves = np.arange(2, 8)[:, None]
        ripples = np.cos(waves * turns + random.uniform(0, 7, waves.shape)) / waves
        points *= np.exp(random.normal(0, random.uniform(0, 0.5), len(waves)) @ ripples)[:, None]
    else:
        points /= np.linalg.norm(points, random.choice([2, 2, 3, 6, 50]), axis=1, keepdims=True)
    return (points - points.min(axis=0)) / np.ptp(points, axis=0) - 0.5


def fill(points: np.ndarray) -> np.ndarray:
    """Return how much of each pixel a polygon covers."""
    fine = np.zeros((2 * SIDE, 2 * SIDE), np.uint8)
    cv2.fillPoly(fine, [np.round((2 * points - 0.5) * 8).astype(np.int32)], 255, shift=3)
    return cv2.resize(fine, (SIDE, SIDE), interpolation=cv2.INTER_AREA).astype(np.float32) / 255


def draw_scene(random: np.random.Generator, are_rotated: bool) -> tuple[np.ndarray, np.ndarray]:
    """Return shapes with parts and shadows on clutter, and the boxes of those that still show."""
    contrast = random.uniform(15, 70)

    def vary(colour: np.ndarray) -> np.ndarray:
        return colour + random.normal(0, contrast) + random.normal(0, 0.4 * contrast, 3)

    def paint(colours: np.ndarray, cover: np.ndarray) -> None:
        image[:] = cv2.blendLinear(colours, image, cover, 1 - cover)

    ground = random.uniform(60, 200) + random.normal(0, 20, 3)
    image, usual = draw_texture(random, ground), 12 * 8 ** random.random()
    textures = [draw_texture(random, vary(ground)) for _ in range(4)]
    for ends in random.integers(0, SIDE, (random.integers(12), 2, 2)).tolist():
        cv2.line(image, *ends, vary(ground).tolist(), int(random.geometric(0.3)))
    boxes, owners, areas = [], np.full((SIDE, SIDE), -1), []
    for number in range(int(np.clip(random.uniform(0.2, 1) * (SIDE / usual) ** 2, 2, 14))):
        size = usual * np.exp(random.normal(0, 0.25) + random.normal(0, 0.3) * np.array([1, -1]))
        centre, angle = random.uniform(0.05, 0.95, 2) * SIDE, random.uniform(-180, 180)
        if boxes and random.random() < 0.5:  # beside the last one
            centre = (boxes[-1][:2] + boxes[-1][2:4]) / 2 + rotation_matrices(angle)[0, 0] * usual
        [axes] = rotation_matrices(angle if are_rotated or random.random() < 0.4 else 0)
        points = centre + (draw_outline(random) * size) @ axes.T
        cover, shadow = fill(points), fill(points + random.normal(0, 0.08 * usual, 2))
        image *= 1 - random.uniform(0, 0.3) * cv2.GaussianBlur(shadow, (9, 9), 0)[..., None]
        paint(textures[random.geometric(0.6) % 4], cover)
        for _ in range(random.integers(4)):
            part = (
                draw_outline(random) * random.uniform(0.2, 1, 2) + random.normal(0, 0.2, 2)
            ) * size
            paint(textures[random.integers(4)], cover * fill(centre + part @ axes.T))
        owners[cover > 0.5] = number
        areas.append(cv2.contourArea(points.astype(np.float32)))
        upright = np.append(points.min(axis=0), points.max(axis=0)).clip(0, SIDE)
        boxes.append(np.r_[centre - size / 2, centre + size / 2, angle] if are_rotated else upright)
    image = cv2.GaussianBlur(image, (0, 0), random.uniform(0.3, 1.2))
    image = (
        (image + random.normal(0, random.uniform(0, 6), image.shape)).clip(0, 255).astype(np.uint8)
    )
    shown = np.bincount(owners.ravel() + 1, minlength=len(boxes) + 1)[1:] > 0.65 * np.array(areas)
    return image[..., 1].copy() if random.random() < 0.15 else image, np.array(boxes)[shown]


def main() -> None:
    random, parts = np.random.default_rng(0), []
    for number in range(SCENES):
        image, boxes = draw_scene(random, are_rotated=number % 3 == 0)
        if len(boxes):
            parts.append(cut_examples(Pyramid(image), None, boxes.repeat(COPIES, axis=0), random))
    with single_threaded_blas:
        start, examples = initial_parameters(CHANNELS, random), SideExamples.joined(parts)
        parameters = descend(start, examples, np.arange(len(examples)), STEPS, 0.006, random)
    np.save(PRETRAINED, parameters.astype(np.float16))


if __name__ == "__main__":
    main()
