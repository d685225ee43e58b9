"""Folds for cross-validation."""

import heapq

import numpy as np


def assign_folds(labels: np.ndarray, groups: np.ndarray, folds: int, seed: int) -> np.ndarray:
    """Return each row's fold. A group is never split, and every class is spread over the folds.

    Groups are sorted by their rarest class, shuffled within it, and each is dealt to the fold
    that has the fewest rows so far.
    """
    _, codes, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    _, group_of, rows = np.unique(groups, return_inverse=True, return_counts=True)
    rarity = np.argsort(np.argsort(sizes, kind="stable"))
    rarest = np.full(group_of.max() + 1, len(sizes))
    np.minimum.at(rarest, group_of, rarity[codes])
    order = np.lexsort([np.random.default_rng(seed).permutation(len(rarest)), rarest])
    fold_of, loads = np.empty(len(order), np.int64), [(0, fold) for fold in range(folds)]
    for group, count in zip(order.tolist(), rows[order].tolist(), strict=True):
        load, fold_of[group] = loads[0]
        heapq.heapreplace(loads, (load + count, loads[0][1]))
    return fold_of[group_of]
