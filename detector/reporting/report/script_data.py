"""What the page's script needs to give the counts at any threshold."""

import os
import shlex
import subprocess
from collections.abc import Mapping
from typing import Any

import numpy as np

from detector.evaluation.changes import Scored
from detector.evaluation.tally import Tally
from detector.evaluation.whole_images import MatchedImages

# The thresholds that can be set, as `roundThreshold` in metrics.js has them. The counts at each are
# exact, and there are few enough that a curve of any length fits in the page.
_THRESHOLDS = np.unique([
    0,
    *(float(f"{digits}e-{power}") for power in range(4, 23) for digits in range(100, 1000)),
    *(digits / 10_000 for digits in range(1000, 10_001)),
    *(round(1 - digits / 10**power, 12) for power in range(6, 13) for digits in range(10, 100)),
])  # fmt: skip


def describe_labels(
    scored: Scored, tallies: Mapping[str, Tally], thresholds: Mapping[str, float]
) -> list[dict[str, Any]]:
    """Return each label's counts at the thresholds where they change, the highest first."""
    settable, labels = np.union1d(_THRESHOLDS, [*thresholds.values()]), []

    def round_down(scores: np.ndarray) -> np.ndarray:
        return np.where(scores < 0, -1, settable[np.searchsorted(settable, scores, "right") - 1])

    for label, tally in tallies.items():
        steps = np.unique(round_down(tally.thresholds[1:]))[::-1]
        hits, false_positives = tally.counts_at(steps)
        labels.append({
            "option": quote(f"--label={label}"),
            "threshold": thresholds[label],
            "objects": tally.objects,
            "steps": steps.tolist(),
            "hits": hits.tolist(),
            "falsePositives": false_positives.tolist(),
        })  # fmt: skip
        if isinstance(scored, MatchedImages):
            labels[-1]["exact"] = round_down(
                scored.image_counts([label]).exact_ranges(label)
            ).tolist()
    return labels


def quote(word: str) -> str:
    """Quote a word for this system's shell."""
    return subprocess.list2cmdline([word]) if os.name == "nt" else shlex.quote(word)
