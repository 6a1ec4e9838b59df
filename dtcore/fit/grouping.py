"""Putting a column's categories into two groups.

There are too many groupings to score them as thresholds are scored. So the categories are lined
up in an order that has the best grouping as one of its cuts, and the splitter then treats them as
it treats numbers. The order depends on the case:

- For regression and for two classes, it is by the target's mean (Fisher, Breiman).
- With more classes, or a limit on a branch's size, that order may miss the best grouping. Up to
  `EXHAUSTIVE_UP_TO` categories, every grouping is tried, and the best one's left group goes first.
- More categories than that stay in order of their mean or, with several classes, go along the
  first principal component of their class shares. That finds a good grouping, if not the best.
"""

from functools import cache

import numpy as np

from dtcore.arrays import Array, first_best, owners, ranges, ratio, slices, starts_of
from dtcore.fit.constraints import Constraints
from dtcore.fit.histogram import Bins
from dtcore.tree import ROWS

EXHAUSTIVE_UP_TO = 10
_POWER_ITERATIONS = 6
# To bound memory, groupings are tried for a few node columns at a time, with about this many sums.
_SUMS_AT_ONCE = 1 << 17
# This is more than any impurity, so a grouping with too small a branch loses to all others.
_PENALTY = 100


def lined_up(constraints: Constraints, bins: Bins) -> Array | None:
    """A permutation of the bins that puts each node column's categories in the order for cutting.

    A *node column* is one column at one node. Bins of numbers or ordered categories do not move,
    nor do missing rows that are shared out. If no node column has three bins to move, it is None.
    """
    scored_bins = bins.known_sizes if constraints.shares_out_missing else bins.sizes
    has_several = scored_bins.reshape(bins.shape) > 2
    node_columns = np.flatnonzero(has_several & constraints.is_unordered[bins.columns])
    if not len(node_columns):
        return None
    sizes = scored_bins[node_columns]
    moving = ranges(bins.starts[node_columns], sizes)
    keys = _sort_keys(constraints, bins, node_columns, sizes=sizes, moving=moving)

    # The keys are rounded, so that those that differ by noise keep the categories' own order.
    # With the node column in the high bits, one sort orders each node column by itself.
    rounded = np.rint(keys * 2.0**30).astype(np.int64)
    order = np.argsort((owners(sizes) << 32) + rounded, kind="stable")
    line = np.arange(len(bins.values))
    line[moving] = moving[order]
    return line


def _sort_keys(
    constraints: Constraints, bins: Bins, node_columns: Array, sizes: Array, moving: Array
) -> Array:
    """A key from −1 to 1 for each `moving` bin. Those come in runs of `sizes`, by node column."""
    sums = bins.sums.take(moving, axis=1).astype(float)
    starts = starts_of(sizes)
    has_few = bins.known_sizes[node_columns] <= EXHAUSTIVE_UP_TO

    if len(sums) == 2:  # two classes, or a regression's weight and moment
        mean = sums[1] / np.maximum(constraints.algorithm.criterion.weight(sums), 1)
        keys: Array = mean / (1 + np.abs(mean))
        if not constraints.limits_branches:
            return keys
    else:
        keys = np.zeros(len(moving))
        if not has_few.all():
            of_many = ranges(starts[~has_few], sizes[~has_few])
            keys[of_many] = principal_component(sums.take(of_many, axis=1), sizes[~has_few])

    for size in np.unique(sizes[has_few]).tolist():
        of_size = np.flatnonzero(has_few & (sizes == size))
        places = starts[of_size, None] + np.arange(size)
        keys[places] = _best_groupings(constraints, bins, node_columns[of_size], size)
    return keys


@cache
def groupings(size: int) -> Array:
    """(groupings, size): every way to make two groups, with 1 for the bins that go right.

    The first bin always goes left, so the groupings are the binary digits of the even numbers.
    """
    even_numbers = np.arange(2, 2**size, 2)
    digits = (even_numbers[:, None] >> np.arange(size)) & 1
    return digits.astype(float)


def _best_groupings(constraints: Constraints, bins: Bins, node_columns: Array, size: int) -> Array:
    """(node columns, size): the best of the `groupings`, for node columns of `size` bins."""
    criterion, target = constraints.algorithm.criterion, constraints.schema.target
    right = groupings(size)
    # A matrix product with this adds up the bins of every right group, and then of every left one.
    groups = np.concatenate((right, 1 - right)).T
    node_weight = criterion.weight(bins.per_node(bins.sums))
    node_rows = None if bins.rows is None else bins.per_node(bins.rows)

    def best_of(node_columns: Array) -> Array:
        node = node_columns // len(bins.columns)
        members = bins.starts[node_columns, None] + np.arange(size)
        sums = bins.sums[:, members].astype(float) @ groups  # (sums, node columns, groups)
        impurity = criterion.weighted_impurity(sums) / node_weight[node, None]
        if constraints.limits_branches:
            weight_share = row_share = criterion.weight(sums) / node_weight[node, None]
            if bins.rows is not None and node_rows is not None:
                row_share = bins.rows[members] @ groups / node_rows[node, None]
            stats = bins.node_stats[node, None]
            rows, weight = row_share * stats[..., ROWS], weight_share * target.weight(stats)
            impurity += _PENALTY * ~constraints.large_enough(rows, weight)
        remaining = impurity[:, : len(right)] + impurity[:, len(right) :]
        return first_best(-remaining)

    step = max(1, _SUMS_AT_ONCE // (len(right) * len(bins.sums)))
    best = [best_of(node_columns[run]) for run in slices(len(node_columns), step)]
    return np.asarray(right[np.concatenate(best)])


def principal_component(sums: Array, sizes: Array) -> Array:
    """Each bin's place, from −1 to 1, on the first principal component of the class shares.

    `sums` is (classes, bins), with the bins in runs of `sizes`, one run for each node column. Each
    run has its own component, and all are found at once by power iteration.
    """
    starts = starts_of(sizes)
    node_column = owners(sizes)

    def total(per_bin: Array) -> Array:
        return np.add.reduceat(per_bin, starts, axis=-1)

    sums = sums / total(sums.sum(axis=0))[node_column]
    weight = sums.sum(axis=0)
    # The first guess is the classes' shares, nudged apart so that no two classes are equal.
    axis = total(sums) + np.sqrt(np.arange(len(sums)) + 1)[:, None] / 100
    for _ in range(_POWER_ITERATIONS):
        place = ratio(np.einsum("cb,cb->b", sums, axis.take(node_column, axis=1)), weight)
        place -= total(place * weight)[node_column]
        extent = np.maximum.reduceat(np.abs(place), starts)
        extent[extent <= 1e-12] = 0  # the bins differ only by rounding, and all get place 0
        place = ratio(place, extent[node_column])
        axis = total(sums * place)
        axis = ratio(axis, np.abs(axis).sum(axis=0))
    return place
