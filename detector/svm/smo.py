"""The SVM's dual problem, and the decomposition that solves it.

With labels y = ±1 and signed multipliers β = yα, the problem is

    maximise  y·β − ½ β'Kβ    subject to  Σβ = 0  and  low ≤ β ≤ high,

where [low, high] is [0, C] for a positive and [−C, 0] for a negative. The gradient is the
residual r = y − Kβ. At the optimum, no β that can rise has a larger residual than one that can
fall; the gap is the amount by which that fails.

Each round takes a block of the worst KKT violators, improves it by SMO (`pairs.py`), and brings
every residual up to date in one matrix product. docs/method.md has the derivation.
"""

import logging
import math
from dataclasses import dataclass
from time import monotonic

import numpy as np

from detector.errors import DetectorError
from detector.svm.checks import NotSeparableError
from detector.svm.gram import Gram
from detector.svm.pairs import MAX_BLOCK, extremes, solve_block

log = logging.getLogger(__name__)

_LEAST_BLOCK = 512
_MEMBERS_PER_MOVER = 3  # a block grows while this share of it moves, and shrinks otherwise
_ROWS_PER_MEMBER = 8  # a larger block would cost more than the rounds that it saves
_RECOMPUTING = 3  # shrink after this many kernel rows for each support vector
_REDUCTION = 0.1  # a block is solved only this far, since the rest of the problem will shift it
_STEPS_PER_MEMBER = 50  # keeps a round short, so that Ctrl-C is heard
_STEPS_PER_ROUND = 200  # about what a round costs, however few it takes
_SECONDS_OF_SILENCE = 5
_THINNEST_MARGIN = 1e-3  # of the data's radius; float32 kernel values resolve no less


@dataclass(frozen=True, eq=False)
class Solution:
    beta: np.ndarray  # yα for every row
    bias: float
    gap: float  # the largest violation of the KKT conditions
    steps: int
    squared_norm: float  # ‖w‖²
    primal: float
    dual: float


def solve(
    gram: Gram,
    signs: np.ndarray,
    costs: np.ndarray,
    tolerance: float,
    max_steps: int,
    initial_alpha: np.ndarray | None = None,
    shrinking: bool = True,
    patience: float = math.inf,
) -> Solution:
    """Solve for labels `signs` and one cost per row, until the gap is within `tolerance`.

    It gives up where the gap has not halved in `patience` steps: see `_Progress`.
    """
    dual = _Dual(gram, signs, costs)
    if initial_alpha is not None:
        dual.move(np.arange(len(signs)), signs * _feasible(initial_alpha, signs, costs))
    progress = _Progress(max_steps, patience)
    _ascend(dual, tolerance, shrinking, progress)
    return dual.solution(progress.steps)


class _Progress:
    """Counts the steps, logs a long solution, and notices one that has stalled."""

    def __init__(self, max_steps: int, patience: float) -> None:
        self.steps, self._max_steps, self._patience = 0, max_steps, patience
        self._work, self._deadline, self._gap, self._told = 0, patience, math.inf, monotonic()

    @property
    def steps_left(self) -> int:
        return self._max_steps - self.steps if self._work < self._deadline else 0

    def add_round(self, steps: int, gap: float) -> None:
        self.steps += steps
        self._work += max(steps, _STEPS_PER_ROUND)
        if gap <= self._gap / 2:  # each halving is slower than the last
            self._gap, self._deadline = gap, max(self._work + self._patience, 4 * self._work)
        if monotonic() - self._told > _SECONDS_OF_SILENCE:
            log.debug("Solving: a gap of %.3g after %s steps.", gap, f"{self.steps:,}")
            self._told = monotonic()


