"""Leaving the images that training saw out of an evaluation."""

import logging
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from detector.datasets.fingerprints import fingerprint
from detector.datasets.sample import Sample
from detector.wording import counted, first_few

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Seen:
    count: int = 0  # of the given images that training saw
    left_out: frozenset[Sample] = frozenset()

    def drop_from(self, samples: Sequence[Sample]) -> tuple[Sample, ...]:
        return tuple(sample for sample in samples if sample not in self.left_out)


NONE_SEEN = Seen()


def find_seen(fingerprints: Collection[int], *groups: Sequence[Sample]) -> Seen:
    """Find the images that training saw, and leave them out of each group where others remain."""
    kept: list[Sample] = []
    left_out: list[Sample] = []
    for group in groups if fingerprints else ():
        seen = [sample for sample in group if fingerprint(sample) in fingerprints]
        (left_out if len(seen) < len(group) else kept).extend(seen)
    for samples, message in (
        (left_out, "Left out %s that training saw: %s"),
        (kept, "Scoring %s that training saw, for lack of others. This overstates accuracy: %s"),
    ):
        if samples:
            log.warning(
                message, counted(len(samples), "image"), first_few([s.name for s in samples])
            )
    return Seen(len(kept) + len(left_out), frozenset(left_out))
