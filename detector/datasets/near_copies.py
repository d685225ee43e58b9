"""Which images show the same thing: re-encoded, brightened or augmented copies, and video frames.

Pixels alone would join all the pictures of a fixed camera, so the objects must agree too.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import PurePath

import cv2
import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from detector.datasets.sample import Sample
from detector.runtime.products import dot_products
from detector.runtime.progress import track
from detector.runtime.threads import map_in_order

_SIDE = 16  # of a thumbnail: coarse enough to forgive a shift of a few per cent
_CONTRAST = 20  # bytes per standard deviation
_ALIKE = 0.9  # the correlation of two thumbnails
_ALIKE_IN_SEQUENCE = 0.7  # of files whose names differ only in their numbers, one after the other
_SAME_PLACE = 0.05  # of the image's size
_MOST_BOXES = 50  # compared for a pair of images
_NEIGHBOURS = 8  # links from each image; copies beyond these are joined through one another
_BLOCK = 2048  # an image meets up to twice this many, so time grows only with their number
_ROBOFLOW = re.compile(r"(.+)\.rf\.[0-9a-z]+", re.IGNORECASE)

Link = tuple[float, int, int]  # how alike two images are, and which


def group_near_copies(samples: Sequence[Sample], largest: int) -> np.ndarray:
    """Return a group number for each sample, which near-copies share.

    The closest are joined first, and no group grows past `largest`: so a long video is cut where
    it changes most.
    """
    made = track(map_in_order(_thumbnail, samples), "Finding near-copies", len(samples))
    thumbnails = np.array(list(made))
    by_pixels = [*_link_similar(thumbnails), *_link_frames(samples, thumbnails)]
    links = [link for link in by_pixels if _have_same_objects(samples[link[1]], samples[link[2]])]
    groups = DisjointSet(range(len(samples)))
    for _, first, second in sorted([*_link_augmented(samples), *links], reverse=True):
        if groups.subset_size(first) + groups.subset_size(second) <= largest:
            groups.merge(first, second)
    return np.array([groups[index] for index in range(len(samples))])


def _thumbnail(sample: Sample) -> np.ndarray:
    """Make a standardised thumbnail, in which brightness and contrast do not matter."""
    grey = sample.pixels(colour=False)
    small = cv2.resize(grey, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA).astype(np.float32)
    scaled = (small - small.mean()) * _CONTRAST / max(float(small.std()), 1e-3)
    return scaled.round().clip(-63, 63).astype(np.int8)


def _correlations(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    a, b = first.reshape(len(first), -1), second.reshape(len(second), -1)
    products = dot_products((a + 64).view(np.uint8), b) - 64 * b.sum(axis=1, dtype=np.int32)
    norms = [np.linalg.norm(each.astype(np.float32), axis=1).clip(1) for each in (a, b)]
    return products.astype(np.float32) / norms[0][:, None] / norms[1]


def _link_similar(thumbnails: np.ndarray) -> Iterator[Link]:
    """Link each image to its closest, mirrored or not, among those whose top is about as bright."""
    order = np.argsort(thumbnails[:, : _SIDE // 2].sum(axis=(1, 2)), kind="stable")
    for start in range(0, len(order), _BLOCK):
        rows, columns = order[start : start + _BLOCK], order[start : start + 2 * _BLOCK]
        own, others = thumbnails[rows], thumbnails[columns]
        alike = np.maximum(_correlations(own, others), _correlations(own[..., ::-1], others))
        np.fill_diagonal(alike, 0)
        for row in np.flatnonzero(alike.max(axis=1) >= _ALIKE):
            close = np.flatnonzero(alike[row] >= _ALIKE)
            for column in close[np.argsort(-alike[row, close], kind="stable")[:_NEIGHBOURS]]:
                yield float(alike[row, column]), int(rows[row]), int(columns[column])


def _link_frames(samples: Sequence[Sample], thumbnails: np.ndarray) -> Iterator[Link]:
    numbered = sorted(
        (parts[::2], [int(number) for number in parts[1::2]], index)
        for index, sample in enumerate(samples)
        if len(parts := re.split(r"([0-9]+)", _original_name(sample))) > 1
    )
    for (words, _, first), (next_words, _, second) in pairwise(numbered):
        if words == next_words:
            alike = _correlations(thumbnails[[first]], thumbnails[[second]]).item()
            if alike >= _ALIKE_IN_SEQUENCE:
                yield alike, first, second


def _link_augmented(samples: Sequence[Sample]) -> Iterator[Link]:
    firsts: dict[str, int] = {}
    for index, sample in enumerate(samples):
        if _ROBOFLOW.fullmatch(PurePath(sample.name).stem):
            yield np.inf, firsts.setdefault(_original_name(sample), index), index


def _original_name(sample: Sample) -> str:
    """Return the image's stem. Roboflow exports each augmented copy of NAME as NAME.rf.HASH."""
    stem = PurePath(sample.name).stem
    return match[1] if (match := _ROBOFLOW.fullmatch(stem)) else stem


def _have_same_objects(first: Sample, second: Sample) -> bool:
    """Tell whether most boxes of the fuller image have a match in the other, mirrored or not."""
    fewer, more = sorted((first, second), key=lambda sample: len(sample.boxes))
    if not len(fewer.boxes):
        return not len(more.boxes)
    boxes, others = more.boxes[:_MOST_BOXES] / (more.size * 2), fewer.boxes / (fewer.size * 2)
    same_label = np.array(more.labels[:_MOST_BOXES])[:, None] == np.array(fewer.labels)
    mirrored = boxes[:, [2, 1, 0, 3]] * (-1, 1, -1, 1) + (1, 0, 1, 0)
    distances = np.abs(np.stack([boxes, mirrored])[:, :, None] - others).max(axis=3)
    return bool(((distances <= _SAME_PLACE) & same_label).any(axis=2).mean(axis=1).max() > 0.5)
