"""The counts of an image, a frame or a video, and their sums."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from detector.datasets.detections import round_length
from detector.pipeline.measuring import Statistics

if TYPE_CHECKING:
    from detector.tracking.line_counter import Crossing

Counts: TypeAlias = dict[str, int]  # for every label

_SUMMED = ("counts", "regions", "lines", "directions", "line_directions", "sizes")


class Count(NamedTuple):
    """The objects in an image or a frame, or those that were counted in a whole video."""

    name: str = ""
    counts: Counts | None = None  # None where they are unknown
    frame: int | None = None
    time: float | None = None
    error: str | None = None
    passed: bool | None = None  # None without expectations, and in a video's running totals
    reasons: Sequence[str] = ()  # why it failed
    regions: dict[str, Counts] | None = None  # by name, if they have names
    lines: dict[str, Counts] | None = None
    directions: dict[str, Counts] | None = None  # the crossings of all lines
    line_directions: dict[str, dict[str, Counts]] | None = None  # and of each
    crossings: Sequence["Crossing"] = ()  # in running totals: those that are new
    sizes: dict[str, dict[str, Statistics]] | None = None  # by label: `length` and `breadth`
    warning: str | None = None  # why the counts cannot be trusted


def add_counts(first: Count, second: Count) -> Count:
    """Add up all numbers. The rest is that of `first`."""
    return first._replace(**{k: _add(getattr(first, k), getattr(second, k)) for k in _SUMMED})


def describe_sizes(count: Count) -> dict[str, dict[str, float | None]] | None:
    """Return each label's sizes as the command line and the service write them."""
    if count.sizes is None:
        return None
    return {
        label: {"measured": sides["length"].count}
        | {f"{side}_mean": round_length(each.mean) for side, each in sides.items()}
        | {f"{side}_sd": round_length(each.sd) for side, each in sides.items()}
        for label, sides in count.sizes.items()
    }


def _add(first: Any, second: Any) -> Any:
    """Add two values, or two nested mappings of the same keys. None adds nothing."""
    if first is None or second is None:
        return second if first is None else first
    if isinstance(first, dict):
        return {key: _add(value, second[key]) for key, value in first.items()}
    return first + second
