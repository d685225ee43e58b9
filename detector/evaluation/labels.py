"""Pairing the labels of detections with those of the annotations that they are scored on."""

import logging
from collections.abc import Sequence

from detector.datasets.sample import Dataset
from detector.errors import SettingsError
from detector.wording import first_few

log = logging.getLogger(__name__)


def pair_labels(own: Sequence[str], truth: Dataset, wanted: Sequence[str]) -> dict[str, str]:
    """Return the name under which each of `own` is scored. Only a lone label gets another."""
    known = {*truth.labels, *truth.category_ids}
    if unknown := [label for label in wanted if label not in {*known, *own}]:
        raise SettingsError(
            f"There is no label {unknown[0]!r}. The annotations have: {first_few(truth.labels)}."
        )
    names = wanted or truth.labels
    is_lone = len(own) == len(names) == 1 and own[0] != names[0]
    if is_lone and own[0] not in truth.labels and (wanted or own[0] not in known):
        log.info("Scoring the label %r as %r.", own[0], names[0])
        return {own[0]: names[0]}
    if not truth.labels:
        log.warning("The annotations hold no objects, so only false alarms can be counted.")
    elif own and not wanted and set(own).isdisjoint(truth.labels):
        remedy = "Say which one that is with `--label`" if len(own) == 1 else "Rename them"
        raise SettingsError(
            f"The detections are of {first_few(own)}, but the annotations have only "
            f"{first_few(truth.labels)}. {remedy}."
        )
    return {label: label for label in own}
