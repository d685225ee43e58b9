"""Say which images and boxes lie beyond the templates' reach, before the work starts."""

import logging
from collections.abc import Sequence

from detector.data.sample import Sample
from detector.data.skipping import report_skipped
from detector.data.wording import counted, first_few
from detector.detection.plan import pitches
from detector.errors import ImageError
from detector.geometry.boxes import sizes
from detector.training.target import Target

log = logging.getLogger(__name__)

_REACH = 1.4  # an object this many times outside the scanned heights cannot be boxed well


def scannable(
    scenes: Sequence[Sample], targets: Sequence[Target], others: int, strict: bool
) -> list[Sample]:
    """The scenes that are not too large to scan. `others` counts the images that need no scan."""
    kept, reasons = [], []
    for scene in scenes:
        try:
            for target in targets:
                pitches(target.sweep, *scene.size)
            kept.append(scene)
        except ImageError as error:
            reasons.append(f"{scene.name}: {error}")
    report_skipped(reasons, len(kept) + others, strict)
    return kept


def warn_of_unused_boxes(samples: Sequence[Sample], targets: Sequence[Target]) -> None:
    for target in targets:
        sweep, cut_off, unreached = target.sweep, [], []
        for sample in samples:
            boxes = target.labelled(sample)
            heights = sizes(boxes[target.owns(boxes)])[:, 1]
            cut_off += [sample.name] * (len(heights) - len(target.objects(sample)))
            is_beyond = (heights * _REACH < sweep.min_size) | (
                heights > _REACH * (sweep.max_size or float("inf"))
            )
            unreached += [f"{height:.0f} pixels in {sample.name}" for height in heights[is_beyond]]
        if cut_off:
            log.info(
                "Not learning from %s of %s, mostly cut off by the image's edge: %s",
                *(counted(len(cut_off), "box"), target.label, first_few(sorted(set(cut_off)))),
            )
        if unreached:
            log.warning(
                "The heights that are scanned leave out %s of %s; see min_size and max_size: %s",
                *(counted(len(unreached), "box"), target.label, first_few(unreached)),
            )
