"""The two ways to a score: `forward` on a whole image, and `score_boxes` on given boxes."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

import numpy as np
from msgspec.structs import astuple

from detector.features.pyramid import Pyramid
from detector.model.proposals.generator import Proposals
from detector.model.template import Candidates, Template, classify_together
from detector.runtime.threads import map_on_threads

CHUNK = 256  # proposals that are classified at once, whose vectors stay in the processor's cache


def forward(
    pyramid: Pyramid, templates: Sequence[Template], keep_vectors: bool = False
) -> list[Candidates]:
    """Return each template's candidates, before non-maximum suppression."""
    shortlists = [_Shortlist(template, pyramid.size, keep_vectors) for template in templates]

    def classify(task: tuple[list[int], Proposals]) -> list[Candidates]:
        return classify_together([templates[k] for k in task[0]], task[1], keep_vectors)

    for batch in propose(pyramid, templates):
        groups = defaultdict(list)  # of the templates that get the very same proposals
        for k, found in batch.items():
            top_k = templates[k].generator.top_k
            groups[found, top_k and astuple(top_k)].append(k)
        tasks = []
        for (found, _), members in groups.items():
            chunks, *_ = [shortlists[k].best(found) for k in members]
            tasks += [(members, chunk) for chunk in chunks]
        # A lone chunk has the threads to itself, and they share the support vectors.
        for (members, _), classified in zip(tasks, map_on_threads(classify, tasks), strict=True):
            for k, candidates in zip(members, classified, strict=True):
                shortlists[k].parts.append(candidates)
    return [shortlist.candidates() for shortlist in shortlists]


def score_boxes(
    pyramid: Pyramid, template: Template, boxes: np.ndarray, is_crop: bool = False
) -> Candidates:
    """Return a candidate on each of the boxes, scored as if the generator had proposed it."""
    return template.classify(template.generator.describe(pyramid, boxes, is_crop))


def propose(pyramid: Pyramid, templates: Sequence[Template]) -> Iterator[dict[int, Proposals]]:
    """Yield batches of proposals, by the index of their template."""
    groups: dict[Callable, list[int]] = defaultdict(list)
    for index, template in enumerate(templates):
        groups[template.generator.propose].append(index)
    for method, members in groups.items():
        for batch in method([templates[index].generator for index in members], pyramid):
            yield dict(zip(members, batch, strict=True))


class _Shortlist:
    """One template's top-k proposals in an image, the same however many batches they come in."""

    def __init__(self, template: Template, size: tuple[int, int], keep_vectors: bool) -> None:
        self._generator, self._size = template.generator, size
        self._width = template.window.length * keep_vectors
        self._highest, self._cutoff = np.empty(0), -np.inf
        self.parts: list[Candidates] = []

    def best(self, found: Proposals) -> list[Proposals]:
        """Return the proposals that are among the top k so far, in chunks."""
        if top_k := self._generator.top_k:
            self._highest = np.append(self._highest[self._highest >= self._cutoff], found.decisions)
            self._cutoff = top_k.cutoff(self._highest, self._generator.count_windows(self._size))
            found = found[found.decisions > self._cutoff]
        return [found[start : start + CHUNK] for start in range(0, len(found), CHUNK)]

    def candidates(self) -> Candidates:
        """Return the parts as one, without those that a later batch pushed out."""
        if not self.parts:
            return Candidates.none(self._width)
        found, self.parts = Candidates.joined(self.parts), []  # with vectors, they are large
        is_within = found.proposal_decisions > self._cutoff
        return found if is_within.all() else found[is_within]
