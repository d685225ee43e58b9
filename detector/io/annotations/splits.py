"""The splits of a data set, such as train, val and test, and the choice among them."""

import logging
import re
from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Literal

from detector.errors import AnnotationError
from detector.io.annotations.entries import Listing, join_listings
from detector.wording import first_few, listed

log = logging.getLogger(__name__)

Purpose = Literal["train", "evaluate"]
Parts = dict[str, Callable[[], Listing]]  # a function that reads each split
WHOLE = ""  # the key of a set that is read whole, whatever the purpose
UNASSIGNED = "unassigned"  # the split of images that are in no other

_TRAINING = ("train", "training", "trainval", "default")  # the last is CVAT's
_VALIDATION = ("val", "valid", "validation", "eval")
_TEST = ("test", "testing")
_SYNONYMS = (_TRAINING, _VALIDATION, _TEST)
USUAL_NAMES = _TRAINING + _VALIDATION + _TEST

_FILLERS = re.compile(r"(data|set|split|obj|label|image|img|ann(otation)?|xml|json|txt|list)s?")


def parse_split(name: str) -> str | None:
    """Return the usual split that a folder or list is named after: Train, val2017, test_labels."""
    rest = "".join(re.findall(r"[^\W\d_]+", _FILLERS.sub("", name.lower())))
    return rest if rest in USUAL_NAMES else None


def usual_name(name: str) -> str:
    """Return train, val or test if the name means that, and else the name itself."""
    return next((same[0] for same in _SYNONYMS if parse_split(name) in same), name)


def is_held_out(name: str) -> bool:
    return usual_name(name) in ("val", "test")


def lacks_training(names: Collection[str]) -> bool:
    """Tell whether there is a validation or test split, but none that is named for training."""
    return any(map(is_held_out, names)) and "train" not in map(usual_name, names)


def must_stay_apart(names: Iterable[str]) -> bool:
    """Tell whether there is a validation or test split, and a split of another kind."""
    return len({is_held_out(name) and usual_name(name) for name in names}) > 1


def training_splits(names: Collection[str]) -> list[str]:
    """Return the split that is named for training, or else all that are not held out."""
    return _find(names, _TRAINING[:-1]) or [name for name in names if not is_held_out(name)]


def list_splits(parts: Parts) -> list[str]:
    """Return the splits in their usual order, without trainval if it only repeats two others."""
    if WHOLE in parts:
        return [WHOLE]
    order = {name: place for place, name in enumerate(USUAL_NAMES)}
    names = [name for name in parts if name.lower() != "trainval" or not _find(parts, ["train"])]
    return sorted(names, key=lambda name: order.get(name.lower(), len(order)))


def read_part(parts: Parts, name: str) -> Listing:
    listing = parts[name]()
    return replace(listing, split=listing.split or name)


def read_split(parts: Parts, name: str | None, purpose: Purpose, source: Path) -> Listing:
    """Read the split that the user named or, failing that, the one that suits the purpose."""
    if name is None and WHOLE in parts:
        return parts[WHOLE]()
    if not (offered := list(filter(None, parts))):
        raise AnnotationError(f"{source} has no splits. Leave `--split` out.")
    if name is not None:
        synonyms = next((same for same in _SYNONYMS if name.lower() in same), ())
        chosen = _find(offered, [name.lower(), *synonyms])
    elif purpose == "train":
        name, chosen = "train", training_splits(offered)
    else:
        held_out = sorted(filter(is_held_out, offered), key=lambda each: usual_name(each) != "val")
        name, chosen = "val", held_out[:1]
    if not chosen:
        raise AnnotationError(
            f"{source} has no split {name!r}. Set `--split` to one of: {first_few(offered)}."
        )
    log.info("Using the split %s of %s.", listed(chosen), source)
    return (
        read_part(parts, chosen[0])
        if len(chosen) == 1
        else join_listings(parts[n]() for n in chosen)
    )


def _find(names: Iterable[str], wanted: Iterable[str]) -> list[str]:
    """Return a list of the first of `wanted` that is among `names`, as it is spelled there."""
    by_lower_case = {name.lower(): name for name in names}
    return [by_lower_case[name] for name in wanted if name in by_lower_case][:1]
