"""Folds for cross-validation."""

import numpy as np


def assign_folds(labels: np.ndarray, groups: np.ndarray, folds: int, seed: int) -> np.ndarray:
    """Each row's fold. A group is never split, and every class is spread over the folds.

    Groups are sorted by their rarest class, shuffled within it, and dealt out like cards.
    """
    _, codes, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    _, group_of = np.unique(groups, return_inverse=True)
    rarity = np.argsort(np.argsort(sizes, kind="stable"))
    rarest = np.full(group_of.max() + 1, len(sizes))
    np.minimum.at(rarest, group_of, rarity[codes])
    order = np.lexsort([np.random.default_rng(seed).permutation(len(rarest)), rarest])
    return (np.argsort(order) % folds)[group_of]
