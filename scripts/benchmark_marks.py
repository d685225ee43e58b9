"""Training from a few marks."""

from pathlib import Path

import derived_sets as derived
import numpy as np
from measuring import heading, row, run_parts

import detector


def partial(data: Path, work: Path) -> None:
    """One object marked in each of five images, for three draws of them."""
    heading("Label", "AP50", "Recall", "Precision", "Without --partial: AP50", "Recall")
    for name, label in (("washers", "Washer"), ("cells", "RBC"), ("chess", "white-pawn")):
        scenes = [each for each in derived.scenes_of(data, name, "train", label) if len(each[1])]
        images, boxes = zip(*list(derived.scenes_of(data, name, "test", label))[:15], strict=True)
        results = []
        for seed in range(3):
            random = np.random.default_rng(seed)
            chosen = [scenes[at] for at in random.permutation(len(scenes))[:5]]
            marks = {
                "images": [s[0] for s in chosen],
                "boxes": [random.choice(s[1], 1) for s in chosen],
            }
            ours, plain = (
                detector.evaluate(detector.train(**marks, partial=each), images=images, boxes=boxes)
                for each in (True, False)
            )
            results.append([ours.ap50, ours.recall, ours.precision or 0, plain.ap50, plain.recall])
        row(label, *np.mean(results, axis=0))


def sources(data: Path, work: Path) -> None:
    """Bottles in half of the washers images, beside the other half with its bottles unmarked."""
    new, old = (
        list(derived.scenes_of(data, "washers", "train", label))[start::2]
        for start, label in enumerate(("Bottle", "Bolt"))
    )
    files = [
        derived.write_coco(work / label, scenes, label)
        for label, scenes in (("Bottle", new), ("Bolt", old))
    ]
    merged = derived.write_coco(work / "merged", new + [(each, b[:0]) for each, b in old], "Bottle")
    test = derived.write_coco(
        work / "test", derived.scenes_of(data, "washers", "test", "Bottle"), "Bottle"
    )
    heading("Training images", "Bottle AP50")
    for name, boxes in {"new": files[0], "both sources": files, "both, as one": merged}.items():
        row(name, detector.evaluate(detector.train(boxes=boxes, labels="Bottle"), boxes=test).ap50)


if __name__ == "__main__":
    run_parts([partial, sources], __doc__)
