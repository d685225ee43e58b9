"""Train a few templates at a time, so that memory does not grow with the labels."""

import logging
import math
from dataclasses import dataclass
from time import monotonic

import numpy as np

from detector.config import Settings
from detector.training.dataset import TrainingSet
from detector.training.examples import Quota
from detector.training.spec import TemplateSpec

log = logging.getLogger(__name__)

BATCH_BYTES = 360_000_000  # of examples; each further batch reads and scans the images again
_WORTH_SAYING = 10  # seconds


def split_into_batches(data: TrainingSet, settings: Settings) -> list[list[TemplateSpec]]:
    """Return batches of about equal size. Windows of one layout stay together, to share work."""
    specs = sorted(data.specs, key=lambda spec: spec.window.layout)
    sizes = np.array([_example_bytes(spec, data, settings) for spec in specs])
    count = math.ceil(sizes.sum() / BATCH_BYTES)
    middles = sizes.cumsum() - sizes / 2
    numbers = (count * middles // (sizes.sum() + 1)).tolist()
    batch_of = dict(zip(specs, numbers, strict=True))
    return [[spec for spec in data.specs if batch_of[spec] == n] for n in sorted(set(numbers))]


def _example_bytes(spec: TemplateSpec, data: TrainingSet, settings: Settings) -> float:
    quota = Quota.of(spec, data.real, settings)
    objects = sum(len(spec.objects(source.sample)) for source in data.real)
    negatives = min(quota.negatives * (settings.rounds + 1), settings.max_negatives)
    return spec.window.length * (objects * (quota.positives + quota.jittered) + negatives)


@dataclass(frozen=True)
class Stopwatch:
    """Estimates the time left, from the share of the work that the stages so far usually take."""

    started: float
    batch: int
    batches: int

    def say_time_left(self, done: float) -> None:
        """Log an estimate, given the share of its batch that is `done`."""
        done = (self.batch + done) / self.batches
        left = (monotonic() - self.started) * (1 - done) / done
        if left >= 100:
            log.info("About %d minutes left.", round(left / 60))
        elif left >= _WORTH_SAYING:
            log.info("About %d seconds left.", round(left, -1))
