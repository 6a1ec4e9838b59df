"""Seeded, stratified division of rows, for a holdout and for folds."""

import numpy as np

from dtcore.arrays import Array


def _random(seed: int) -> np.random.RandomState:
    """The one generator whose stream numpy never changes, so a saved tree keeps its holdout."""
    return np.random.RandomState(np.random.MT19937(seed))


def dealt(y: Array, seed: int) -> Array:
    """Positions in the order of their target, shuffled among equals.

    Any evenly spaced selection from this order has every class, or every range of a number, in
    proportion.
    """
    shuffled = _random(seed).permutation(len(y))
    return shuffled[np.argsort(y[shuffled], kind="stable")]


def held_out(y: Array, fraction: float, seed: int, regression: bool) -> Array:
    """A mask of that fraction of the rows, rounded to the nearest whole row but not to none."""
    size = min(max(round(fraction * len(y)), 1), len(y) - 1)
    order = dealt(y, seed)
    if regression:  # Few numbers are equal, so the seed must choose within each stretch of them.
        edges = np.linspace(0, len(y), size + 1).astype(int)
        picks = _random(seed).randint(edges[:-1], edges[1:])
    else:
        picks = ((np.arange(size) + 0.5) * len(y) / max(size, 1)).astype(int)
    mask = np.zeros(len(y), bool)
    mask[order[picks]] = True
    return mask


def folds(y: Array, count: int, seed: int, stratified: bool) -> Array:
    """Each row's fold."""
    fold = np.empty(len(y), int)
    fold[dealt(y, seed) if stratified else _random(seed).permutation(len(y))] = (
        np.arange(len(y)) % count
    )
    return fold
