"""The mistakes that the page lists, and the photographs that it holds. Both are bounded."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from detector.datasets.sample import Sample
from detector.evaluation.changes import Object
from detector.reporting.report.cards import Card, Photograph, shown_size
from detector.runtime.progress import track

MOST_CARDS = 2000  # in each gallery
MOST_PHOTOGRAPHS = 150
MOST_PIXELS = 80_000_000  # of them all: about 12 MB
FAINT = 0.01  # detections under this are left out, unless the threshold is lower still


class ImageCards(NamedTuple):
    false_positives: list[Card]
    misses: list[Card]
    photograph: Photograph | None


@dataclass(frozen=True)
class Galleries:
    false_positives: list[Card]  # the highest score first
    misses: list[Card]  # the lowest first
    photographs: dict[Sample, Photograph]

    @classmethod
    def of(cls, samples: Sequence[Sample], parts: Iterable[ImageCards]) -> "Galleries":
        false_positives: list[Card] = []
        misses: list[Card] = []
        photographs = {}
        made = track(parts, "Explaining", len(samples))
        for (own_false, own_misses, photograph), sample in zip(made, samples, strict=True):
            false_positives += [
                replace(card, sample=sample) for card in own_false
            ]  # a cluster copies it
            misses += [replace(card, sample=sample) for card in own_misses]
            if photograph:
                photographs[sample] = photograph
        false_positives.sort(key=lambda card: -card.score)
        # Among equals, those with a whole photograph come first.
        misses.sort(key=lambda card: (card.score, card.sample not in photographs))
        return cls(false_positives, misses, photographs)

    def find_cards(self, objects: Iterable[Object]) -> list[Card]:
        """Return the cards of those of the objects that have one."""
        cards = {(card.sample, card.row): card for card in self.misses}
        return [cards[each] for each in objects if each in cards]


def count_fitting(samples: Sequence[Sample]) -> int:
    """Return how many of the first of the images the page has room for."""
    totals = accumulate(int(np.prod(shown_size(each))) for each in samples)
    return sum(total <= MOST_PIXELS for total in totals)