def _ascend(dual: "_Dual", tolerance: float, shrinking: bool, progress: _Progress) -> None:
    """Improve the dual round by round."""
    moved, computed = 0, dual.gram.computed
    while (gap := dual.gap()) > tolerance and progress.steps_left:
        if shrinking and dual.gram.computed - computed > _RECOMPUTING * np.count_nonzero(dual.beta):
            # The cache is too small. Without the settled rows it holds more, and each costs less.
            members = dual.unsettled()
            if 2 * len(members) <= len(dual.beta):
                part = dual.part(members)
                _ascend(part, tolerance, shrinking, progress)
                dual.move(members, part.beta)
                computed = dual.gram.computed
                continue
        size = min(_MEMBERS_PER_MOVER * moved, len(dual.beta) // _ROWS_PER_MEMBER, MAX_BLOCK)
        members = dual.choose_block(max(size, _LEAST_BLOCK))
        beta, bounds = dual.beta[members], (dual.low[members], dual.high[members])
        reduction = max(_REDUCTION, 0.9 * tolerance / gap)
        allowed = min(progress.steps_left, _STEPS_PER_MEMBER * max(len(members), 100))
        kernel = dual.gram.block(members)
        steps = solve_block(kernel, dual.residuals[members], beta, *bounds, reduction, allowed)
        progress.add_round(steps, gap)
        squared_radius = kernel.diagonal().max()
        del kernel  # or two blocks would be in memory at once
        if not (moved := dual.move(members, beta)):
            break  # the steps have become too small for the arithmetic
        if np.isinf(dual.costs).all():
            dual.stretch(squared_radius)


def _feasible(alpha: np.ndarray, signs: np.ndarray, costs: np.ndarray) -> np.ndarray:
    """Clip to the box, then shrink the heavier class until the two weigh the same."""
    alpha = np.clip(alpha, 0, costs)
    surplus = signs @ alpha
    heavier = signs == np.sign(surplus)
    free = heavier & (alpha < costs)
    # Multipliers at their cost mostly belong there, so the others give way if they can.
    giving = free if alpha[free].sum() > 2 * abs(surplus) else heavier
    if surplus:
        alpha[giving] *= max(0, 1 - abs(surplus) / alpha[giving].sum())
    return alpha


class _Dual:
    """A feasible β, with its residuals."""

    def __init__(self, gram: Gram, signs: np.ndarray, costs: np.ndarray) -> None:
        self.gram, self.signs, self.costs = gram, signs, costs
        self.low, self.high = np.minimum(signs * costs, 0), np.maximum(signs * costs, 0)
        self.beta = np.zeros(len(signs))
        self.residuals = signs.astype(np.float64)
        # Data often comes sorted. Ties, as at the start, are broken evenly across it.
        self._order = np.random.default_rng(0).permutation(len(signs))
        self._block = np.empty(0, np.intp)

    def part(self, members: np.ndarray) -> "_Dual":
        """Return the subproblem in these members, with the others held where they are."""
        part = _Dual(self.gram.part(members), self.signs[members], self.costs[members])
        part.beta, part.residuals = self.beta[members], self.residuals[members]
        return part

    def unsettled(self) -> np.ndarray:
        """Return the rows that could take part in a step. The others are held at a bound."""
        top, bottom = extremes(self.residuals, self.beta, self.low, self.high)
        rising = (self.beta < self.high) & (self.residuals >= bottom)
        return np.flatnonzero(rising | (self.beta > self.low) & (self.residuals <= top))

    def gap(self) -> float:
        top, bottom = extremes(self.residuals, self.beta, self.low, self.high)
        return top - bottom

    def is_free(self, members: np.ndarray | slice) -> np.ndarray:
        beta = self.beta[members]
        return (self.low[members] < beta) & (beta < self.high[members])

    def choose_block(self, size: int) -> np.ndarray:
        """Choose the worst KKT violators from both ends, and free members of the last block.

        Those that joined last stay first. Without them the next round would undo the last.
        """
        if size >= len(self.beta):
            return np.arange(len(self.beta))
        kept = self._block[self.is_free(self._block)][: size // 2]
        can_rise, can_fall = self.beta < self.high, self.beta > self.low
        can_rise[kept] = can_fall[kept] = False
        rising = self._largest(self.residuals, can_rise, (size - len(kept)) // 2)
        falling = self._largest(-self.residuals, can_fall, (size - len(kept)) // 2)
        self._block = np.concatenate([np.union1d(rising, falling), kept])
        return np.sort(self._block)

    def _largest(self, values: np.ndarray, allowed: np.ndarray, count: int) -> np.ndarray:
        candidates = self._order[allowed[self._order]]
        if len(candidates) <= count:
            return candidates
        return candidates[np.argpartition(values[candidates], -count)[-count:]]

    def move(self, members: np.ndarray, beta: np.ndarray) -> int:
        """Give these members new coefficients. Counts those that changed."""
        change = beta - self.beta[members]
        self.beta[members] = beta
        moved = members[change != 0]
        with np.errstate(all="ignore"):
            self.residuals -= self.gram.combine(moved, change[change != 0], self.is_free(moved))
        if not np.isfinite(self.residuals).all():
            raise DetectorError("The kernel overflows. Scale the features, or lower gamma.")
        return len(moved)

    def squared_norm(self) -> float:
        return float(np.sum(self.beta * (self.signs - self.residuals)))

    def stretch(self, squared_radius: float) -> None:
        """With no costs, scale β to its best length, or find that it can grow for ever.

        2‖w‖/Σα is the distance between a point in each class's convex hull, so no margin is wider.
        """
        squared_norm, total = self.squared_norm(), np.abs(self.beta).sum()
        if 4 * squared_norm <= (_THINNEST_MARGIN * total) ** 2 * abs(squared_radius):
            raise NotSeparableError(
                "The classes cannot be separated with this kernel, so there is no hard margin. "
                "Give a finite C, or centre and scale the features."
            )
        scale = total / squared_norm
        self.beta *= scale
        self.residuals = self.signs - scale * (self.signs - self.residuals)

    def solution(self, steps: int) -> Solution:
        top, bottom = extremes(self.residuals, self.beta, self.low, self.high)
        free = self.is_free(slice(None))
        # With no free vector, every bias from `top` to `bottom` is optimal.
        bias = self.residuals[free].mean() if free.any() else (top + bottom) / 2
        slack = np.maximum(self.signs * (self.residuals - bias), 0)
        penalty = np.sum(np.where(np.isinf(self.costs), 0, self.costs) * slack)
        squared_norm = self.squared_norm()
        return Solution(
            beta=self.beta,
            bias=float(bias),
            gap=max(top - bottom, 0.0),
            steps=steps,
            squared_norm=squared_norm,
            primal=float(squared_norm / 2 + penalty),
            dual=float(np.abs(self.beta).sum() - squared_norm / 2),
        )
