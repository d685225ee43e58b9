"""Choose a pretrained network's input size, and fit the reduction of its maps to bytes."""

import math
from functools import partial

import numpy as np
import scipy.linalg

from detector.features.deep import InputSize, Network
from detector.features.pooling import DEPTH
from detector.geometry.boxes import areas, sizes
from detector.model.dense_head import OBJECT_CELLS
from detector.networks import ACCURATE
from detector.networks.backbone import Backbone
from detector.networks.cache import cached_run
from detector.runtime.cluster import map_on_cluster
from detector.runtime.progress import track
from detector.training.dataset import TrainingSet
from detector.training.deep.views import View

# In the network's pixels:
_SMALL_OBJECT = 30  # across an object that a quarter are smaller than
_SMALLEST_IMAGE, _LARGEST_IMAGE = 560, 1280  # across a usual one
_LARGEST_ACCURATE = 900  # which takes a second or so
_LARGE_OBJECT = 224  # the size at which networks learn objects: a usual one need be no larger
_CONTEXT = 64  # around the objects of a region

_LARGE = 0.25  # of the image: such objects are taken to be framed, and to grow with the image
_VARIED = 0.1  # standard deviation of the log of the images' sizes, below which they tell nothing
_SAMPLED_IMAGES, _SAMPLED_CELLS = 120, 9600  # on which the reduction is fitted
_SPREAD = 10  # bytes to a component's standard deviation, on average
_DINOV2_GAIN = 2.5  # in `accurate`, so that it has about the say of the five other maps


def choose_input_size(data: TrainingSet, backbone: Backbone) -> InputSize:
    """Make small objects a few cells across, in pixels or as a share of the image."""
    objects, images = _measure_objects(data)
    shares, multiple = objects / images, backbone.multiple // backbone.stride
    if data.pasted:  # they say nothing of the images to come
        return InputSize(float(np.percentile(objects, 25)) * backbone.stride / 64, False, multiple)
    is_steadier = np.log(shares).std() < 0.9 * np.log(objects).std()
    is_relative = np.log(images).std() > _VARIED and (np.median(shares) > _LARGE or is_steadier)
    own, image = (shares, 1.0) if is_relative else (objects, np.median(images))
    small, usual = np.percentile(own, [25, 50])
    least = min(_SMALLEST_IMAGE / image, _LARGE_OBJECT / usual)
    most = (_LARGEST_IMAGE if backbone.name != ACCURATE else _LARGEST_ACCURATE) / image
    zoom = min(max(_SMALL_OBJECT / small, least), most)
    # In steps, so that a few more boxes leave the cached maps as they are.
    zoom = 2 ** (round(4 * math.log2(zoom)) / 4)
    return InputSize(backbone.stride / zoom, bool(is_relative), multiple)


def choose_steps(data: TrainingSet, input_size: InputSize) -> tuple[int, ...]:
    """Return the sizes of the dense head's cells: those that the objects call for, and one more."""
    small, large = np.percentile(_cells_across_objects(data, input_size), [5, 100]) / OBJECT_CELLS
    first = max(round(math.log2(small / 1.2)), 0)
    return tuple(2**k for k in range(first, max(round(math.log2(large)) + 1, first) + 1))


def fit_network(data: TrainingSet, backbone: Backbone, input_size: InputSize) -> Network:
    """Reduce the maps to principal components, each divided by the fourth root of its variance."""
    views = [View(each) for each in data.sources[:: len(data.sources) // _SAMPLED_IMAGES + 1]]
    sample = partial(_sample_cells, backbone, input_size, _SAMPLED_CELLS // 2 // len(views))
    sampled = track(map_on_cluster(sample, views), "Running the network", len(views))
    maps = [np.concatenate(each, dtype=np.float32) for each in zip(*sampled, strict=True)]
    # Each map has the same say, however many channels it has.
    gains = [np.full(m.shape[1], 1 / max(m.var(axis=0).sum(), 1) ** 0.5, "f") for m in maps]
    gains[-1] *= _DINOV2_GAIN if backbone.name == ACCURATE else 1
    cells, scales = np.hstack(maps), np.concatenate(gains)
    mean, count = cells.mean(axis=0), len(scales)
    cells = (cells - mean) * scales
    largest = max(count - DEPTH, 0), count - 1
    variances, axes = scipy.linalg.eigh(cells.T @ cells / len(cells), subset_by_index=largest)
    variances, axes = variances[::-1].clip(1e-7), axes[:, ::-1]
    axes = axes * variances**-0.25 * scales[:, None] * _SPREAD / np.sqrt(np.mean(variances**0.5))
    # In the order of a loaded model, since products round differently in another.
    axes = np.pad(axes, ((0, 0), (0, DEPTH - axes.shape[1]))).astype(np.float32, order="C")
    # Objects may be twice as long as they are across, and half lies beyond the centre.
    context = (
        np.percentile(_cells_across_objects(data, input_size), 95) + _CONTEXT / backbone.stride
    )
    return Network(backbone, input_size, mean, axes, float(context))


def _measure_objects(data: TrainingSet) -> np.ndarray:
    """Return the roots of two areas: of each object, and of its image."""
    pairs = [
        (area, math.prod(source.sample.size))
        for source in data.sources
        for label in data.labels
        for area in areas(source.sample.boxes_of(label, are_rotated=True))
    ]
    return np.sqrt(np.array(pairs).T).clip(1)


def _cells_across_objects(data: TrainingSet, input_size: InputSize) -> np.ndarray:
    objects, images = _measure_objects(data)
    return objects / (input_size.stride * (images if input_size.is_relative else 1))


def _sample_cells(
    backbone: Backbone, input_size: InputSize, count: int, view: View
) -> list[np.ndarray]:
    """Sample each map, on the objects as often as anywhere: their differences matter most."""
    (pyramid, sample), random = view.open(), view.random(0)
    boxes = np.vstack([sample.boxes, (0, 0, *sample.size)])
    boxes = boxes[np.append(random.integers(len(boxes), size=count), np.full(count, -1))]
    places = (boxes[:, :2] + sizes(boxes) * random.random((len(boxes), 2))) / sample.size
    x, y = places.clip(0, 0.9999).T
    maps = cached_run(backbone, input_size.resize(pyramid, backbone))
    return [m[(y * m.shape[0]).astype(int), (x * m.shape[1]).astype(int)] for m in maps]
