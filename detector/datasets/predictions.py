"""Saved detections, paired with the images and the labels of a data set."""

import logging
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from detector.datasets.detections import Detections
from detector.datasets.sample import Dataset, Sample
from detector.errors import AnnotationError
from detector.geometry.boxes import as_boxes
from detector.geometry.overlap import find_overlaps
from detector.geometry.rotated import min_area_box, to_centres
from detector.io.annotations.entries import Entry, Listing, Shape
from detector.io.annotations.locating import fold_name, is_image_name, path_parts
from detector.io.annotations.placing import place
from detector.io.annotations.predictions import COCO_RESULTS, YOLO, read_predictions
from detector.io.images.exif import UPRIGHT, Header
from detector.io.images.files import read_header
from detector.wording import counted, first_few

log = logging.getLogger(__name__)

_SAME_OBJECT = 0.5  # IoU

Pairs = list[tuple[Entry, Sample]]


def load_predictions(path: Path, truth: Dataset) -> dict[str, Detections]:
    """Return the detections of each image of `truth`, best first, by the image's name."""
    listing = read_predictions(path)
    shapes: dict[str, list[Shape]] = {sample.name: [] for sample in truth.samples}
    for entry, sample in _pair_images(listing, truth, path):
        shapes[sample.name] += _place_shapes(entry, sample)
    every = [shape for own in shapes.values() for shape in own]
    if not every:
        log.warning("%s holds no detections, so every object is missed.", path)
    names = {str(shape.label): str(shape.label) for shape in every}
    are_rotated = any(shape.outline is not None for shape in every)
    found = {name: _to_detections(own, are_rotated) for name, own in shapes.items()}
    are_numbers = all(map(str.isdecimal, names)) and names.keys().isdisjoint(truth.labels)
    if names and (are_numbers or listing.name in (COCO_RESULTS, YOLO)):
        names = _name_classes(listing, found, truth, path)
    if stray := next((shape for shape in every if shape.label not in names), None):
        known = first_few([f"{key} is {name}" for key, name in names.items()])
        raise AnnotationError(
            f"{stray.where}: nothing names the class {stray.label}{known and f' ({known})'}. "
            "Put a classes.txt beside the predictions, with a name on each line."
        )
    return {image: rename_labels(each, names) for image, each in found.items()}


def rename_labels(found: Detections, names: Mapping[str, str]) -> Detections:
    return replace(found, labels=np.array([names[each] for each in found.labels.tolist()], str))


def _pair_images(listing: Listing, truth: Dataset, path: Path) -> Pairs:
    entries = listing.entries
    pairs = _pair_by_name(entries, truth.samples) if all(e.names[0] for e in entries) else []
    if listing.name == COCO_RESULTS and not pairs:
        return _pair_by_id(entries, truth)
    paired = {id(entry) for entry, _ in pairs}
    if strays := [entry.names[0] for entry in entries if id(entry) not in paired]:
        if not pairs:
            raise AnnotationError(
                f"{path} is about other images: it has {first_few(strays)}, but the annotations "
                f"have {first_few([each.name for each in truth.samples])}. Check `--split`."
            )
        log.warning(
            "Left out the predictions for %s that the annotations lack: %s",
            *(counted(len(strays), "image"), first_few(strays)),
        )
    return pairs


def _pair_by_name(entries: Sequence[Entry], samples: Sequence[Sample]) -> Pairs:
    """Pair each entry with the image whose path ends most like its name."""
    by_stem = defaultdict(list)
    for sample in {each.name: each for each in samples}.values():
        parts = _split_name(str(Path(sample.name).absolute()))
        by_stem[parts[0]].append((parts, sample))
    candidates, deepest = [], Counter[Path]()
    for entry in entries:
        own = _split_name(entry.names[0])
        ranked = [
            ((_count_shared(own, parts), _suffix(entry.names[0]) == _suffix(sample.name)), sample)
            for parts, sample in by_stem.get(own[0], ())
        ]
        best = max((rank for rank, _ in ranked), default=(0, False))
        if len(tied := [sample for rank, sample in ranked if rank == best]) > 1:
            raise AnnotationError(
                f"The predictions for {entry.names[0]} could be those of "
                f"{first_few([each.name for each in tied])}. Put its folder in its name."
            )
        for sample in tied:
            folder = Path(sample.name).parent
            deepest[folder] = max(deepest[folder], best[0])
            candidates.append((entry, sample, folder, best[0], len(own)))
    # Where other names share the folder too, train/1.jpg is not test/1.jpg.
    pairs = [(e, s) for e, s, at, shared, depth in candidates if shared in (deepest[at], depth)]
    _refuse_shared_images(pairs)
    return pairs


def _refuse_shared_images(pairs: Pairs) -> None:
    first: dict[str, str] = {}
    for entry, sample in pairs:
        name = entry.names[0]
        other = first.setdefault(sample.name, name)
        ours, theirs = _split_name(name), _split_name(other)
        if _count_shared(ours, theirs) < min(len(ours), len(theirs)):
            raise AnnotationError(
                f"The predictions for {other} and for {name} could both be those of {sample.name}. "
                "Keep only those of the annotated images."
            )


