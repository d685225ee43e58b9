"""Pairing a model's labels with those of the annotations that it is scored on."""

import logging
from collections.abc import Sequence

from detector.datasets.sample import Dataset
from detector.errors import SettingsError
from detector.model.model import Model
from detector.wording import first_few

log = logging.getLogger(__name__)


def pair_labels(
    model: Model, truth: Dataset, wanted: Sequence[str]
) -> tuple[Model, tuple[str, ...]]:
    """The model, renamed if its one label goes by another name here, and the labels to score."""
    known = {*truth.labels, *truth.category_ids}
    if unknown := [label for label in wanted if label not in {*known, *model.labels}]:
        raise SettingsError(
            f"There is no label {unknown[0]!r}. The annotations have: {first_few(truth.labels)}."
        )
    names = tuple(dict.fromkeys(wanted)) or truth.labels
    if len(model.labels) == len(names) == 1 and names != model.labels:
        own = model.labels[0]
        if own not in truth.labels and (wanted or own not in known):
            log.info("Scoring the model's label %r as %r.", own, names[0])
            model = model.renamed({own: names[0]})

    model.check_labels(wanted)
    if not truth.labels:
        log.warning("The annotations hold no objects, so only false alarms can be counted.")
    elif not wanted and not set(model.labels) & set(truth.labels):
        remedy = (
            "Say which one it finds with `--label`" if len(model.labels) == 1 else "Rename them"
        )
        raise SettingsError(
            f"The model finds {first_few(model.labels)}, but the annotations have only "
            f"{first_few(truth.labels)}. {remedy}."
        )
    return model, names if wanted else model.labels
