"""How much work training spends, and how long it will go on."""

import logging
import math
from dataclasses import dataclass
from time import monotonic
from typing import NamedTuple

from detector.config import Settings

log = logging.getLogger(__name__)

_WORTH_SAYING = 10  # seconds


class Effort(NamedTuple):
    positive_bytes: int  # for each template: few objects, and small windows, are copied more often
    loose_windows: int  # for its box regressor
    components: int  # of a projected window; a model of few templates takes twice as many
    mined_share: float  # of the scenes, in the last round; each earlier round takes half as many
    mined_windows: int  # a round takes more than its share, up to this many windows
    held_out_objects: int  # further folds are held out until they have this many of a label
    rival_loss: float  # a recipe is validated if its loss is under this many times the default's
    loss_for_speed: float  # of a label's held-out score, that scanning fewer levels may cost

    @staticmethod
    def of(settings: Settings) -> "Effort":
        return _EFFORTS[settings.effort]


_EFFORTS = {
    "quick": Effort(1_500_000, 600, 128, 0.15, 3_000_000, 20, 0.0, 0.007),
    "normal": Effort(6_000_000, 2000, 256, 0.5, 20_000_000, 80, 0.95, 0.007),
    "thorough": Effort(18_000_000, 3000, 256, 1.0, 10**9, 1000, math.inf, 0.0),
}


@dataclass(frozen=True)
class Stopwatch:
    """Estimates the time left from the share of the work that the stages so far usually take."""

    started: float
    batch: int = 0
    batches: int = 1

    def say_time_left(self, done: float) -> None:
        """`done` is a share of its batch."""
        done = (self.batch + done) / self.batches
        left = (monotonic() - self.started) * (1 - done) / done
        if left >= 100:
            log.info("About %d minutes left.", round(left / 60))
        elif left >= _WORTH_SAYING:
            log.info("About %d seconds left.", round(left, -1))
