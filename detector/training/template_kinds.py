"""The numbers by which the training of upright, posed and deep templates differs."""

from typing import NamedTuple


class TemplateKind(NamedTuple):
    """The defaults are those of a template that slides upright."""

    peak_tolerance: float = 0.3  # halves the rescoring
    crowded_peak_tolerance: float = 0.6  # the usual one would lose 1% of a crowd
    badly_placed: float = 0.3  # IoU under which a window is a negative; more costs AP50
    positive_factor: int = 1  # on the effort's bytes of positives
    loose_factor: int = 1  # on the effort's windows for the box regressor
    most_loose_copies: int = 16  # of one object
    window_cost: int = 1  # about what scanning a window costs, in upright ones
    mining_divisor: int = 1  # of the windows that are rescored, since each must be aligned
    validation_divisor: int = 1
    least_budget: int = 100  # windows: they cost less than the scan, and gain 0.005 of AP50
    crowd_percentile: int = 25  # of the objects' decisions; more for a rough screen
    proposer_weight: float = 0.0


UPRIGHT = TemplateKind()
POSED = TemplateKind(
    peak_tolerance=0.15,  # aligning brings neighbours to the same place
    crowded_peak_tolerance=0.15,
    loose_factor=2,
    most_loose_copies=32,
    window_cost=4,
    mining_divisor=3,
    validation_divisor=2,
    crowd_percentile=50,
)
DEEP = TemplateKind(
    peak_tolerance=0.5,
    crowded_peak_tolerance=0.5,
    badly_placed=0.45,  # a proposed box takes its object's shape, so more may be asked of it
    positive_factor=5,
    loose_factor=2,
    most_loose_copies=100,  # its regressor does all the placing
    mining_divisor=3,
    validation_divisor=5,
    least_budget=300,  # half as many lose 0.03 of AP50
    crowd_percentile=50,
    proposer_weight=0.5,  # either stage alone is 0.02 to 0.04 of AP50 behind
)
