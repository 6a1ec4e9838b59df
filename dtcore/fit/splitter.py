"""The plain splitter: it scores histograms with any criterion, for many nodes at once."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from decimal import Context, Decimal
from functools import cache
from typing import NamedTuple

import numpy as np

from dtcore.arrays import (
    TOLERANCE,
    Array,
    first_best,
    owners,
    plogp,
    ranges,
    ratio,
    shares,
    starts_of,
    where,
)
from dtcore.fit.constraints import Constraints
from dtcore.fit.histogram import Bins
from dtcore.tree.algorithms import BARRED, Missing, allowed
from dtcore.tree.criteria import ENTROPY, Criterion
from dtcore.tree.split import Splits
from dtcore.tree.target import ROWS, Target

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


# Scoring the *cut* after every bin of some histograms, from running sums over the bins.


# Cuts are scored in runs of about this many sums, which stay in the cache.
SUMS_AT_ONCE = 1 << 15


@dataclass(eq=False)
class CutScores:
    """Weights and weighted impurities are in the units of each node's `Bins.sums`."""

    # For each node:
    weight: Array
    impurity: Array
    """(nodes, 1), or (nodes, columns) where only a column's known rows are scored."""
    # For each segment:
    missing_weight: Array
    thresholds: Array | None
    """How many cuts are allowed, if the algorithm charges for that."""
    # For each cut:
    remaining: Array
    """The weighted impurity of its two sides. It is infinite if the cut is not allowed."""
    left_weight: Array
    missing_left: Array
    """Whether it does better with the missing rows on the left. `left_weight` lacks them."""


