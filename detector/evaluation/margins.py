"""The margin of evaluation crops, when the user gives none."""

import logging
from dataclasses import replace

import numpy as np

from detector.datasets.crops import Crops
from detector.datasets.sample import Sample
from detector.model.model import Model

log = logging.getLogger(__name__)

_ALIKE = 0.04  # sizes within this share of each other are the same


def with_trained_margin(crops: Crops, model: Model) -> Crops:
    """Crops that were read without a margin, given the model's if they are its crops' size."""
    margin = np.array(model.settings.margin)
    if not (model.from_crops and margin.any()):
        return crops
    size = np.median([sample.size for sample in crops.positives], axis=0)
    written = "{:g},{:g}".format(*margin)
    if not np.allclose(size - 2 * margin, _trained_object_size(model), rtol=_ALIKE):
        log.warning(
            "The model was trained with a margin of %s, on crops of another size. These are taken "
            "to have none. If there is background around their objects, give `--margin`.",
            written,
        )
        return crops
    log.info("These crops are the size of the training crops, so the margin is %s.", written)

    def inset(sample: Sample) -> Sample:
        x, y = margin * sample.size / size
        return replace(sample, boxes=sample.boxes + np.array([x, y, -x, -y]))

    positives, negatives = (tuple(map(inset, each)) for each in (crops.positives, crops.negatives))
    return replace(crops, positives=positives, negatives=negatives)


def _trained_object_size(model: Model) -> np.ndarray:
    template = model.templates[0]
    return template.window.object_size * template.generator.min_size / template.window.object_height
