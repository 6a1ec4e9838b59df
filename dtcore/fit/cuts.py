"""Turning the cuts that a splitter has chosen into `Splits`.

A *cut* is a place in a line of values that has some of a node's rows on its left and the others
on its right. To become a split it needs a threshold, or two groups of categories, and a rule for
the missing rows. That work is done only for the cuts that are asked for: in growing, the winners.

`Splits`, in tree/split.py, holds many splits as arrays. Here each split has two branches, so an
array for branches alternates between left and right. For each branch, `cut` is the largest number
that it takes, `missing` is its share of a missing row, and `group_sizes` is its number of
categories. `codes` lists those categories, branch after branch. A split is `placed` if the search
chose the branch of its missing rows, and its `known_branches` are those that take any other rows.
"""

import math
from dataclasses import replace
from decimal import Context, Decimal
from typing import NamedTuple

import numpy as np

from dtcore.arrays import TOLERANCE, Array, owners, ranges, starts_of
from dtcore.fit.constraints import Constraints
from dtcore.tree import ENTROPY, Split, Splits

UNPLACED, LEFT, RIGHT = -1, 0, 1
"""The side that the search chose for the missing rows. UNPLACED means that it made no choice."""

LOWEST_THRESHOLD = float(np.finfo(float).min)
"""Stands for a threshold of −∞, since thresholds must be finite."""

_DECIMALS = Context(prec=40)
_EXACT_POWERS_OF_TEN = np.array([float(10**power) for power in range(23)])
# A day, a second, a millisecond and a microsecond, in the microseconds that dates are counted in.
_TIME_UNITS = 86_400_000_000, 1_000_000, 1000, 1


class Cuts(NamedTuple):
    """Some cuts: where the missing rows go, and the weight on each side."""

    missing_side: Array
    left: Array
    right: Array

    @property
    def split_info(self) -> Array:
        """The entropy of the sides' weights, which must be shares of the node's.

        Rows that are shared out count as a third side.
        """
        shared_out = 1 - self.left - self.right
        shared_out[shared_out <= 1e-9] = 0
        return ENTROPY.formula(np.array((self.left, self.right, shared_out)))


def is_same_split(split: Split, other: Split) -> bool:
    """Whether two splits divide known values alike, and missing rows too if `split` placed them."""
    return split.divides_like(other) and (not split.placed or split.missing == other.missing)


def two_way_splits(
    constraints: Constraints,
    column: Array,
    cuts: Cuts,
    threshold: Array,
    groups: tuple[Array, Array] | None = None,
) -> Splits:
    """A split for each cut.

    For numbers, an infinite threshold sets the missing rows apart from all others. A split of
    categories always has an infinite threshold, and `groups`, as from `groups_by_branch`.
    """
    count = len(column)
    if groups is None:
        groups = np.zeros(2 * count, np.intp), np.zeros(0, np.intp)
    group_sizes, codes = groups
    right_has_values = (threshold < np.inf) | (group_sizes[1::2] > 0)

    # Unplaced missing rows take the heavier side. Sharing out or filling overrules that below.
    placed = cuts.missing_side != UNPLACED
    right_is_heavier = cuts.right * (1 - TOLERANCE) > cuts.left
    missing_right = np.where(placed, cuts.missing_side == RIGHT, right_is_heavier)

    splits = Splits(
        column=column,
        branches=np.full(count, 2),
        known_branches=1 + right_has_values,
        placed=placed,
        cut=_interleaved(threshold, np.inf),
        missing=_interleaved(~missing_right, missing_right),
        group_sizes=group_sizes,
        codes=codes,
    )
    splits = with_levels_grouped(constraints, splits)
    if constraints.places_missing:
        return splits
    return constraints.with_missing_routed(splits, _interleaved(cuts.left, cuts.right))


def _interleaved(left: Array, right: Array | float) -> Array:
    """An element for each branch: left[0], right[0], left[1], right[1] and so on."""
    per_branch = np.empty(2 * len(left))
    per_branch[::2] = left
    per_branch[1::2] = right
    return per_branch


def grouping_splits(
    constraints: Constraints,
    column: Array,
    cuts: Cuts,
    threshold: Array,
    sizes: Array,
    values: Array,
    bin_is_right: Array,
) -> Splits:
    """As `two_way_splits`, where some or all of the cuts are groupings of categories.

    A grouping has a *bin* for each category at its node, and one for any missing rows. `sizes` is
    the number of bins in each grouping, or 0 for a cut of numbers. `values` has each bin's
    category, or NaN for the missing rows.
    """
    split = owners(sizes)
    is_grouping = sizes > 0
    # A grouping is turned round if need be, so that its earliest category goes left. A cut of
    # numbers has no bins, so whatever is read for it is masked out.
    turned = is_grouping & bin_is_right.take(starts_of(sizes), mode="clip")
    side_of_bin = bin_is_right ^ turned[split]

    is_missing = np.isnan(values)
    missing_side = np.where(is_grouping, UNPLACED, cuts.missing_side)
    if constraints.places_missing:
        missing_side[split[is_missing]] = side_of_bin[is_missing]
    cuts = Cuts(
        missing_side=missing_side,
        left=np.where(turned, cuts.right, cuts.left),
        right=np.where(turned, cuts.left, cuts.right),
    )

    branch = 2 * split + side_of_bin
    groups = groups_by_branch(values[~is_missing], branch[~is_missing], 2 * len(sizes))
    return two_way_splits(constraints, column, cuts, threshold, groups=groups)


