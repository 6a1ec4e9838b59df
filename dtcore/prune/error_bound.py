"""The errors that C4.5 expects of a leaf, from those that it makes on its training rows."""

from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike

from dtcore.util.arrays import Array

CONFIDENCE = 0.25
Z = NormalDist().inv_cdf(1 - CONFIDENCE)


def weight_and_errors(stats: Array, row_unit: float) -> tuple[Array, Array]:
    """Each node's weight in rows, and how much of it is outside the commonest class."""
    classes = np.divide(stats[:, 1:].T, row_unit, order="C")
    weight = classes.sum(axis=0)
    return weight, weight - classes.max(axis=0)


def estimated_errors(weight: ArrayLike, errors: ArrayLike) -> Array:
    """The upper Wilson bound on the errors, with a continuity correction.

    With no errors the bound is the exact one, and up to one error it is interpolated.
    """
    n, whole = np.maximum(weight, 1e-100), np.maximum(errors, 1)
    rate, spread = np.minimum((whole + 0.5) / n, 1), Z * Z / n
    root = np.sqrt(rate * (1 - rate) / n + spread / n / 4)
    bound = np.maximum(n * (rate + spread / 2 + Z * root) / (1 + spread), whole)
    with_none = n * (1 - CONFIDENCE ** (1 / n))
    return np.asarray(with_none + np.minimum(errors, 1) * (bound - with_none))