def _split_name(name: str) -> list[str]:
    """Return a file's name without its extension, and then its folders, the nearest first."""
    *folders, last = [fold_name(part) for part in path_parts(name) if part != ".."] or [""]
    return [last.removesuffix(_suffix(last)), *reversed(folders)]


def _suffix(name: str) -> str:
    return "." + name.rpartition(".")[2].lower() if is_image_name(name) else ""


def _count_shared(first: Sequence[str], second: Sequence[str]) -> int:
    differing = (n for n, (a, b) in enumerate(zip(first, second, strict=False)) if a != b)
    return next(differing, min(len(first), len(second)))


def _pair_by_id(entries: Sequence[Entry], truth: Dataset) -> Pairs:
    """Go by the annotations' ids or, as Ultralytics writes them, by the files' names."""
    by_id = [(str(each.image_id), each) for each in truth.samples if each.image_id is not None]
    by_stem = [(Path(each.name).stem, each) for each in truth.samples]
    by_stem += [(stem.lstrip("0") or "0", each) for stem, each in by_stem if stem.isdecimal()]
    images, keys = defaultdict(set), {str(entry.image_id) for entry in entries}
    for key, sample in max(by_id, by_stem, key=lambda index: len(keys & dict(index).keys())):
        images[key].add(sample)
    # Ids of another set would partly match these, so an unknown one is not passed over.
    strays = [entry for entry in entries if len(images[str(entry.image_id)]) != 1]
    if len(strays) > len(truth.skipped) or len(strays) == len(entries):
        raise AnnotationError(
            f"{strays[0].shapes[0].where}: the image_id {strays[0].image_id!r} is not that of one "
            "annotated image. Give the annotations whose ids the results use."
        )
    return [(entry, sample) for entry in entries for sample in images[str(entry.image_id)]]


def _place_shapes(entry: Entry, sample: Sample) -> list[Shape]:
    """Return the shapes in the image's upright pixels."""
    if entry.image_id is not None and str(entry.image_id) == str(sample.image_id):
        # COCO results refer to the size that their annotations state.
        entry = replace(entry, stated_size=entry.stated_size or sample.stated_size)
    image = sample.image
    header = read_header(image) if isinstance(image, Path) else Header(sample.size, UPRIGHT)
    return place(entry, header, sample.name)[0]


def _to_detections(shapes: Sequence[Shape], are_rotated: bool) -> Detections:
    boxes, rotated = as_boxes([shape.corners for shape in shapes]), None
    if are_rotated:
        rows = [(*s.corners, 0) if s.outline is None else min_area_box(s.outline) for s in shapes]
        rotated = to_centres(np.array(rows).reshape(-1, 5))
    scores = np.array([shape.score for shape in shapes], float)
    found = Detections(boxes, scores, np.array([shape.label for shape in shapes], str), rotated)
    return found[np.argsort(-scores, kind="stable")]


def _name_classes(
    listing: Listing, found: Mapping[str, Detections], truth: Dataset, path: Path
) -> dict[str, str]:
    """Return the label of each class number.

    Tools count from 0 or from 1, and no file says which. So the numbers are taken as written
    unless the objects under the detections show that they are shifted.
    """
    used = {label for each in found.values() for label in each.labels.tolist()}
    own, annotated = listing.category_ids, truth.category_ids
    ids = (own or annotated) if listing.name == YOLO else (annotated or own)
    if not ids:
        only = truth.labels[0] if len(used) == len(truth.labels) == 1 else None
        are_named_so = all(map(str.isdecimal, truth.labels))
        return {n: only or n for n in used if only or are_named_so or not n.isdecimal()}
    written, *others = [{str(n + by): name for name, n in ids.items()} for by in (0, -1, 1)]
    others.append({str(n): name for n, name in enumerate(sorted(ids, key=ids.__getitem__))})
    beneath = _find_labels_beneath(found, truth.samples)

    def support(names: dict[str, str]) -> int:
        is_plausible = names is written and all(names.get(n) in truth.labels for n in used)
        return is_plausible + sum(names.get(n) == label for n, label in beneath.items())

    if (names := max(written, *others, key=support)) is not written:
        log.warning(
            "%s numbers the classes otherwise than the annotations do. By the objects that its "
            "detections lie on, %s.",
            *(path, first_few([f"{n} is {name}" for n, name in names.items() if n in used])),
        )
    return names


def _find_labels_beneath(
    found: Mapping[str, Detections], samples: Sequence[Sample]
) -> dict[str, str]:
    """For each label of the detections, return that of the objects which they mostly lie on."""
    votes: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    for sample in samples:
        own = found[sample.name]
        pairs = find_overlaps(own.boxes, sample.boxes)
        is_on = pairs.iou >= _SAME_OBJECT
        for row, box in zip(pairs.first[is_on], pairs.second[is_on], strict=True):
            votes[own.labels[row]][sample.labels[box]] += own.scores[row]
    return {label: max(each, key=each.__getitem__) for label, each in votes.items()}
