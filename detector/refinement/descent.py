"""Fit the refiner's network by AdamW. The result does not depend on the number of threads."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from detector.features.deep import Network
from detector.features.pyramid import Pyramid
from detector.geometry.boxes import is_rotated
from detector.refinement.adamw import AdamW
from detector.refinement.network import loss_and_gradient, widen_input
from detector.refinement.patches import CHANNELS, Patches, cut_patches, make_inputs
from detector.refinement.sides import move_sides, side_targets
from detector.runtime.progress import track
from detector.runtime.threads import map_on_threads

PRETRAINED = Path(__file__).with_name("pretrained.npy")
_CHUNK, _CHUNKS = 8, 2  # patches that a thread takes, and chunks in a batch
_DECAY = 0.05  # of the weights
_JITTER = 0.09  # of a box: the usual standard deviation of each side
_DROPOUT, _NOISE = 0.1, 0.15  # on whole input channels


@dataclass(frozen=True, eq=False)
class SideExamples(Patches):
    """Patches around jittered boxes, with the shifts and slopes that would correct them."""

    shifts: np.ndarray
    slopes: np.ndarray  # NaN where the annotations have no angles


def pretrained_parameters(has_network: bool) -> np.ndarray:
    """Return the parameters that `scripts/pretrain_refiner.py` learned from drawn shapes."""
    return widen_input(np.load(PRETRAINED).astype(np.float32), CHANNELS * (1 + has_network))


def cut_examples(
    pyramid: Pyramid, network: Network | None, truth: np.ndarray, random: np.random.Generator
) -> SideExamples:
    """Jitter the sides of each true box, and any angle, and cut the patch around the result."""
    spreads = _JITTER * np.exp(random.normal(0, 0.4, (len(truth), 1)))
    shifts = (random.normal(size=(len(truth), 4)) * spreads).clip(-0.3, 0.3)
    slopes = random.normal(size=(len(truth), 1)) * spreads * np.ones(4)
    boxes = move_sides(truth, shifts, slopes)
    shifts, slopes = side_targets(boxes, truth)
    slopes *= 1 if is_rotated(truth) else np.nan
    return SideExamples(**vars(cut_patches(pyramid, network, boxes)), shifts=shifts, slopes=slopes)


def descend(
    parameters: np.ndarray,
    examples: SideExamples,
    rows: np.ndarray,
    count: int,
    rate: float,
    random: np.random.Generator,
) -> np.ndarray:
    """Return the parameters after `count` examples from `rows`, in one cycle of the rate."""
    steps = count // (_CHUNK * _CHUNKS)
    order = random.permuted(np.tile(rows, (count // len(rows) + 1, 1)), axis=1)
    batches = np.resize(order, (steps, _CHUNKS, _CHUNK))
    optimiser = AdamW(parameters, steps, rate, _DECAY)

    def chunk_gradient(task: tuple[np.ndarray, np.random.Generator]) -> np.ndarray:
        return loss_and_gradient(optimiser.parameters, *_augment(examples[task[0]], task[1]))[1]

    for batch in track(batches, "Learning tight boxes", steps):
        tasks = list(zip(batch, random.spawn(_CHUNKS), strict=True))
        optimiser.step(np.sum(map_on_threads(chunk_gradient, tasks), axis=0))
    return optimiser.parameters


def _augment(examples: SideExamples, random: np.random.Generator) -> tuple[np.ndarray, ...]:
    """Return inputs, shifts and slopes: mirrored by chance, and with some channels disturbed."""
    grids = examples.pixels, examples.inside, examples.deep
    shifts, slopes = examples.shifts, examples.slopes
    if random.random() < 0.5:
        grids = grids[0][:, :, ::-1], grids[1][:, :, ::-1], grids[2][:, :, ::-1]
        shifts, slopes = shifts[:, [0, 3, 2, 1]], -slopes[:, [0, 3, 2, 1]]
    inputs = make_inputs(Patches(*grids, examples.sizes))
    # Otherwise a few hundred objects are learned by heart, from their colours and their looks.
    shape = len(inputs), 1, 1, inputs.shape[-1]
    inputs *= (random.random(shape) > _DROPOUT) / np.float32(1 - _DROPOUT)
    inputs += _NOISE * random.standard_normal(shape, np.float32)
    return inputs, shifts, slopes
