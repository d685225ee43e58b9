"""Whether more marks still help: two points of the learning curve, scored on the same images."""

from dataclasses import dataclass
from pathlib import Path
from threading import Event
from typing import cast

import numpy as np

from detector.evaluation.whole_images import BoxEvaluation
from detector.reporting.evaluating import evaluate
from detector.teaching.rounds import Round, select_images, write_snapshot

FEWEST_IMAGES = 6
_ENOUGH_OBJECTS = 200  # tested, after which no further third takes its turn


@dataclass(frozen=True)
class LearningCurve:
    images: tuple[int, int]  # trained on
    ap50: tuple[float, float]


def measure_learning_curve(plan: Round, folder: Path, cancel: Event) -> LearningCurve | None:
    """Train on one third of the finished images and on two, and test both on the last third."""
    done = plan.marks.list_done()
    if len(done) < FEWEST_IMAGES:
        return None
    shuffled = [done[at] for at in np.random.default_rng(0).permutation(len(done))]
    thirds, scores, objects = [shuffled[start::3] for start in range(3)], [], []
    for turn in range(3):
        few, more, held_out = thirds[turn:] + thirds[:turn]
        counts = select_images(plan.marks, held_out).counts
        if labels := [label for label in select_images(plan.marks, few).counts if counts[label]]:
            trainings = (
                Round(select_images(plan.marks, names), plan.settings, labels)
                for names in (few, few + more)
            )
            models = (each.run(folder, None, cancel) for each in trainings)
            with write_snapshot(select_images(plan.marks, held_out)) as file:
                results = [
                    evaluate(model, boxes=file, images=folder, cancel=cancel) for model in models
                ]
            scores.append([cast(BoxEvaluation, each).ap50 or 0.0 for each in results])
            objects.append(sum(counts[label] for label in labels))
        if sum(objects) >= _ENOUGH_OBJECTS:
            break
    if not scores:
        return None
    fewer_ap, more_ap = np.average(scores, axis=0, weights=objects).tolist()
    return LearningCurve((round(len(done) / 3), round(2 * len(done) / 3)), (fewer_ap, more_ap))
