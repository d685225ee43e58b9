"""Templates on a pretrained network: its input size, its reduction to bytes, and their specs."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from detector.config import Settings
from detector.errors import SettingsError
from detector.features import DEEP_FEATURES
from detector.features.deep import DEPTH, InputSize, Network
from detector.features.pyramid import Pyramid
from detector.features.scales import ScaleRange
from detector.features.window import Window
from detector.geometry.boxes import areas, sizes
from detector.model.size_prior import SizePrior
from detector.networks import backbone
from detector.runtime.cluster import map_on_cluster
from detector.runtime.progress import track
from detector.training.dataset import Source, TrainingSet
from detector.training.proposals import fit_proposers
from detector.training.template_spec import TemplateSpec
from detector.training.windows import overlap_limits

_SMALL_OBJECT = 2.0  # cells across an object that a quarter are smaller than
_FEWEST_CELLS, _MOST_CELLS = 24, 80  # across a usual image
_LARGE = 0.25  # of the image: such objects are taken to be framed, and to grow with the image
_GRID = 6  # cells along a box, whatever its shape
_SAMPLE = 150  # images, on whose cells the reduction is fitted
_SPREAD = 10  # bytes to a component's standard deviation, on average


def check_deep(settings: Settings) -> None:
    """Before any image is read."""
    if settings.backbone and not settings.is_deep:
        raise SettingsError("A backbone is for deep features. Add `--features deep`, or drop it.")
    if settings.is_deep and settings.rotation:
        raise SettingsError(
            "Rotation does not work with deep features, which find turned objects as it is. "
            "For their angles, use HOG; otherwise leave rotation out."
        )
    if settings.is_deep:
        backbone.open_backbone(_name(settings))


def _name(settings: Settings) -> str:
    name = settings.backbone or backbone.DEFAULT
    return str(Path(name).resolve()) if Path(name).exists() else name


def with_deep_specs(data: TrainingSet, settings: Settings) -> TrainingSet:
    """A deep template for each label: beside those that slide, or in their place."""
    scenes = data.sources
    network = _fit_network(_name(settings), _input_size(scenes, data), scenes)
    side, specs = _GRID + 2, []
    window = Window(DEEP_FEATURES, settings.cell or 6, side, side, _GRID, _GRID, network=network)
    for label, proposers in fit_proposers(network, scenes, data.labels, settings).items():
        per_image = [source.sample.boxes_of(label) for source in scenes]
        extents = sizes(np.concatenate(per_image))
        scales = ScaleRange(window, float(extents[:, 1].min().clip(2)) / 2, None, 1)
        scales = scales.limited(settings.min_size, settings.max_size)
        has_usual_size = not (data.pasted or settings.min_size or settings.max_size)
        prior = SizePrior.of(extents) if has_usual_size else None
        limits = overlap_limits(per_image)
        specs.append(TemplateSpec(label, scales, limits, usual_size=prior, proposers=proposers))
    return replace(data, specs=data.specs + specs)


def _input_size(scenes: Sequence[Source], data: TrainingSet) -> InputSize:
    pairs = [
        (math.sqrt(area), math.sqrt(math.prod(source.sample.size)))
        for source in scenes
        for label in data.labels
        for area in areas(source.sample.boxes_of(label))
    ]
    objects, images = np.array(pairs).T
    if data.pasted:  # they say nothing of the images to come
        return InputSize(float(np.percentile(objects, 25)) / (2 * _SMALL_OBJECT))
    shares = objects / images
    is_relative = np.median(shares) > _LARGE or np.log(shares).std() < 0.9 * np.log(objects).std()
    own, image = (shares, 1.0) if is_relative else (objects, np.median(images))
    stride = np.clip(
        np.percentile(own, 25) / _SMALL_OBJECT, image / _MOST_CELLS, image / _FEWEST_CELLS
    )
    # In steps, so that a few more boxes leave the cached maps as they are.
    return InputSize(14 * 2 ** (round(4 * math.log2(stride / 14)) / 4), bool(is_relative))


def _fit_network(name: str, input_size: InputSize, scenes: Sequence[Source]) -> Network:
    """Principal components, half whitened: each divided by the fourth root of its variance."""
    chosen = {source.index for source in scenes[:: len(scenes) // _SAMPLE + 1]}
    sampled = map_on_cluster(partial(_some_cells, name, input_size, chosen), scenes)
    cells = np.concatenate(
        list(track(sampled, "Running the network", len(scenes))), dtype=np.float32
    )
    mean = cells.mean(axis=0)
    cells -= mean
    variances, axes = (
        each[..., ::-1][..., :DEPTH] for each in np.linalg.eigh(cells.T @ cells / len(cells))
    )
    gains = variances.clip(1e-3) ** -0.25
    axes = axes * gains * _SPREAD / np.sqrt(np.mean(variances * gains**2).clip(1e-6))
    axes = np.pad(axes, ((0, 0), (0, DEPTH - axes.shape[1]))).astype(np.float32)
    return Network(name, backbone.open_backbone(name).checksum, input_size, mean, axes)


def _some_cells(name: str, input_size: InputSize, chosen: set[int], source: Source) -> np.ndarray:
    """As many on the objects as anywhere, since the differences among those matter most."""
    sample, random = source.sample, source.random(0)
    cells = input_size.run(Pyramid(sample.pixels(True), is_reused=True), name, None)
    count, boxes = 60 * (source.index in chosen), np.vstack([sample.boxes, (0, 0, *sample.size)])
    boxes = boxes[np.append(random.integers(len(boxes), size=count), np.full(count, -1))]
    places = (boxes[:, :2] + sizes(boxes) * random.random((len(boxes), 2))) / sample.size
    x, y = (places.clip(0, 0.9999) * cells.shape[1::-1]).astype(int).T
    return cells[y, x]
