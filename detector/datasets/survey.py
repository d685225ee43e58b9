"""What a data set holds, and what in it looks wrong, before any training."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from detector.datasets.fingerprints import fingerprint
from detector.datasets.near_copies import group_near_copies
from detector.datasets.sample import Dataset, Sample
from detector.geometry.boxes import areas, sizes
from detector.geometry.overlap import find_overlaps

_TINY = 4  # pixels along the shorter side
_MOSTLY = 0.5  # of a box's area
_SAME_PLACE = 0.9  # IoU
_UNUSUAL = 5  # times the label's median size or shape...
_SPREADS = 5  # ...and this many of its robust standard deviations
_FEWEST_TO_COMPARE = 10


def survey(format_name: str, splits: Mapping[str, Dataset]) -> dict[str, Any]:
    """Describe a data set as `detector data --json` prints it. One without splits has `all`."""
    splits = {name or "all": dataset for name, dataset in splits.items()}
    samples = [(name, sample) for name, dataset in splits.items() for sample in dataset.samples]
    extents = defaultdict(list)
    for _, sample in samples:
        for label, size in zip(sample.labels, sizes(sample.boxes), strict=True):
            extents[label].append(size)
    labels = dict.fromkeys(label for dataset in splits.values() for label in dataset.labels)
    usual = {label: _measure_usual(np.array(each)) for label, each in extents.items()}
    return {
        "format": format_name,
        "splits": {name: _count_split(dataset) for name, dataset in splits.items()},
        "labels": {n: {"boxes": len(extents[n])} | _summarise_sizes(extents[n]) for n in labels},
        "image_sizes": _summarise_sizes([sample.size for _, sample in samples]),
        "suspicious": [
            {"split": name, "image": sample.name, "label": sample.labels[index]}
            | {"box": sample.boxes[index].round(2).tolist(), "reason": reason}
            for name, sample in samples
            for index, reason in _find_suspects(sample, usual)
        ],
        "duplicates": list(_find_duplicates(samples)),
    }


def _count_split(dataset: Dataset) -> dict[str, Any]:
    samples = dataset.samples
    counts = Counter(label for sample in samples for label in sample.labels)
    return {
        "images": len(samples),
        "images_without_objects": sum(not sample.labels for sample in samples),
        "boxes": counts.total(),
        "turned_boxes": sum(int((s.outlines[:, 4].round(3) % 90 > 0).sum()) for s in samples),
        "ignored_regions": sum(len(sample.ignored) for sample in samples),
        "labels": {label: counts[label] for label in dataset.labels},
        "skipped": list(dataset.skipped),
    }


def _summarise_sizes(extents: Sequence[Any]) -> dict[str, Any]:
    figures = np.percentile(extents, [0, 50, 100], axis=0).round(1).T.tolist()
    return {
        side: dict(zip(("min", "median", "max"), values, strict=True))
        for side, values in zip(("width", "height"), figures, strict=True)
    }


def _size_and_shape(extents: np.ndarray) -> np.ndarray:
    """Return size and aspect ratio as logarithms, so that half and double are equally far."""
    return np.log(extents.clip(1e-3)) @ np.array([[0.5, 1], [0.5, -1]])


def _measure_usual(extents: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return a label's median size and shape, and how far from these a box may be."""
    values = _size_and_shape(extents)
    middle = np.median(values, axis=0)
    deviation = 1.48 * np.median(np.abs(values - middle), axis=0)
    reach = np.maximum(np.log(_UNUSUAL), _SPREADS * deviation)
    return middle, reach if len(extents) >= _FEWEST_TO_COMPARE else np.full(2, np.inf)


def _find_suspects(
    sample: Sample, usual: Mapping[str, tuple[np.ndarray, np.ndarray]]
) -> list[tuple[int, str]]:
    """Return the index of each box that is likely a mistake, with the first reason that holds."""
    boxes, labels = sample.boxes, sample.labels
    if not labels:
        return []
    middles, reaches = np.array([usual[label] for label in labels]).swapaxes(0, 1)
    is_unusual = np.abs(_size_and_shape(sizes(boxes)) - middles) > reaches
    tests = {
        f"under {_TINY} pixels across": sizes(boxes).min(axis=1) < _TINY,
        "mostly outside the image": areas(boxes.clip(0, sample.size * 2)) < _MOSTLY * areas(boxes),
        "far from the label's usual size": is_unusual[:, 0],
        "far from the label's usual shape": is_unusual[:, 1],
    }
    reasons: dict[int, str] = {}
    for reason, holds in tests.items():
        reasons = dict.fromkeys(np.flatnonzero(holds).tolist(), reason) | reasons
    first, second, overlap = find_overlaps(sample.outlines, sample.outlines)[:3]
    is_twin = (first < second) & (overlap > _SAME_PLACE)
    for earlier, later in zip(first[is_twin].tolist(), second[is_twin].tolist(), strict=True):
        other = "another" if labels[earlier] == labels[later] else f"one of {labels[earlier]}"
        reasons.setdefault(later, f"in the same place as {other}")
    return sorted(reasons.items())


def _find_duplicates(samples: Sequence[tuple[str, Sample]]) -> Iterator[dict[str, Any]]:
    """Yield groups of identical files, and then of images that are only alike."""
    identical, alike = defaultdict(list), defaultdict(list)
    groups = group_near_copies([sample for _, sample in samples], largest=len(samples))
    prints = [fingerprint(sample) for _, sample in samples]
    for index, (content, group) in enumerate(zip(prints, groups.tolist(), strict=True)):
        identical[content].append(index)
        alike[group].append(index)
    found = [("identical", each) for each in identical.values() if len(each) > 1]
    found += [("alike", each) for each in alike.values() if len({prints[i] for i in each}) > 1]
    for kind, members in found:
        yield {
            "kind": kind,
            "splits": list(dict.fromkeys(samples[index][0] for index in members)),
            "images": [samples[index][1].name for index in members],
        }
