"""The parts of a data set, such as train, val and test, and the choice among them."""

import logging
import re
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from detector.errors import AnnotationError
from detector.io.annotations.entries import Listing
from detector.wording import first_few

log = logging.getLogger(__name__)

Purpose = Literal["train", "evaluate"]
Parts = dict[str, Callable[[], Listing]]  # a way to read each split
WHOLE = ""  # among parts: what is read when no split is named, whatever the purpose

_TRAINING = ("train", "training")
_VALIDATION = ("val", "valid", "validation", "eval")
_TEST = ("test", "testing")
_SYNONYMS = (_TRAINING, _VALIDATION, _TEST)
USUAL_NAMES = _TRAINING + _VALIDATION + _TEST

_FILLERS = re.compile(r"(data|set|split|obj|label|image|img|ann(otation)?|xml|json|txt|list)s?")


def split_in(name: str) -> str | None:
    """The usual split that a folder or list is named after: Train, val2017, test_labels."""
    rest = "".join(re.findall(r"[^\W\d_]+", _FILLERS.sub("", name.lower())))
    return rest if rest in USUAL_NAMES else None


def usual_name(name: str) -> str:
    """One of train, val and test if it means that, and else the name itself."""
    return next((same[0] for same in _SYNONYMS if split_in(name) in same), name)


def are_several(names: Iterable[str]) -> bool:
    """Whether they name more than one of train, val and test."""
    names = {name.lower() for name in names}
    return sum(not names.isdisjoint(same) for same in _SYNONYMS) > 1


def read_part(parts: Parts, name: str) -> Listing:
    listing = parts[name]()
    return replace(listing, split=listing.split or name)


def distinct_names(parts: Parts) -> list[str]:
    """The splits, or only WHOLE if they are not several or are all the same."""
    named = _named(parts)
    are_distinct = are_several(named) and len({parts[name] for name in named}) > 1
    return [WHOLE] if WHOLE in parts and not are_distinct else named


def _named(parts: Parts) -> list[str]:
    order = {name: place for place, name in enumerate(USUAL_NAMES)}
    return sorted(filter(None, parts), key=lambda name: order.get(name.lower(), len(order)))


@dataclass(frozen=True)
class Split:
    """The part that the user named or, failing that, the one that suits the purpose."""

    name: str | None
    purpose: Purpose

    def read(self, parts: Parts, source: Path) -> Listing:
        named = _named(parts)
        if self.name is None and WHOLE in parts:
            if distinct_names(parts) != [WHOLE]:
                log.warning(
                    "All of %s is used, though it has the splits %s. Choose one with `--split`.",
                    *(source, first_few(named)),
                )
            return parts[WHOLE]()
        if not named:
            raise AnnotationError(f"{source} has no splits. Leave `--split` out.")
        return read_part(parts, self._choose(named, source))

    def _choose(self, offered: Collection[str], source: Path) -> str:
        by_lower_case = {name.lower(): name for name in offered}
        for name in self._wanted():
            if name in by_lower_case:
                log.info("Using the split %s of %s.", by_lower_case[name], source)
                return by_lower_case[name]
        raise AnnotationError(
            f"{source} has no split {self._wanted()[0]!r}. "
            f"Set `--split` to one of: {first_few(offered)}."
        )

    def _wanted(self) -> tuple[str, ...]:
        if self.name is None:
            return _TRAINING if self.purpose == "train" else _VALIDATION + _TEST
        name = self.name.lower()
        return name, *next((same for same in _SYNONYMS if name in same), ())