class CutScorer:
    """Scores the cuts of the bins in their own order, or in that of a `line`."""

    def __init__(self, constraints: Constraints, bins: Bins, line: Array | None) -> None:
        self.constraints, self.bins = constraints, bins
        self.criterion = constraints.algorithm.criterion
        self.rule = constraints.algorithm.thresholds
        # The rows, if they are needed, are summed along with the criterion's `width` sums.
        self.width, columns = len(bins.sums), len(bins.columns)
        sums = bins.sums if bins.rows is None else np.vstack((bins.sums, bins.rows))
        self.totals, self.with_missing = bins.per_node(sums), where(bins.has_missing)
        self.weight = self.criterion.weight(self.totals[: self.width]).astype(float)
        self.missing = sums.take(bins.ends.take(self.with_missing), axis=1)

        # With the node's total taken off each segment's last bin, the running sum restarts there.
        self.left = sums.copy() if line is None else sums.take(line, axis=1)
        for own, total in zip(self.left, self.totals, strict=True):
            np.subtract.at(own, bins.ends, total.repeat(columns))
        self.left.cumsum(axis=1, out=self.left)

        self.scored, scored_bins, self.no_cuts = self.totals, bins.node_sizes, bins.ends
        if constraints.fractional:  # only the known rows are scored
            self.scored, scored_bins = self.totals.repeat(columns, axis=1), bins.sizes
            self.scored[:, self.with_missing] -= self.missing
            last_known = (bins.ends - (bins.sizes > 1)).take(self.with_missing)
            self.no_cuts = np.concatenate((bins.ends, last_known))
        self.both_sides = self.scored.repeat(scored_bins, axis=1)

    def scores(self) -> CutScores:
        bins, criterion, width = self.bins, self.criterion, self.width
        remaining, step = np.empty(len(bins.values)), max(SUMS_AT_ONCE // len(self.left), 1)
        for cuts in (slice(start, start + step) for start in range(0, len(remaining), step)):
            remaining[cuts] = self._remaining(self.left[:, cuts], cuts)
        remaining[self.no_cuts] = np.inf
        thresholds, missing_weight = None, np.zeros(len(bins.sizes))
        if self.rule.charges_thresholds:
            thresholds = np.add.reduceat(remaining < np.inf, bins.starts, dtype=np.intp)
        missing_weight[self.with_missing] = criterion.weight(self.missing[:width])
        missing_left = np.zeros(len(remaining), bool)
        if self.constraints.algorithm.missing is Missing.LEARN and len(self.with_missing):
            self._try_missing_left(remaining, missing_left)
        impurity = criterion.weighted_impurity(self.scored[:width].astype(float))
        per_node = self.weight, impurity.reshape(len(self.weight), -1)
        per_cut = remaining, criterion.weight(self.left[:width]), missing_left
        return CutScores(*per_node, missing_weight, thresholds, *per_cut)

    def _try_missing_left(self, remaining: Array, missing_left: Array) -> None:
        """The order has missing numbers on the right of every cut. Note where left is better."""
        bins, segments = self.bins, self.with_missing
        node, column = np.divmod(segments, len(bins.columns))
        count = np.maximum(bins.sizes.take(segments) - 2, 0)  # the next cut sets them alone
        count[self.constraints.is_unordered.take(bins.columns.take(column))] = 0
        cuts = ranges(bins.starts.take(segments), count)
        left = self.left.take(cuts, axis=1) + self.missing.repeat(count, axis=1)
        other, margin = self._remaining(left, cuts), (bins.tolerance * self.weight).take(node)
        better = where(other < remaining.take(cuts) - margin.repeat(count))
        remaining[cuts[better]], missing_left[cuts[better]] = other[better], True

    def _remaining(self, left: Array, cuts: Array | slice) -> Array:
        sides = np.empty((len(left), 2, left.shape[1]))
        sides[:, 0] = left
        np.subtract(self.both_sides[:, cuts], left, out=sides[:, 1])
        remaining: Array = np.add(*self.criterion.weighted_impurity(sides[: self.width]))
        if self.constraints.limits_branches or self.rule.charges_thresholds:
            remaining[~self._allowed(sides, cuts)] = np.inf
        return remaining

    def _allowed(self, sides: Array, cuts: Array | slice) -> Array:
        """Which cuts keep to the limits on branches, and to the algorithm's rule for thresholds."""
        constraints, bins, node = self.constraints, self.bins, self.bins.node_of_bin[cuts]
        weights = rows = self.criterion.weight(sides[: self.width])
        all_rows = self.weight
        if bins.rows is not None:
            rows, all_rows = sides[-1], self.totals[-1]
        rows = rows * (bins.node_stats[:, ROWS] / all_rows).take(node)
        weights = weights * (constraints.schema.target.weight(bins.node_stats) / self.weight)[node]
        allowed = constraints.large_enough(rows.min(axis=0), weights.min(axis=0))
        if self.rule.charges_thresholds:
            allowed &= rows.min(axis=0) >= self.rule.fewest_rows(constraints, rows.sum(axis=0))
            allowed &= ~self.rule.too_close(bins.values[cuts], bins.next_values[cuts])
        return allowed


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


# Splits with a branch for each category.


# Above this, a category that no row at the node has gets no branch of its own.
EMPTY_BRANCHES_UP_TO = 50


class MultiwaySplits(ColumnSplits):
    """Scores the one split of each column of categories: a branch for each."""

    def __init__(self, constraints: Constraints, bins: Bins) -> None:
        self.constraints, self.columns, self.first_node = constraints, bins.columns, bins.first_node
        self.values, self.starts, self.has_missing = bins.values, bins.starts, bins.has_missing
        self.known_bins = bins.sizes - bins.has_missing
        criterion, limits = constraints.algorithm.criterion, constraints.algorithm.limits
        node = bins.node_of_bin
        scored = ~np.isnan(bins.values) | (not constraints.fractional)

        def per_segment(per_bin: Array) -> Array:
            return np.add.reduceat(per_bin * scored, bins.starts, axis=-1)

        weights = criterion.weight(bins.sums)
        whole = bins.per_node(weights)
        drop = criterion.weighted_impurity(per_segment(bins.sums).astype(float))
        drop -= per_segment(criterion.weighted_impurity(bins.sums.astype(float)))
        self.share = weights / whole[node]

        rows = self.share if bins.rows is None else bins.rows / bins.per_node(bins.rows)[node]
        weight = constraints.schema.target.weight(bins.node_stats)
        sizes = rows * bins.node_stats[node, ROWS], self.share * weight[node]
        fits = per_segment(constraints.large_enough(*sizes).astype(int)) >= 2
        if limits.on_branches and limits.in_every_branch:
            too_small = ~constraints.large_enough(*sizes, may_be_tiny=True)
            fits &= per_segment(too_small.astype(int)) == 0
        self.drop = self._by_column(np.where(fits, drop / whole.repeat(len(bins.columns)), BARRED))

    def _by_column(self, per_segment: Array) -> Array:
        return per_segment.reshape(-1, len(self.columns)).T

    def split_info(self) -> Array:
        return self._by_column(-np.add.reduceat(plogp(self.share), self.starts))

    def splits(self, column: Array, node: Array) -> Splits:
        segment = node * len(self.columns) + column
        sizes = self.known_bins[segment]
        bins = ranges(self.starts[segment], sizes)
        present = self.values[bins].astype(np.intp)
        known, codes = self._branches(column, sizes, present)
        # Under `learn` the missing rows get a last branch, since no other could do better for them.
        placed = self.has_missing[segment] & (self.constraints.algorithm.missing is Missing.LEARN)
        branches = known + placed
        of_category = ranges(starts_of(branches), known)
        named, weights = np.zeros(branches.sum(), np.intp), np.zeros(branches.sum())
        named[of_category] = 1
        at = ((owners(known) << 32) + codes).searchsorted((owners(sizes) << 32) + present)
        weights[of_category[at]] = self.share[bins]
        per_branch = np.full(len(named), np.inf), 1.0 - named, named
        splits = Splits(self.columns[column], branches, known, placed, *per_branch, codes)
        return self.constraints.settled(splits, weights)

    def _branches(self, column: Array, sizes: Array, present: Array) -> tuple[Array, Array]:
        """How many categories get a branch in each split, and their codes."""
        pool, starts, sizes = [present], starts_of(sizes), sizes.copy()
        for own in np.unique(column).tolist():
            every = self.constraints.categories(self.columns.item(own))
            if len(every) <= EMPTY_BRANCHES_UP_TO:
                splits = where(column == own)
                starts[splits], sizes[splits] = sum(map(len, pool)), len(every)
                pool.append(every)
        return sizes, np.concatenate(pool)[ranges(starts, sizes)]


def plain_splitter(constraints: Constraints, bins: Bins) -> list[ColumnSplits]:
    if not constraints.algorithm.multiway:
        return [TwoWaySplits(constraints, bins)]
    categories, found = constraints.is_category[bins.columns], list[ColumnSplits]()
    if categories.any():
        found.append(MultiwaySplits(constraints, bins.only(categories)))
    if not categories.all():
        found.append(TwoWaySplits(constraints, bins.only(~categories)))
    return found


class TwoWaySplits(ColumnSplits):
    """Each segment's best cut. Unordered categories are lined up so that a grouping is a cut."""

    def __init__(self, constraints: Constraints, bins: Bins) -> None:
        self.constraints, self.columns, self.first_node = constraints, bins.columns, bins.first_node
        self.values, self.starts, self.sizes = bins.values, bins.starts, bins.sizes
        self.tolerance, self.has_missing = bins.tolerance, bins.has_missing
        self.on_grid = bins.on_grid
        self.line = lined_up(constraints, bins)
        self.cuts = cuts = CutScorer(constraints, bins, self.line).scores()
        least = np.full((len(bins.node_stats), len(bins.columns)), np.inf)
        np.minimum.at(least.ravel(), bins.segment_of_bin, cuts.remaining)  # quicker than reduceat
        self.best = self.drop = np.maximum((cuts.impurity - least) / cuts.weight[:, None], BARRED).T
        if cuts.thresholds is not None:
            thresholds = cuts.thresholds.reshape(least.shape).T
            self.charge_for(constraints, thresholds, bins.node_stats, self.tolerance)
        if constraints.is_charged[bins.columns].any():
            self._charge_for_chance(bins)

    def _charge_for_chance(self, bins: Bins) -> None:
        """A split that is left with nothing stays a candidate, so that its working can be read."""
        constraints, stats = self.constraints, bins.node_stats
        categories = (bins.sizes - bins.has_missing).reshape(-1, len(bins.columns)).T
        charge = constraints.algorithm.criterion.chance_drop(
            stats,
            unit=constraints.schema.target.unit(stats),
            categories=np.maximum(categories, 1),
            rows=constraints.effective_rows(stats),
        )
        self.charge = charge * constraints.is_charged[bins.columns, None]
        self.drop = np.where(allowed(self.best), np.maximum(self.best - self.charge, 0), BARRED)

    def _drops(self, cuts: Array, column: Array, node: Array, sizes: Array) -> Array:
        """Of the cuts of some segments."""
        impurity = self.cuts.impurity[node, column % self.cuts.impurity.shape[1]].repeat(sizes)
        return np.asarray(
            (impurity - self.cuts.remaining.take(cuts)) / self.cuts.weight[node].repeat(sizes)
        )

    def _best_cuts(self, column: Array, node: Array) -> tuple[Array, Cuts]:
        """The last bin on the left of some segments' best cuts, and the cuts."""
        segment = node * len(self.columns) + column
        sizes = self.sizes.take(segment)
        cuts = ranges(self.starts.take(segment), sizes)
        drops, best = self._drops(cuts, column, node, sizes), self.best[column, node]
        cut = cuts.take(first_best_cuts(self.constraints, drops, sizes, best, self.tolerance[node]))
        side = self._side(segment, cut)
        missing, whole = self.cuts.missing_weight[segment], self.cuts.weight[node]
        left = self.cuts.left_weight.take(cut) + missing * (side == LEFT)
        right = whole - left - missing if self.constraints.fractional else whole - left
        return cut, Cuts(side, left / whole, right / whole)

    def _side(self, segment: Array, cut: Array) -> Array:
        if self.constraints.algorithm.missing is not Missing.LEARN:
            return np.full(len(cut), UNPLACED)
        side = np.where(self.has_missing.take(segment), RIGHT, UNPLACED)
        side[self.cuts.missing_left.take(cut)] = LEFT
        return side

    def split_info(self) -> Array:
        split_info, possible = np.zeros(self.best.shape), allowed(self.best).nonzero()
        split_info[possible] = self._best_cuts(*possible)[1].split_info
        return split_info

    def splits(self, column: Array, node: Array) -> Splits:
        (cut, cuts), segment = self._best_cuts(column, node), node * len(self.columns) + column
        column = self.columns.take(column)
        is_unordered = self.constraints.is_unordered.take(column)
        threshold = np.full(len(cut), np.inf)
        if len(numbers := where(~is_unordered)):
            neighbours = self.values.take(cut[numbers]), self.values.take(cut[numbers] + 1)
            on_grid = None if self.on_grid is None else self.on_grid[segment[numbers]]
            threshold[numbers] = thresholds_between(
                self.constraints, column[numbers], *neighbours, on_grid
            )
        if len(numbers) == len(cut):
            return two_way_splits(self.constraints, column, cuts, threshold)
        sizes = self.sizes.take(segment) * is_unordered
        bins = ranges(self.starts.take(segment), sizes)
        right = bins > cut.repeat(sizes)
        if self.line is not None:  # back from the line's order to that of the codes
            right[self.line.take(bins) - bins + np.arange(len(bins))] = right.copy()
        groups = sizes, self.values.take(bins), right
        return grouping_splits(self.constraints, column, cuts, threshold, *groups)

    def every_threshold(self) -> ThresholdScores:
        """For one column at one node."""
        cuts, only = where(self.cuts.remaining < np.inf), np.zeros(1, int)
        drops = self._drops(cuts, only, only, np.array([len(cuts)]))
        return ThresholdScores(cuts, drops, self._side(np.zeros_like(cuts), cuts))
