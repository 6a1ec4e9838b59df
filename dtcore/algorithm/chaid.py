"""CHAID: Kass's chi-square automatic interaction detection, with the defaults of SPSS.

A column's categories, or its bins of numbers, are merged while some are alike
(`training/merging.py`). The column whose groups then differ most significantly is split on.
"""

import math
from enum import IntEnum
from functools import lru_cache

import numpy as np

from dtcore.algorithm.algorithm import Algorithm, Limits, Missing, SignificanceLevels
from dtcore.algorithm.criteria import GINI, Criterion
from dtcore.algorithm.selection import Excluded, Scores, Selection, Selector
from dtcore.algorithm.thresholds import TrainingFacts
from dtcore.util.arrays import Array, run_starts

BINS = 10
LEAST_LOG_P = -1e300
"""Stands for p = 0 wherever scores are subtracted."""


class Order(IntEnum):
    """Which of a column's categories may merge."""

    FREE = 0
    NEIGHBOURS = 1
    FLOATING = 2
    """Neighbours, and after those the missing rows with any group."""


def bin_tops(values: Array, rows: Array) -> Array:
    """The largest value of each bin, given a column's different values in order and their rows.

    A value's bin is ⌊average rank · 10 / (N + 1)⌋, so equal values stay together.
    """
    if not len(values):
        return values
    twice_rank = 2 * rows.cumsum() - rows + 1
    bins = np.floor(twice_rank * BINS / (2 * (rows.sum() + 1)))
    return np.asarray(values[np.append(run_starts(bins)[1:], len(values)) - 1])


@lru_cache(maxsize=4096)
def log_bonferroni(order: int, categories: int, groups: int) -> float:
    """The logarithm of the number of ways to merge so many categories into so many groups."""
    if not 1 < groups < categories:
        return 0.0
    if order == Order.NEIGHBOURS:
        return math.log(math.comb(categories - 1, groups - 1))
    if order == Order.FLOATING:
        alone, joined = (math.comb(categories - 2, groups - less) for less in (2, 1))
        return math.log(alone + groups * joined)
    # The Stirling number of the second kind. With many categories only its first term counts.
    if categories > 40 * groups:
        return categories * math.log(groups) - math.lgamma(groups + 1)
    terms = ((-1) ** k * math.comb(groups, k) * (groups - k) ** categories for k in range(groups))
    return math.log(sum(terms) // math.factorial(groups))


def log_alpha(alpha: float) -> float:
    return math.log(alpha) if alpha else -math.inf


class ChaidSelector(Selector):
    """The smallest adjusted p wins, if it is small enough."""

    def select(self, criterion: Criterion, facts: TrainingFacts, scores: Scores) -> Selection:
        assert scores.log_p is not None
        excluded = super().select(criterion, facts, scores).excluded
        weak = np.minimum(scores.log_p, 0) > log_alpha(scores.alpha)
        excluded[weak & (excluded != Excluded.NO_SPLIT)] = Excluded.NOT_SIGNIFICANT
        # The rounding in log p grows with its size. On this scale one tolerance fits all sizes.
        score = np.arcsinh(-np.maximum(scores.log_p, LEAST_LOG_P))
        return Selection(score, excluded, scores.tolerance, None)


CHAID = Algorithm(
    "CHAID",
    GINI,
    multiway=True,
    missing=Missing.LEARN,
    selector=ChaidSelector(),
    limits=Limits(max_depth=3, min_leaf=50, min_split=100),
    significance=SignificanceLevels(),
)
