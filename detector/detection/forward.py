"""The forward pass. Detection, mining, validation and the report all go through it."""

from collections.abc import Sequence

import numpy as np

from detector.detection.plan import count_windows
from detector.detection.screening import Hits, screen
from detector.features.pyramid import Pyramid
from detector.geometry.regions import Bounds
from detector.model.proposer import Proposals
from detector.model.template import Candidates, Template
from detector.runtime.threads import map_on_threads

_CHUNK = 256  # windows cut and rescored at once, which stay in the cache


def forward(
    pyramid: Pyramid,
    templates: Sequence[Template],
    keep: bool = False,
    within: Bounds | None = None,
) -> list[Candidates]:
    """Each template's candidates, before suppression. `keep` keeps their vectors.

    With `within`, only the windows on objects that are centred there are scanned.
    """
    shortlists = [_Shortlist(template, pyramid.size, keep) for template in templates]
    for batch in screen(pyramid, templates, within):
        pairs = zip(shortlists, batch, strict=True)
        chunks = [(each, chunk) for each, hits in pairs for chunk in each.best(hits)]
        # A lone chunk has the threads to itself, and they share the support vectors.
        rescored = map_on_threads(
            lambda task: rescore(pyramid, task[0].template, task[1], keep), chunks
        )
        for (shortlist, _), candidates in zip(chunks, rescored, strict=True):
            shortlist.parts.append(candidates)
    return [shortlist.candidates() for shortlist in shortlists]


def rescore(
    pyramid: Pyramid, template: Template, hits: Hits | Proposals, keep: bool = False
) -> Candidates:
    """An upright window is cut from its level; one that is turned or proposed is placed."""
    if isinstance(hits, Proposals) or template.scales.poses:
        vectors, windows = template.align(pyramid, hits.boxes())
    else:
        vectors, windows = hits.vectors(), hits.boxes()
    return template.rescore(vectors, windows, hits.decisions, keep)


class _Shortlist:
    """One template's best windows in an image, the same however many batches it comes in."""

    def __init__(self, template: Template, size: tuple[int, int], keep: bool) -> None:
        self.template, self._size, self._keep = template, size, keep
        self._highest, self._cutoff = np.empty(0), -np.inf
        self.parts: list[Candidates] = []

    def best(self, hits: Hits | Proposals) -> list[Hits | Proposals]:
        """Those that are within the budget so far, in chunks."""
        if budget := self.template.budget:
            scanned = count_windows(self._size, self.template.scales)
            self._highest = np.append(self._highest[self._highest >= self._cutoff], hits.decisions)
            self._cutoff = budget.cutoff(self._highest, scanned)
            hits = hits[hits.decisions > self._cutoff]
        return [hits[start : start + _CHUNK] for start in range(0, len(hits), _CHUNK)]

    def candidates(self) -> Candidates:
        if not self.parts:
            return Candidates.none(self.template.window.length * self._keep)
        found, self.parts = Candidates.joined(self.parts), []  # with vectors, they are large
        is_within = found.screened > self._cutoff
        return found if is_within.all() else found[is_within]
