"""Measure what the training images are like."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np
from msgspec.structs import replace

from detector.datasets.sample import Sample
from detector.features.pyramid import Pyramid
from detector.features.statistics import (
    Detail,
    count_colours,
    measure_detail,
    measure_light,
    sample_colours,
    smooth_colours,
)
from detector.geometry.boxes import areas
from detector.io.images.pixels import is_grey
from detector.model.domain import Domain
from detector.runtime.cluster import map_on_cluster

_MOST_IMAGES = 300
_OBJECT_SAMPLES = 16  # across a small object, at least: finer blur than that does no harm


def measure_domain(samples: Sequence[Sample], colour: bool) -> Domain:
    """Measure the images that have boxes, as a model will read them: in colour, or in grey."""
    samples = [each for each in samples if len(each.boxes)]  # negatives may be from any camera
    small = np.percentile(np.concatenate([areas(each.boxes) for each in samples]), 25) ** 0.5
    stride = 2 ** int(math.log2(max(small / _OBJECT_SAMPLES, 1)))
    samples = samples[:: len(samples) // _MOST_IMAGES + 1]
    measured = map_on_cluster(partial(_measure_image, colour, stride), samples)
    colours, details, are_grey = zip(*measured, strict=True)
    lights = np.array(list(map(measure_light, colours)))
    domain = Domain(
        sizes=np.array([each.size for each in samples], np.int64),
        lights=lights,
        grey_share=float(np.mean(are_grey)),
        detail_stride=stride,
        least_detail=tuple(np.percentile(details, 2, axis=0).tolist()),
        colours=smooth_colours(np.mean(list(map(count_colours, colours, lights)), axis=0)),
    )
    return replace(domain, most_swap_odds=max(map(domain.swap_odds, colours)))


def _measure_image(colour: bool, stride: int, sample: Sample) -> tuple[np.ndarray, Detail, bool]:
    pixels = sample.pixels(colour)
    return sample_colours(pixels), measure_detail(Pyramid(pixels), stride), is_grey(pixels)
