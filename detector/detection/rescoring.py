"""From an image to candidates: the windows that pass the screen, scored by the classifier."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np

from detector.detection.screening import Hits, Search, screen
from detector.features.pyramid import Pyramid
from detector.geometry.boxes import as_boxes
from detector.model.record import Template
from detector.runtime.threads import map_on_threads

_CHUNK = 128  # windows cut and rescored at once


@dataclass(frozen=True, eq=False)
class Candidates:
    """Scored windows of one image, before suppression."""

    templates: np.ndarray  # the index of each one's template
    boxes: np.ndarray
    scores: np.ndarray
    decisions: np.ndarray
    passed: np.ndarray  # whether the screen let it through

    @classmethod
    def joined(cls, parts: Sequence["Candidates"]) -> "Candidates":
        if len(parts) == 1:
            return parts[0]
        none = cls(np.empty(0, np.int64), as_boxes(), np.empty(0), np.empty(0), np.empty(0, bool))
        names = [column.name for column in fields(cls)]
        return cls(*(np.concatenate([getattr(p, name) for p in (none, *parts)]) for name in names))

    def __getitem__(self, which: np.ndarray) -> "Candidates":
        return Candidates(*(column[which] for column in vars(self).values()))


def find_candidates(
    pyramid: Pyramid, templates: Sequence[Template], searches: Sequence[Search]
) -> Candidates:
    """Rescore the hits of each template's search."""
    parts = []
    for batch in screen(pyramid, searches):
        chunks = [
            (index, hits[start : start + _CHUNK])
            for index, hits in enumerate(batch)
            for start in range(0, len(hits), _CHUNK)
        ]
        # A lone chunk has the threads to itself, and they share the support vectors.
        parts += map_on_threads(lambda chunk: _rescore(templates, *chunk), chunks)
    return Candidates.joined(parts)


def _rescore(templates: Sequence[Template], index: int, hits: Hits) -> Candidates:
    template, vectors, boxes = templates[index], hits.vectors(), hits.boxes()
    decisions = template.classifier.decide(vectors)
    if template.box_fit is not None:
        boxes = template.box_fit.apply(vectors, boxes)
    if template.size_prior is not None:
        boxes, decisions = template.size_prior.apply(boxes, decisions)
    scores, passed = template.score(decisions, hits.decisions), hits.decisions >= template.cut
    return Candidates(np.full(len(boxes), index), boxes, scores, decisions, passed)
