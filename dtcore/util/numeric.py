"""Arithmetic on arrays that is safe at 0 and indifferent to rounding."""

import numpy as np
from numpy.typing import ArrayLike

from dtcore.util.arrays import Array

# Scores closer than this are equal up to rounding. It is compared with gini, with bits, and with
# shares of a node's variance, so that no column's or target's unit matters.
TOLERANCE = 1e-11
ONE = 2.0**60
"""1 in fixed point. Sums of such integers are exact, so they do not depend on their order."""
_TINY = np.finfo(float).tiny


def ratio(numerator: ArrayLike, denominator: ArrayLike) -> Array:
    """The quotient, taken as 0 where the denominator is."""
    denominator = np.asarray(denominator)
    quotient: Array = numerator / np.where(denominator == 0, np.inf, denominator)
    return quotient


def shares(counts: Array) -> Array:
    """Each count over the sum along the last axis."""
    return ratio(counts, counts.sum(axis=-1, keepdims=True))


def plogp(p: Array) -> Array:
    """p·log2 p, which tends to 0 as p does."""
    terms: Array = np.log2(np.maximum(p, _TINY))
    terms *= p
    return terms


def fixed(values: Array) -> Array:
    """Numbers of about 1 or less, in fixed point."""
    return (values * ONE).astype(np.int64)


def first_best(scores: Array, tolerance: ArrayLike = TOLERANCE, axis: int = -1) -> Array:
    """The index of the first score that equals the highest, up to rounding."""
    return np.asarray((scores >= scores.max(axis, keepdims=True) - tolerance).argmax(axis))
