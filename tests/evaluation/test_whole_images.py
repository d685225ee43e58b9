from pathlib import Path

import numpy as np
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from detector.datasets.detections import Detections
from detector.datasets.sample import Dataset, Sample
from detector.evaluation.confusion import choose_shown_labels
from detector.evaluation.whole_images import Evaluator, MatchedImages
from detector.geometry.boxes import areas, as_boxes, sizes

LABELS = ("cat", "dog", "owl")


def sample_of(boxes=(), labels=(), crowds=(), crowd_labels=()):
    truth = as_boxes(boxes), tuple(labels), as_boxes(crowds), tuple(crowd_labels)
    return Sample(Path("unread.png"), "unread.png", (200, 200), *truth)


def detections_of(boxes=(), scores=(), labels=()):
    found = Detections(as_boxes(boxes), np.array(scores, float), np.array(labels, str))
    return found[np.argsort(-found.scores, kind="stable")]


def figures_of(pairs):
    evaluator = Evaluator(dict.fromkeys(LABELS, 0.5))
    judged = [evaluator.match_detections(found, sample) for sample, found in pairs]
    return MatchedImages(evaluator, Dataset(tuple(sample for sample, _ in pairs)), judged).metrics()


def random_boxes(random, count, largest=40):
    corners = random.integers(0, 60, (count, 2))
    return as_boxes(np.hstack([corners, corners + random.integers(4, largest, (count, 2))]))


def random_image(random, finds_nothing):
    """Whole pixels and few scores make ties common, in overlap and in rank."""
    objects, crowds = random.choice([0, 1, 4, 12]), random.choice([0, 0, 2])
    labels = random.choice(LABELS[: random.integers(1, 4)], objects)
    sample = sample_of(
        random_boxes(random, objects),
        labels.tolist(),
        random_boxes(random, crowds, largest=90),
        random.choice(LABELS, crowds).tolist(),
    )
    if finds_nothing or random.random() < 0.15:
        return sample, detections_of()
    copied = np.repeat(np.arange(objects), random.integers(0, 3, objects))
    near = sample.boxes[copied] + random.integers(-1, 2, (len(copied), 4))
    strays = random.choice([0, 3, 10, 350])  # the last is past COCO's 100 for each label
    boxes = np.vstack([near, random_boxes(random, strays)])
    scores = random.integers(1, random.choice([5, 1000]), len(boxes)) / 1000
    return sample, detections_of(boxes, scores, [*labels[copied], *random.choice(LABELS, strays)])


def coco_of(images):
    """From the boxes, labels and further fields of each image."""
    coco, annotations = COCO(), []
    for image_id, rows in enumerate(images, 1):
        for box, label, more in rows:
            annotations.append({
                "id": len(annotations) + 1,
                "image_id": image_id,
                "category_id": LABELS.index(label),
                "bbox": [*box[:2], *sizes(box)],
                "area": areas(box),
                "iscrowd": 0,
            } | more)  # fmt: skip
    coco.dataset = {
        "images": [{"id": number} for number in range(1, len(images) + 1)],
        "categories": [{"id": number} for number in range(len(LABELS))],
        "annotations": annotations,
    }
    coco.createIndex()
    return coco


def coco_precision(pairs):
    """(IoU, recall, label), with −1 for a label without objects."""
    truth = [
        [(*row, {}) for row in zip(each.boxes, each.labels, strict=True)]
        + [(*row, {"iscrowd": 1}) for row in zip(each.ignored, each.ignored_labels, strict=True)]
        for each, _ in pairs
    ]
    found = [
        list(zip(each.boxes, each.labels, ({"score": s} for s in each.scores), strict=True))
        for _, each in pairs
    ]
    scoring = COCOeval(coco_of(truth), coco_of(found), "bbox")
    scoring.params.areaRng, scoring.params.maxDets = scoring.params.areaRng[:1], [100]
    scoring.evaluate()
    scoring.accumulate()
    return scoring.eval["precision"][..., 0, 0]


@pytest.mark.parametrize("seed", range(60))
def test_average_precision_agrees_with_pycocotools(seed):
    random = np.random.default_rng(seed)
    pairs = [random_image(random, seed % 10 == 0) for _ in range(random.integers(1, 6))]
    figures, precision = figures_of(pairs), coco_precision(pairs)
    by_label = [(figures.labels[name], precision[..., at]) for at, name in enumerate(LABELS)]
    for ours, theirs in [(figures, precision), *by_label]:
        for name, values in (("ap50", theirs[0]), ("ap75", theirs[5]), ("ap", theirs)):
            defined = values[values >= 0]
            assert ours[name] == (pytest.approx(defined.mean(), abs=1e-6) if len(defined) else None)


def test_counts_and_confusions_at_the_threshold():
    cat, dog, crowd, nothing = [0, 0, 20, 20], [50, 0, 70, 20], [0, 50, 90, 99], [90, 0, 99, 9]
    found = detections_of(
        [cat, cat, dog, dog, [5, 55, 20, 70], nothing],
        [0.9, 0.8, 0.7, 0.4, 0.6, 0.5],
        ["cat", "cat", "cat", "dog", "cat", "owl"],
    )
    sample = sample_of([cat, dog], ["cat", "dog"], [crowd], [None])
    figures = figures_of([(sample, found), (sample_of(), detections_of())])
    assert (figures.detected, figures.missed, figures.false_alarms) == (1, 1, 3)
    assert (figures.recall, figures.precision, figures.false_alarms_per_image) == (0.5, 0.25, 1.5)
    assert figures.confusions == {"dog": {"cat": 1}}
    assert figures.confusion_matrix == [[1, 0, 0, 0], [1, 0, 0, 0], [0, 0, 0, 0], [1, 0, 1, 0]]
    assert [each.ap50 for each in figures.labels.values()] == [1, 1, None]


@pytest.mark.parametrize("seed", range(10))
def test_the_confusion_matrix_holds_each_object_and_detection_once(seed):
    random = np.random.default_rng(seed)
    figures = figures_of([random_image(random, False) for _ in range(6)])
    matrix, labels = np.array(figures.confusion_matrix), figures.labels.values()
    assert matrix.min() >= 0
    assert matrix[:-1].sum(axis=1).tolist() == [each.objects for each in labels]
    assert matrix[:, :-1].sum(axis=0).tolist() == [e.detected + e.false_alarms for e in labels]


def test_of_many_labels_the_most_confused_are_shown():
    matrix = np.diag(np.arange(31, 0, -1))
    matrix[29, 25] = 1
    assert choose_shown_labels(matrix.tolist()) == [*range(18), 25, 29]


def test_a_crowded_image_is_not_cut_at_a_hundred_detections():
    boxes = [[10 * at, 0, 10 * at + 9, 9] for at in range(300)]
    found = detections_of(boxes, np.linspace(1, 0.6, 300), ["cat"] * 300)
    assert figures_of([(sample_of(boxes, ["cat"] * 300), found)]).ap == pytest.approx(1)
