"""Making `Splits` from the cuts that a splitter has chosen."""

import math
from dataclasses import replace
from decimal import Context, Decimal
from typing import NamedTuple

import numpy as np

from dtcore.arrays import (
    TOLERANCE,
    Array,
    owners,
    ranges,
    starts_of,
    where,
)
from dtcore.fit.constraints import Constraints
from dtcore.tree.algorithms import Missing
from dtcore.tree.criteria import ENTROPY
from dtcore.tree.split import Splits

# Thresholds between neighbouring values.


_DECIMALS = Context(prec=40)
_POWERS = np.array([float(10**power) for power in range(23)])  # those that a float holds exactly
_DAY, _SECOND = 86_400_000_000, 1_000_000


def midpoints(below: Array, above: Array, date: Array | bool = False) -> Array:
    """Finite thresholds t with below ≤ t < above: halfway, as one would work it out on paper.

    It is NaN where `above` is. Most are found at once, by rounding away the error in the last
    place, where 15 digits of the larger neighbour can be scaled exactly to a whole number.
    """
    with np.errstate(all="ignore"):
        larger, middle = np.maximum(np.abs(below), np.abs(above)), below / 2 + above / 2
        places = 14 - np.floor(np.log10(larger))
        scale = _POWERS.take(places.astype(int), mode="clip")
        short = np.rint(middle * scale) / scale + 0.0
        middle = np.where(np.abs(short - middle) <= np.spacing(larger), short, middle)
    found = (places >= 0) & (places < len(_POWERS)) & (below <= middle) & (middle < above)
    for index in where((date | ~found) & ~np.isnan(above)).tolist():
        is_date = date if isinstance(date, bool) else date.item(index)
        middle[index] = _midpoint(below.item(index), above.item(index), is_date)
    return middle


def _midpoint(below: float, above: float, date: bool) -> float:
    if math.isinf(above):
        return below if math.isfinite(below) else 0.0
    if math.isinf(below):
        return max(above - max(1.0, abs(above)), math.nextafter(below, 0))
    if date:
        half = (int(below) + int(above)) // 2
        middle = float(next(t for u in (_DAY, _SECOND, 1000, 1) if (t := half - half % u) >= below))
    else:
        total = _DECIMALS.add(Decimal(repr(below)), Decimal(repr(above)))
        middle = float(_DECIMALS.divide(total, 2))
    return middle if middle < above else below


# What a splitter gives, and the parts of its work that every splitter shares.


UNPLACED, LEFT, RIGHT = -1, 0, 1
"""The side that was chosen for the missing rows."""


class Cuts(NamedTuple):
    """Some two-way splits: where the missing rows go, and each side's share of the node."""

    side: Array
    left: Array
    right: Array

    @property
    def split_info(self) -> Array:
        missing = np.maximum(1 - self.left - self.right, 0)
        return ENTROPY.formula(np.array((self.left, self.right, missing * (missing > 1e-9))))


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
    return np.fmin(constraints.thresholds_for(column, middle), np.inf)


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


def grouping_splits(
    constraints: Constraints,
    column: Array,
    cuts: Cuts,
    threshold: Array,
    sizes: Array,
    values: Array,
    right: Array,
) -> Splits:
    """Two-way splits, of which those with some `sizes` of bins are groupings.

    `right` marks the `values` that lie right of the cut. The earliest category is made to go left.
    """
    split = owners(sizes)
    turned = right.take(starts_of(sizes), mode="clip") & (sizes > 0)
    branch = 2 * split + (right ^ turned.take(split))
    side, missing = np.where(sizes > 0, UNPLACED, cuts.side), np.isnan(values)
    if missing.any():
        if constraints.algorithm.missing is Missing.LEARN:
            side[split[missing]] = branch[missing] % 2
        branch, values = branch[~missing], values[~missing]
    codes = values.take(branch.argsort(kind="stable")).astype(np.intp)
    named = np.bincount(branch, minlength=2 * len(sizes))
    weights = np.where(turned, (cuts.right, cuts.left), (cuts.left, cuts.right))
    return two_way_splits(constraints, column, Cuts(side, *weights), threshold, (named, codes))
