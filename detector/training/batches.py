"""Train a few templates at a time, so that memory does not grow with the labels."""

import math

import numpy as np

from detector.config import Settings
from detector.training.dataset import TrainingSet
from detector.training.examples import Quota
from detector.training.template_spec import TemplateSpec

BATCH_BYTES = 360_000_000  # of examples; each further batch reads and scans the images again


def in_batches(data: TrainingSet, settings: Settings) -> list[list[TemplateSpec]]:
    """Of about equal size. Windows of one layout stay together where they can, to share work."""
    specs = sorted(data.specs, key=lambda spec: spec.window.layout)
    sizes = np.array([_example_bytes(spec, data, settings) for spec in specs])
    count = math.ceil(sizes.sum() / BATCH_BYTES)
    middles = sizes.cumsum() - sizes / 2
    numbers = (count * middles // (sizes.sum() + 1)).tolist()
    batch_of = dict(zip(specs, numbers, strict=True))
    return [[spec for spec in data.specs if batch_of[spec] == n] for n in sorted(set(numbers))]


def _example_bytes(spec: TemplateSpec, data: TrainingSet, settings: Settings) -> float:
    if spec.window.network:  # these share a proposer, which is too dear to run again
        return 0
    quota = Quota.of(spec, data.real, settings)
    objects = sum(len(spec.objects(source.sample)) for source in data.real)
    negatives = min(quota.negatives * (settings.rounds + 1), settings.max_negatives)
    return spec.window.length * (objects * (quota.positives + quota.loose) + negatives)
