"""Choose a pretrained network's input size, and fit the reduction of its map to bytes."""

import math
from functools import partial
from pathlib import Path

import numpy as np

from detector.config import Settings
from detector.errors import SettingsError
from detector.features.deep import DEPTH, InputSize, Network
from detector.features.pyramid import Pyramid
from detector.geometry.boxes import areas, sizes
from detector.networks import backbone
from detector.runtime.cluster import map_on_cluster
from detector.runtime.progress import track
from detector.training.dataset import Source, TrainingSet

_SMALL_OBJECT = 2.0  # cells across an object that a quarter are smaller than
_FEWEST_CELLS, _MOST_CELLS = 24, 80  # across a usual image
_LARGE = 0.25  # of the image: such objects are taken to be framed, and to grow with the image
_SAMPLE = 150  # images, on whose cells the reduction is fitted
_SPREAD = 10  # bytes to a component's standard deviation, on average


def check_deep(settings: Settings) -> None:
    """Refuse settings that contradict deep features, and open the backbone, to fail early."""
    if settings.backbone and not settings.is_deep:
        raise SettingsError("A backbone is for deep features. Add `--features deep`, or drop it.")
    if settings.is_deep and settings.rotation:
        raise SettingsError(
            "Rotation does not work with deep features, which find rotated objects as it is. "
            "For their angles, use HOG; otherwise leave rotation out."
        )
    if settings.is_deep:
        backbone.open_backbone(_backbone_name(settings))


def _backbone_name(settings: Settings) -> str:
    name = settings.backbone or backbone.DEFAULT
    return str(Path(name).resolve()) if Path(name).exists() else name


def _choose_input_size(data: TrainingSet) -> InputSize:
    """Make small objects a few cells across, in pixels or as a share of the image."""
    pairs = [
        (math.sqrt(area), math.sqrt(math.prod(source.sample.size)))
        for source in data.sources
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


def fit_network(data: TrainingSet, settings: Settings) -> Network:
    """Reduce the map to principal components, each divided by the fourth root of its variance."""
    name, input_size, scenes = _backbone_name(settings), _choose_input_size(data), data.sources
    chosen = {source.index for source in scenes[:: len(scenes) // _SAMPLE + 1]}
    sampled = map_on_cluster(partial(_sample_cells, name, input_size, chosen), scenes)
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


def _sample_cells(name: str, input_size: InputSize, chosen: set[int], source: Source) -> np.ndarray:
    """Sample a map, on the objects as often as anywhere: their differences matter most."""
    sample, random = source.sample, source.random(0)
    cells = input_size.run(Pyramid(sample.pixels(True), is_reused=True), name, None)
    count, boxes = 60 * (source.index in chosen), np.vstack([sample.boxes, (0, 0, *sample.size)])
    boxes = boxes[np.append(random.integers(len(boxes), size=count), np.full(count, -1))]
    places = (boxes[:, :2] + sizes(boxes) * random.random((len(boxes), 2))) / sample.size
    x, y = (places.clip(0, 0.9999) * cells.shape[1::-1]).astype(int).T
    return cells[y, x]
