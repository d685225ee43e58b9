"""The mistakes that the page lists, and the photographs that it holds. Both are bounded."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from detector.datasets.sample import Sample
from detector.reporting.report.cards import Card, Photograph, shown_size
from detector.runtime.progress import track

MOST_CARDS = 2000  # in each gallery
MOST_PHOTOGRAPHS = 150  # each is scanned again
MOST_PIXELS = 80_000_000  # of them all: about 12 MB
FAINT = 0.01  # detections under this are left out, unless the threshold is lower still


class ImageCards(NamedTuple):
    alarms: list[Card]
    misses: list[Card]
    photograph: Photograph | None


@dataclass(frozen=True)
class Galleries:
    alarms: list[Card]  # the highest score first
    misses: list[Card]  # the lowest first
    photographs: dict[Sample, Photograph]

    @classmethod
    def of(cls, samples: Sequence[Sample], parts: Iterable[ImageCards]) -> "Galleries":
        alarms: list[Card] = []
        misses: list[Card] = []
        photographs = {}
        made = track(parts, "Explaining", len(samples))
        for (own_alarms, own_misses, photograph), sample in zip(made, samples, strict=True):
            alarms += [replace(card, sample=sample) for card in own_alarms]  # a cluster copies it
            misses += [replace(card, sample=sample) for card in own_misses]
            if photograph:
                photographs[sample] = photograph
        alarms.sort(key=lambda card: -card.score)
        # Among equals, those with a picture come first.
        misses.sort(key=lambda card: (card.score, card.sample not in photographs))
        return cls(alarms, misses, photographs)


def room_for(samples: Sequence[Sample]) -> int:
    """How many of the first of them the page has room for."""
    totals = accumulate(int(np.prod(shown_size(each))) for each in samples)
    return sum(total <= MOST_PIXELS for total in totals)
