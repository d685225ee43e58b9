"""Choosing among the parts of a data set: train, val and test."""

import logging
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from detector.data.wording import first_few
from detector.errors import AnnotationError

log = logging.getLogger(__name__)

Purpose = Literal["train", "evaluate"]

_TRAINING = ("train", "training")
_VALIDATION = ("val", "valid", "validation")
_TEST = ("test", "testing")
USUAL_NAMES = _TRAINING + _VALIDATION + _TEST


@dataclass(frozen=True)
class Split:
    """The part that the user named or, failing that, the one that suits the purpose."""

    name: str | None
    purpose: Purpose

    def choose(self, offered: Collection[str], source: Path) -> str:
        by_lower_case = {name.lower(): name for name in offered}
        for name in self._wanted():
            if name in by_lower_case:
                log.info("Using the split %s of %s.", by_lower_case[name], source)
                return by_lower_case[name]
        raise AnnotationError(
            f"{source} has no split {self._wanted()[0]!r}. "
            f"Set `--split` to one of: {first_few(offered)}."
        )

    def refuse_if_named(self, source: Path) -> None:
        if self.name is not None:
            raise AnnotationError(f"{source} has no splits. Leave `--split` out.")

    def _wanted(self) -> tuple[str, ...]:
        if self.name is None:
            return _TRAINING if self.purpose == "train" else _VALIDATION + _TEST
        name = self.name.lower()
        return name, *next((same for same in (_TRAINING, _VALIDATION, _TEST) if name in same), ())
