"""What a splitter gives, and the parts of its work that every splitter shares."""

from abc import ABC, abstractmethod
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from dtcore.algorithm.algorithm import Missing
from dtcore.algorithm.criteria import ENTROPY, Criterion
from dtcore.algorithm.selection import BARRED
from dtcore.training.constraints import Constraints
from dtcore.tree.midpoints import midpoints
from dtcore.tree.splits import Splits
from dtcore.tree.target import Target
from dtcore.util.arrays import Array, ranges, starts_of, where
from dtcore.util.numeric import TOLERANCE, shares

UNPLACED, LEFT, RIGHT = -1, 0, 1
"""The side that was chosen for the missing rows."""


class ColumnSplits(ABC):
    """The best split of some columns at a run of a batch's nodes. Arrays are (columns, nodes)."""

    columns: Array
    first_node: int = 0
    drop: Array
    """In units of `Target.unit`², after the `charge`. It is BARRED where there is no split."""
    charge: Array | float = 0.0
    log_p: Array | float = 0.0
    """Of CHAID's adjusted p-value, before that is capped at 1."""

    def charge_for(
        self, constraints: Constraints, thresholds: Array, stats: Array, tolerance: Array
    ) -> None:
        """Take off what it costs to choose among so many. With nothing left, there is no split."""
        weight = constraints.schema.target.weight(stats)
        self.charge = constraints.algorithm.thresholds.charge(constraints, thresholds, weight)
        left = self.drop - self.charge
        self.drop = np.where(left > tolerance, left, BARRED)

    def split_info(self) -> Array:
        """Of a splitter that serves the gain ratio."""
        raise NotImplementedError

    @abstractmethod
    def splits(self, column: Array, node: Array) -> Splits:
        """The splits at some places in the arrays. Growing makes only the winners."""


class ThresholdScores(NamedTuple):
    """Every allowed threshold of one column at one node, in ascending order."""

    below: Array
    """The last bin that is not above the threshold."""
    drop: Array
    side: Array
    """Where the missing rows do best."""


class Cuts(NamedTuple):
    """Some two-way splits: where the missing rows go, and each side's share of the node."""

    side: Array
    left: Array
    right: Array

    @property
    def split_info(self) -> Array:
        missing = np.maximum(1 - self.left - self.right, 0)
        return ENTROPY.formula(np.array((self.left, self.right, missing * (missing > 1e-9))))


def impurity_drop(target: Target, criterion: Criterion, stats: Array) -> tuple[Array, Array, Array]:
    """The impurity after some splits, its drop, and the known rows' `Target.unit` for both.

    `stats` is (splits, branches + 1, …), with the rows that are shared out last.
    """
    branches, known, weights = stats[:, :-1], target.merge(stats[:, :-1]), target.weight(stats)
    unit = target.unit(known)
    after = (shares(weights[:, :-1]) * criterion.impurity(branches, unit[:, None])).sum(axis=1)
    drop = (1 - shares(weights)[:, -1]) * (criterion.impurity(known, unit) - after)
    return after, np.where(drop > TOLERANCE / 1000, drop, 0), unit


def first_best_cuts(
    constraints: Constraints, drop: Array, sizes: Array, best: Array, tolerance: Array
) -> Array:
    """In each segment of `drop`, the first cut that equals its best, up to rounding.

    Under misclassification, often no cut gains anything. The middle one is then taken, since the
    first would set one row apart at each level, and the tree would be as deep as the table is long.
    """
    starts = starts_of(sizes)
    near = where(drop >= (best - tolerance).repeat(sizes))
    chosen = near.searchsorted(starts)
    if not constraints.algorithm.criterion.strictly_concave:
        last = near.searchsorted(starts + sizes) - 1
        chosen = np.where(best > tolerance, chosen, (chosen + last) // 2)
    return near.take(chosen)


def thresholds_between(
    constraints: Constraints,
    column: Array,
    below: Array,
    above: Array,
    on_grid: Array | None = None,
) -> Array:
    """The thresholds between neighbouring values. Below the missing values it is infinite."""
    middle = midpoints(below, above, constraints.is_date.take(column))
    if on_grid is not None:  # a threshold must be finite, even above a bin of −∞
        middle = np.where(on_grid & ~np.isnan(above), np.fmax(below, np.finfo(float).min), middle)
    return np.fmin(constraints.algorithm.thresholds.moved(constraints, column, middle), np.inf)


def with_levels_named(constraints: Constraints, splits: Splits) -> Splits:
    """With the cuts of ordered categories' codes turned into groups.

    The groups name every level of the order, so one that a node's rows lack goes by its place.
    """
    if not (levels := constraints.levels.take(splits.column)).any():
        return splits
    levels = levels.repeat(splits.branches)
    stop = np.clip(np.floor(splits.cut) + 1, 0, levels).astype(np.intp)
    start = np.roll(stop, 1)
    start[splits.start] = 0
    named = np.where(levels, stop - start, splits.named)
    codes = ranges(start, named)
    codes[(levels == 0).repeat(named)] = splits.codes
    return replace(splits, cut=np.where(levels, np.inf, splits.cut), named=named, codes=codes)


def two_way_splits(
    constraints: Constraints,
    column: Array,
    cuts: Cuts,
    threshold: Array,
    groups: tuple[Array, Array] | None = None,
) -> Splits:
    """`groups` has the number of categories in each branch, and their codes."""
    count = len(column)
    named, codes = groups or (np.zeros(2 * count, np.intp), np.zeros(0, np.intp))
    placed, (cut, missing) = cuts.side != UNPLACED, np.empty((2, 2 * count))
    cut[::2], cut[1::2] = threshold, np.inf
    # Missing rows that were not placed follow the heavier side, unless the algorithm has a way.
    missing[1::2] = np.where(placed, cuts.side, cuts.right * (1 - TOLERANCE) > cuts.left)
    missing[::2] = 1 - missing[1::2]
    known = 1 + ((threshold < np.inf) | (named[1::2] > 0))
    splits = Splits(column, np.full(count, 2), known, placed, cut, missing, named, codes)
    splits = with_levels_named(constraints, splits)
    if constraints.algorithm.missing is Missing.LEARN:
        return splits
    return constraints.settled(splits, np.column_stack((cuts.left, cuts.right)).ravel())
