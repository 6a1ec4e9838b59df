"""The charge for chance: what a column of many categories would gain if it were only noise.

With hundreds of categories, some grouping fits any target. So CART takes off such a column's gain
what a branch for each category would gain on average if the target were shuffled, and ranks the
column by what is left. Each criterion has its own formula, in `Criterion.chance_drop`.
"""

import numpy as np

from dtcore.util.arrays import Array

FREE_CATEGORIES = 32
"""A column with no more than these in training is not charged."""


def effective_share(weights: Array, rows: Array) -> Array:
    """The share of their number that some rows are worth, where they weigh unequally.

    Chance moves a weighted mean as far as it would a plain mean of (Σw)² / Σw² rows (Kish).
    Along its last axis, `rows` tells how many have each weight.
    """
    weights = weights / weights.max()
    return np.asarray((rows @ weights) ** 2 / (rows @ weights**2) / rows.sum(axis=-1))