def groups_by_branch(codes: Array, branch: Array, branches: int) -> tuple[Array, Array]:
    """From each category's branch: how many categories each branch has, and their codes."""
    by_branch = branch.argsort(kind="stable")
    return np.bincount(branch, minlength=branches), codes[by_branch].astype(np.intp)


def with_levels_grouped(constraints: Constraints, splits: Splits) -> Splits:
    """The splits, with the thresholds between ordered categories' codes turned into groups.

    With the levels low, mid and high, a threshold of 0.5 becomes {low} and {mid, high}. Every level
    is in a group, so a level that a node's rows lack still goes to the side that its order gives.
    """
    levels = constraints.levels[splits.column]
    if not levels.any():
        return splits
    levels = levels.repeat(splits.branches)
    is_ordered = levels > 0
    # A branch takes the levels from where the branch before it stopped, up to its own threshold.
    stop = np.clip(np.floor(splits.cut) + 1, 0, levels).astype(np.intp)
    start = np.roll(stop, 1)
    start[splits.start] = 0
    group_sizes = np.where(is_ordered, stop - start, splits.group_sizes)
    # An ordered column's codes are a range. Any other split keeps the codes that it had.
    codes = ranges(start, group_sizes)
    codes[~is_ordered.repeat(group_sizes)] = splits.codes
    return replace(
        splits, cut=np.where(is_ordered, np.inf, splits.cut), group_sizes=group_sizes, codes=codes
    )


def thresholds_between(
    constraints: Constraints,
    column: Array,
    below: Array,
    above: Array,
    on_grid: Array | None = None,
) -> Array:
    """The threshold between each pair of neighbouring values, or infinity where `above` is NaN.

    `on_grid` marks values that a database has rounded up to a grid. Then `below` is the top of a
    range, and so is itself the threshold.
    """
    middle = midpoints(below, above, constraints.is_date[column])
    if on_grid is not None:
        middle = np.where(on_grid & ~np.isnan(above), np.fmax(below, LOWEST_THRESHOLD), middle)
    threshold = constraints.thresholds_for(column, middle)  # J48 moves it down to a row's value
    return np.where(np.isnan(threshold), np.inf, threshold)


def midpoints(below: Array, above: Array, is_date: Array | bool = False) -> Array:
    """Finite thresholds t with below ≤ t < above, or NaN where `above` is NaN.

    Each is halfway, as one would work it out on paper: between 0.1 and 0.2 it is 0.15, and not
    0.15000000000000002. Most are found at once, by rounding the plain midpoint to 15 digits if
    that only moves its last bit. The others go one at a time through `_midpoint`.
    """
    with np.errstate(all="ignore"):
        larger = np.maximum(np.abs(below), np.abs(above))
        middle = below / 2 + above / 2
        places = 14 - np.floor(np.log10(larger))
        scale = _EXACT_POWERS_OF_TEN.take(places.astype(int), mode="clip")
        rounded = np.rint(middle * scale) / scale + 0.0  # adding 0 turns −0 into 0
        middle = np.where(np.abs(rounded - middle) <= np.spacing(larger), rounded, middle)
    has_exact_scale = (places >= 0) & (places < len(_EXACT_POWERS_OF_TEN))
    is_between = (below <= middle) & (middle < above)
    dates = np.full(len(middle), is_date)
    is_done = (has_exact_scale & is_between & ~dates) | np.isnan(above)
    for index in np.flatnonzero(~is_done).tolist():
        middle[index] = _midpoint(below.item(index), above.item(index), dates.item(index))
    return middle


def _midpoint(below: float, above: float, is_date: bool) -> float:
    if math.isinf(above):
        return below if math.isfinite(below) else 0.0
    if math.isinf(below):
        return max(above - max(1.0, abs(above)), LOWEST_THRESHOLD)
    if is_date:
        # Halfway, rounded down to the largest unit that does not take it past the date below.
        half = (int(below) + int(above)) // 2
        roundings = (half - half % unit for unit in _TIME_UNITS)
        middle = float(next(moment for moment in roundings if moment >= below))
    else:
        total = _DECIMALS.add(Decimal(repr(below)), Decimal(repr(above)))
        middle = float(_DECIMALS.divide(total, 2))
    return middle if middle < above else below
