"""Lining categories up, so that their best grouping is a cut."""

from functools import cache

import numpy as np

from dtcore.arrays import (
    Array,
    first_best,
    owners,
    ranges,
    ratio,
    starts_of,
    where,
)
from dtcore.fit.constraints import Constraints
from dtcore.fit.histogram import Bins
from dtcore.tree.target import ROWS

# Putting a column's categories into two groups.


EXHAUSTIVE_UP_TO = 10
POWER_ITERATIONS = 6
ELEMENTS_AT_ONCE = 1 << 17


def lined_up(constraints: Constraints, bins: Bins) -> Array | None:
    """All bins, with each segment's categories in an order that has their best grouping as a cut.

    For regression and two classes the order by mean does that (Fisher, Breiman). With more
    classes, or a limit on a branch's size, it may not, so few categories are tried in every
    grouping. Many are ordered along the first principal component of their class shares.
    Missing rows that are shared out stay last. With nothing to move, there is no order.
    """
    scored = bins.sizes - bins.has_missing if constraints.fractional else bins.sizes
    several = (scored > 2).reshape(-1, len(bins.columns))
    if not len(segments := where(several & constraints.is_unordered.take(bins.columns))):
        return None
    sizes = scored.take(segments)
    own = ranges(bins.starts.take(segments), sizes)
    sums = bins.sums.take(own, axis=1).astype(float)
    by_mean = len(sums) == 2
    key = np.zeros(len(own))
    if by_mean:
        key = sums[1] / np.maximum(constraints.algorithm.criterion.weight(sums), 1)
        key /= 1 + np.abs(key)  # the same order, between −1 and 1
    if not by_mean or constraints.limits_branches:
        few = bins.sizes[segments] - bins.has_missing[segments] <= EXHAUSTIVE_UP_TO
        starts = starts_of(sizes)
        if not by_mean and not few.all():
            many = ranges(starts[~few], sizes[~few])
            key[many] = principal_component(sums.take(many, axis=1), sizes[~few])
        for size in np.unique(sizes[few]).tolist():
            alike = where(few & (sizes == size))
            key[starts[alike, None] + np.arange(size)] = _best_groupings(
                constraints, bins, segments[alike], size
            )
    # Keys that are equal up to rounding keep the categories' own order.
    order = np.rint(key * 2.0**30).astype(np.int64) + (owners(sizes) << 32)
    line = np.arange(len(bins.values))
    line[own] = own.take(order.argsort(kind="stable"))
    return line


@cache
def groupings(size: int) -> Array:
    """Every way to make two groups, as 1s for the right one. The first bin is always left."""
    return ((np.arange(1, 2 ** (size - 1))[:, None] << 1 >> np.arange(size)) & 1).astype(float)


def _best_groupings(constraints: Constraints, bins: Bins, segments: Array, size: int) -> Array:
    """For segments with `size` scored bins, the best of `groupings`."""
    criterion, right, best = constraints.algorithm.criterion, groupings(size), []
    sides = np.concatenate((right, 1 - right)).T
    at_once = max(1, ELEMENTS_AT_ONCE // (len(right) * len(bins.sums)))
    node_weight = criterion.weight(bins.per_node(bins.sums))
    node_rows = None if bins.rows is None else bins.per_node(bins.rows)
    for start in range(0, len(segments), at_once):
        some = segments[start : start + at_once]
        own, node = bins.starts[some, None] + np.arange(size), some // len(bins.columns)
        sums = bins.sums[:, own].astype(float) @ sides  # (sums, segments, both sides' groupings)
        weight = node_weight[node, None]
        score = criterion.weighted_impurity(sums) / -weight
        if constraints.limits_branches:
            stats, share = bins.node_stats[node, None], criterion.weight(sums) / weight
            rows = share
            if bins.rows is not None and node_rows is not None:
                rows = bins.rows[own] @ sides / node_rows[node, None]
            branches = rows * stats[..., ROWS], share * constraints.schema.target.weight(stats)
            score -= 100 * ~constraints.large_enough(*branches)
        best.append(first_best(score[:, : len(right)] + score[:, len(right) :]))
    return np.asarray(right[np.concatenate(best)])


def principal_component(sums: Array, sizes: Array) -> Array:
    """Each bin's place, from −1 to 1, on the axis along which its segment's shares vary most."""
    starts, segment = starts_of(sizes), owners(sizes)
    sums = sums / np.add.reduceat(sums.sum(axis=0), starts)[segment]
    weight = sums.sum(axis=0)
    # Start from an axis that no two classes are alike on, and on which large ones stand out.
    axis = np.add.reduceat(sums, starts, axis=1) + np.sqrt(np.arange(len(sums)) + 1)[:, None] / 100
    for _ in range(POWER_ITERATIONS):
        place = ratio(np.einsum("cb,cb->b", sums, axis.take(segment, axis=1)), weight)
        place -= np.add.reduceat(place * weight, starts)[segment]
        extent = np.maximum.reduceat(np.abs(place), starts)
        place = ratio(place, (extent * (extent > 1e-12))[segment])
        axis = np.add.reduceat(sums * place, starts, axis=1)
        axis = ratio(axis, np.abs(axis).sum(axis=0))
    return place
