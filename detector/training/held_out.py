"""How the whole model fares on the held-out images, with all its templates competing."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from detector.datasets.detections import Detections
from detector.datasets.fingerprints import fingerprint
from detector.detection.suppression import suppress
from detector.evaluation.count_error import find_exact_range
from detector.model.model import HeldOut, HeldOutCounts
from detector.model.template import Candidates, Template
from detector.training.dataset import Role, Source, TrainingSet, count_distinct_objects
from detector.training.matches import Matches
from detector.training.spec import TemplateSpec
from detector.training.validation import Validation

_MOST_ALARMS = 5000  # kept for each label


class Trained(NamedTuple):
    """A finished template, with its held-out candidates."""

    template: Template
    validation: Validation

    def candidates(self, source: Source) -> Candidates:
        """Return those of a held-out image, pruned and scored as `detect` would."""
        found, generator = self.validation.found[source], self.template.generator
        if source.role is Role.SCENE and generator.top_k:
            scanned = generator.count_windows(source.sample.size)
            cutoff = generator.top_k.cutoff(found.proposal_decisions, scanned)
            found = found[found.proposal_decisions > cutoff]
        return self.template.score(found)


def common_sources(trained: Sequence[Trained], label: str) -> list[Source]:
    """Return the images that every template of the label held out. Batches may differ in that."""
    first, *others = (each.validation.found for each in trained if each.template.label == label)
    return [source for source in first if all(source in other for other in others)]


def detect_held_out(trained: Sequence[Trained], cross_class_iou: float) -> dict[Source, Detections]:
    """Return the detections at any score in each held-out image."""
    scanners, found = defaultdict(list), {}
    for each in trained:
        for source in each.validation.found:
            scanners[source].append(each)
    for source, own in scanners.items():
        candidates, templates = [t.candidates(source) for t in own], [t.template for t in own]
        found[source] = suppress(candidates, templates, 0, cross_class_iou, source.sample.size)
    return found


def match_label(trained: Sequence[Trained], found: dict[Source, Detections], label: str) -> Matches:
    """Match one label's detections in its `common_sources`."""
    spec = next(each.validation.spec for each in trained if each.template.label == label)
    own = {s: found[s][found[s].labels == label] for s in common_sources(trained, label)}
    return Matches.of(spec, own, only_own=False)


def score_held_out(
    trained: Sequence[Trained], found: dict[Source, Detections], data: TrainingSet
) -> dict[str, HeldOut]:
    """Return the scores that the model's file keeps, for each label that has held-out images."""
    is_countable = not (data.from_crops or data.pasted or any(s.sample.is_partial for s in found))
    scenes = {s: fingerprint(s.sample) for s in found if is_countable and s.role is Role.SCENE}
    results = {}
    for label in dict.fromkeys(each.template.label for each in trained):
        if not (sources := common_sources(trained, label)):
            continue
        hits, _, alarms = match_label(trained, found, label)
        windows, window_alarms = 0, []
        for each in (each for each in trained if each.template.label == label):
            for source in sources:
                own, spec = each.candidates(source), each.validation.spec
                window_alarms.append(own.scores[spec.is_background(own.windows, source.sample)])
                if source.role is Role.SCENE:
                    windows += spec.generator.count_windows(source.sample.size)
                else:
                    windows += label not in source.sample.labels
        results[label] = HeldOut(
            label=label,
            objects=len(hits),
            images=sum(source.role is Role.SCENE for source in sources),
            windows=windows,
            hits=-np.sort(-hits[np.isfinite(hits)]),
            alarms=-np.sort(-alarms)[:_MOST_ALARMS],
            window_alarms=-np.sort(-np.concatenate(window_alarms))[:_MOST_ALARMS],
            distinct_objects=count_distinct_objects(sources, label),
            training_objects=sum(source.sample.labels.count(label) for source in data.real),
            chose_recipe=not data.from_crops,
            counts=_count_label(found, {s: scenes[s] for s in sources if s in scenes}, spec),
        )
    return results


def _count_label(
    found: dict[Source, Detections], fingerprints: dict[Source, int], spec: TemplateSpec
) -> HeldOutCounts | None:
    ranges = []
    for source in fingerprints:
        own = found[source][found[source].labels == spec.label]
        hits, _, wrong = Matches.of(spec, {source: own}, only_own=False)
        ranges.append(find_exact_range(np.r_[hits[np.isfinite(hits)], wrong], len(hits)))
    images = np.array(list(fingerprints.values()), np.uint64)
    return HeldOutCounts(images, np.array(ranges)) if ranges else None
