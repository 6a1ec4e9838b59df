"""Impurity, as pure functions of class weights along the last axis."""

import numpy as np
from numpy.typing import ArrayLike

from dtcore.util.arrays import Array

# Scores closer than this are equal up to rounding. It is compared with gini, with bits, and with
# shares of a node's variance, so that no column's or target's unit matters.
TOLERANCE = 1e-11
_TINY = np.finfo(float).tiny


def ratio(numerator: ArrayLike, denominator: ArrayLike) -> Array:
    """The quotient, taken as 0 where the denominator is."""
    denominator = np.asarray(denominator)
    quotient: Array = numerator / np.where(denominator == 0, np.inf, denominator)
    return quotient


def shares(counts: Array) -> Array:
    return ratio(counts, counts.sum(axis=-1, keepdims=True))


def plogp(p: Array) -> Array:
    """p·log2 p, which tends to 0 as p does."""
    terms: Array = np.log2(np.maximum(p, _TINY))
    terms *= p
    return terms


def gini(counts: Array) -> Array:
    """1 − Σ p², written as Σ p·(1 − p) so that an empty node gives 0."""
    p = shares(counts)
    return np.asarray((p * (1 - p)).sum(axis=-1))


def entropy(counts: Array) -> Array:
    """−Σ p·log2 p, in bits. Of the branches' weights, it is the split information."""
    return np.asarray(0.0 - plogp(shares(counts)).sum(axis=-1))


def first_best(scores: Array, tolerance: ArrayLike = TOLERANCE, axis: int = -1) -> Array:
    """The index of the first score that equals the highest, up to rounding."""
    return np.asarray((scores >= scores.max(axis, keepdims=True) - tolerance).argmax(axis))
