"""CHAID's splitter: each column's categories or bins, merged into groups that differ."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dtcore import progress
from dtcore.arrays import Array, first_best, followed, owners, ranges, run_starts, starts_of, where
from dtcore.fit.constraints import Constraints
from dtcore.fit.cuts import with_levels_named
from dtcore.fit.grouping import principal_component
from dtcore.fit.histogram import Histogram
from dtcore.fit.splitter import BARRED, ColumnSplits
from dtcore.tree.algorithms import Missing
from dtcore.tree.criteria import impurity_drop
from dtcore.tree.significance import LEAST_LOG_P, Order, compare, log_alpha, log_bonferroni
from dtcore.tree.split import Split, Splits
from dtcore.tree.target import MEAN, ROWS, Classification, Target

# CHAID's merging of categories, for many columns and nodes at once.
#
# A *segment* is one column at one node. Its categories stand in *slots*, with the missing rows
# last. A merge empties the later of two slots into the earlier.


SAME_LOG_P = 1e-9


@dataclass(frozen=True, eq=False)
class Merges:
    """Each segment's merges in order, down to two groups. CHAID makes only the first ones."""

    pairs: Array
    """(segments, slots, 2). Those after the last merge are (0, 0)."""
    alike: Array
    """How many are made because the pair does not differ."""
    large_enough: Array
    """Those, and then the ones that are made because a group is too small."""
    made: Array
    """Those, and then the one by which floating missing rows join a group, if they do."""
    groups: Array
    """(segments, slots, statistics), when all of those have been made."""


class Merger:
    """Makes one merge in every segment at a time, and tests only the pairs that this changes."""

    def __init__(
        self, constraints: Constraints, stats: Array, free: Array, floating: Array
    ) -> None:
        """`stats` is (segments, slots, statistics), and the others are (segments, slots).

        A `free` slot may merge with any other. So may a `floating` one, which holds the missing
        rows of an ordered column, but it waits until the known values have merged.
        """
        self.constraints, self.target = constraints, constraints.schema.target
        self.stats, self.free, self.floating = stats.copy(), free | floating, floating
        self.filled = (stats[..., ROWS] > 0) & ~floating
        count, slots = free.shape
        # For each pair of slots, both ways round. It is −∞ if they may not merge.
        self.log_p = np.full((count, slots, slots), -np.inf)
        self.pairs = np.zeros((count, slots, 2), np.intp)
        self.made = np.zeros(count, np.intp)

    def run(self) -> Merges:
        significance = self.constraints.algorithm.significance
        assert significance is not None
        for slot in range(self.filled.shape[1] - 1):
            progress.checkpoint()
            segments = where(self.filled[:, slot])
            self._test(segments, np.full(len(segments), slot), start=slot)
        self._merge_likest(log_alpha(significance.merge))
        alike = self.made.copy()
        self._merge_small()
        large_enough = self.made.copy()
        self._place_missing()
        made, groups = self.made.copy(), self.stats.copy()
        self._merge_likest(-np.inf)
        return Merges(
            pairs=self.pairs, alike=alike, large_enough=large_enough, made=made, groups=groups
        )

    def _merge_likest(self, above: float) -> None:
        """The pair with the largest log p, while that is `above` this and over two are left."""
        count, slots = self.filled.shape
        live = np.arange(count)
        while len(live := live[self.filled[live].sum(axis=1) > 2]):
            progress.checkpoint()
            log_p = self.log_p.reshape(count, -1)[live]
            pair = np.column_stack(np.divmod(first_best(log_p, SAME_LOG_P), slots))
            is_alike = log_p.max(axis=1) > above
            live = live[is_alike]
            self._merge(live, pair[is_alike])

    def _merge_small(self) -> None:
        """The smallest group that is too small joins the one most like it, until none is."""
        while True:
            progress.checkpoint()
            small = self.filled & ~self._is_large_enough(self.stats)
            groups = (self.filled | self.floating).sum(axis=1)
            if not len(live := where(small.any(axis=1) & (groups > 2))):
                return
            smallest = first_best(np.where(small[live], -self.stats[live, :, ROWS], -np.inf), 1e-6)
            self._merge(live, self._with_likest(live, smallest))

    def _place_missing(self) -> None:
        """They join the group most like them, if that gives a smaller p or they are too few."""
        segments, slot = self.floating.nonzero()
        self.filled[segments, slot] = True
        self._test(segments, slot)
        pair = self._with_likest(segments, slot)
        apart = self.stats[segments]
        joined = merged(self.target, apart, pair)
        log_p_apart, log_p_joined = (compare(self.target, own).log_p for own in (apart, joined))
        joins = log_p_joined < log_p_apart - SAME_LOG_P
        joins |= ~self._is_large_enough(self.stats[segments, slot])
        joins &= self.filled[segments].sum(axis=1) > 2
        self._merge(segments[joins], pair[joins])

    def _is_large_enough(self, stats: Array) -> Array:
        return self.constraints.large_enough(stats[..., ROWS], self.target.weight(stats))

    def _with_likest(self, segments: Array, slot: Array) -> Array:
        """(segments, 2): each one's slot and the allowed one with the largest p, in order."""
        likest = first_best(self.log_p[segments, slot], SAME_LOG_P)
        return np.sort(np.column_stack((slot, likest)))

    def _merge(self, segments: Array, pair: Array) -> None:
        kept, gone = pair.T
        self.pairs[segments, self.made[segments]] = pair
        self.made[segments] += 1
        self.stats[segments] = merged(self.target, self.stats[segments], pair)
        self.filled[segments, gone] = False
        self.log_p[segments, gone] = self.log_p[segments, :, gone] = -np.inf
        self._test(segments, kept)

    def _test(self, segments: Array, slot: Array, start: int = 0) -> None:
        """One slot of each segment against those, from `start` on, that it may merge with."""
        filled, own = self.filled[segments], (np.arange(len(segments)), slot)
        place = filled.cumsum(axis=1)
        distance = np.abs(place - place[own][:, None])
        is_free = self.free[segments] | self.free[segments, slot, None]
        allowed = filled & ((distance == 1) | (is_free & (distance > 0)))
        allowed[:, :start] = False
        at, other = allowed.nonzero()
        segments, slot = segments[at], slot[at]
        both = np.stack((self.stats[segments, slot], self.stats[segments, other]), axis=1)
        log_p = np.maximum(compare(self.target, both).log_p, LEAST_LOG_P)
        self.log_p[segments, slot, other] = self.log_p[segments, other, slot] = log_p


def merged(target: Target, stats: Array, pair: Array) -> Array:
    """(segments, slots, statistics), with the later slot of each pair emptied into the earlier."""
    segments, after = np.arange(len(stats)), stats.copy()
    after[segments, pair[:, 0]] = target.merge(stats[segments[:, None], pair])
    after[segments, pair[:, 1]] = 0
    return after


# Merging takes the cube of the categories. Where a node has more, they are first put in pools.
MOST_CATEGORIES, POOLS = 200, 50
ELEMENTS_AT_ONCE = 1 << 20
SHARED_OUT = -1
"""The slot of missing rows that are not tested."""


@dataclass(frozen=True, eq=False)
class Merging:
    """How one column's categories merge at one node."""

    column: int
    order: Order
    values: Array
    """Each category's code, or each bin's largest value. The missing rows are NaN, and last."""
    stats: Array
    slot: Array
    """For each of those: one of its own, its pool's, or SHARED_OUT."""
    slots: Array
    """Each slot's statistics."""
    pairs: Array
    """The slots of each merge, down to two groups."""
    alike: int
    large_enough: int
    made: int
    """As in `Merges`."""

    @property
    def categories(self) -> int:
        return int(np.count_nonzero(self.slot != SHARED_OUT))

    @property
    def is_pooled(self) -> bool:
        return self.categories > len(self.slots)

    def branches(self, merges: int) -> Array:
        """Each slot's branch after so many merges."""
        return _branches(self.pairs[None], np.array([merges]), len(self.slots)).ravel()

    def split(self, constraints: Constraints, merges: int) -> Split:
        branch = np.append(self.branches(merges), SHARED_OUT)[self.slot]
        weight = constraints.schema.target.weight(self.stats)
        layout = np.array([self.column]), np.array([len(branch)])
        (split,) = _splits(constraints, *layout, self.values, weight, branch).made()
        return split

    def merges_to(self, constraints: Constraints, split: Split) -> int | None:
        """The number of merges that gives this very split, if any does."""
        if not 0 <= (merges := len(self.slots) - split.branches) <= len(self.pairs):
            return None
        own = self.split(constraints, merges)
        is_same = own.divides_like(split) and (not own.placed or own.missing == split.missing)
        return merges if is_same else None


class MergedSplits(ColumnSplits):
    """Every column at every node. Segments come column after column."""

    def __init__(self, constraints: Constraints, histograms: Sequence[Histogram]) -> None:
        self.constraints, self.target = constraints, constraints.schema.target
        self.columns = np.array([own.column for own in histograms])
        self.nodes = len(histograms[0].sizes)
        self.sizes = np.concatenate([own.sizes for own in histograms])
        self.values = np.concatenate([own.values for own in histograms])
        self.stats = np.concatenate([own.stats for own in histograms])
        self.starts = starts_of(self.sizes)
        last = self.starts + self.sizes - 1
        has_missing = np.isnan(self.values.take(last))
        shared_out, floating = (has_missing & (constraints.fractional == x) for x in (True, False))
        self.shared_out = self.stats[last] * shared_out[:, None]
        self.order = np.where(floating, Order.FLOATING, Order.NEIGHBOURS)
        self.order[constraints.is_unordered[self.columns].repeat(self.nodes)] = Order.FREE
        self._categories = self.sizes - shared_out

        self.slot, self.width = ranges(0, self.sizes), self._categories.copy()
        self.slot[last[shared_out]] = SHARED_OUT
        for segment in where(self.sizes - has_missing > MOST_CATEGORIES).tolist():
            known = slice(self.starts[segment], last[segment] + 1 - has_missing[segment])
            pool = _pools(self.target, self.stats[known], self.order[segment] == Order.FREE)
            self.slot[known], self.width[segment] = pool, pool.max() + 1 + floating[segment]
            if floating[segment]:
                self.slot[last[segment]] = pool.max() + 1

        self.first_slot, count = starts_of(self.width), len(self.sizes)
        self.pairs = np.zeros((self.width.sum(), 2), np.intp)
        self.branch = np.zeros(self.width.sum() + 1, np.intp)
        self.alike, self.large_enough, self.made = np.zeros((3, count), np.intp)
        self._drop, self._log_p = np.full(count, BARRED), np.zeros(count)
        # Segments of about the same width are merged together, padded to the widest.
        kind = np.ceil(np.log2(np.maximum(self.width, 1) / 3)).clip(0) + 1
        kind[self.width < 2] = 0
        for own in (where(kind == one) for one in np.unique(kind[kind > 0])):
            width = int(self.width[own].max())
            step = ELEMENTS_AT_ONCE // (width * max(width, self.stats.shape[1])) + 1
            for start in range(0, len(own), step):
                self._merge(own[start : start + step])
        self.drop, self.log_p = (x.reshape(-1, self.nodes) for x in (self._drop, self._log_p))

    def _slots(self, segments: Array) -> Array:
        """(segments, slots, statistics)."""
        width, categories = self.width[segments], self._categories[segments]
        stats = np.zeros((len(segments), width.max(), self.stats.shape[1]))
        bins = ranges(self.starts[segments], categories)
        stats[owners(categories), self.slot[bins]] = self.stats[bins]
        for at in where(width < categories).tolist():
            own = self._bins(segments[at])
            for slot in range(width[at]):
                stats[at, slot] = self.target.merge(self.stats[own][self.slot[own] == slot])
        return stats

    def _bins(self, segment: int) -> slice:
        return slice(self.starts[segment], self.starts[segment] + self.sizes[segment])

    def _merge(self, segments: Array) -> None:
        constraints, target, stats = self.constraints, self.target, self._slots(segments)
        width, order, slot = self.width[segments], self.order[segments], np.arange(stats.shape[1])
        floats = (order == Order.FLOATING)[:, None] & (slot == width[:, None] - 1)
        free = np.broadcast_to((order == Order.FREE)[:, None], floats.shape)
        merges = Merger(constraints, stats, free=free, floating=floats).run()
        own, used = ranges(self.first_slot[segments], width), slot < width[:, None]
        self.pairs[own] = merges.pairs[used]
        self.branch[own] = _branches(merges.pairs, merges.made, len(slot))[used]
        self.alike[segments], self.made[segments] = merges.alike, merges.made
        self.large_enough[segments] = merges.large_enough

        groups, criterion = merges.groups, constraints.algorithm.criterion
        rows = groups[..., ROWS]
        fits = (constraints.large_enough(rows, target.weight(groups)) | (rows == 0)).all(axis=1)
        whole = np.concatenate((groups, self.shared_out[segments, None]), axis=1)
        _, drop, unit = impurity_drop(target, criterion, whole)
        drop = drop * (unit / target.unit(target.merge(whole))) ** 2
        self._drop[segments] = np.where(fits, drop, BARRED)
        counts = order.tolist(), self._categories[segments].tolist(), (width - merges.made).tolist()
        multiplier = np.fromiter(map(log_bonferroni, *counts), float)
        self._log_p[segments] = compare(target, groups).log_p + multiplier

    def splits(self, column: Array, node: Array) -> Splits:
        segment = column * self.nodes + node
        sizes = self.sizes[segment]
        bins = ranges(self.starts[segment], sizes)
        slot, weight = self.slot[bins], self.target.weight(self.stats[bins])
        branch = self.branch[self.first_slot[segment].repeat(sizes) + slot]
        branch[slot == SHARED_OUT] = SHARED_OUT
        layout = self.columns[column], sizes
        return _splits(self.constraints, *layout, self.values[bins], weight, branch)

    def merging(self, column: int) -> Merging | None:
        """Of one of the table's columns, at the first node. It needs two categories."""
        segments = where(self.columns == column) * self.nodes
        if not len(segments) or (width := self.width[at := segments.item()]) < 2:
            return None
        own, pairs = self._bins(at), self.pairs[self.first_slot[at] :][: width - 2]
        return Merging(
            column=column,
            order=Order(self.order[at]),
            values=self.values[own],
            stats=self.stats[own],
            slot=self.slot[own],
            slots=self._slots(segments)[0],
            pairs=pairs,
            alike=self.alike.item(at),
            large_enough=self.large_enough.item(at),
            made=self.made.item(at),
        )


def _pools(target: Target, stats: Array, is_free: bool) -> Array:
    """Each category's pool: runs of about equal rows, in their own order or that of the target."""
    line = np.arange(len(stats))
    if is_free and isinstance(target, Classification):
        place = principal_component(target.counts(stats).T, np.array([len(stats)]))
        line = place.round(9).argsort(kind="stable")
    elif is_free:
        line = stats[:, MEAN].argsort(kind="stable")
    rows, pool = stats[line, ROWS], np.empty(len(stats), np.intp)
    starts = run_starts((starts_of(rows) + rows / 2) * POOLS // rows.sum())
    pool[line] = owners(np.diff(starts, append=len(line)))
    return pool


def _branches(pairs: Array, made: Array, slots: int) -> Array:
    """(segments, slots): each slot's branch, once the first merges of each segment are `made`."""
    segment, step = (np.arange(pairs.shape[1]) < made[:, None]).nonzero()
    kept, gone = pairs[segment, step].T + segment * slots
    links = np.arange(len(made) * slots)
    links[gone] = kept
    is_first = (links == np.arange(len(links))).reshape(-1, slots)
    return np.asarray((is_first.cumsum(axis=1) - 1).take(followed(links)).reshape(-1, slots))


def _splits(
    constraints: Constraints,
    column: Array,
    sizes: Array,
    values: Array,
    weight: Array,
    branch: Array,
) -> Splits:
    """Splits with some `sizes` of bins, from each bin's value, weight and branch."""
    starts, split, known = starts_of(sizes), owners(sizes), ~np.isnan(values)
    branches = np.maximum.reduceat(branch, starts) + 1
    known_branches = np.maximum.reduceat(branch * known, starts) + 1
    first, count = starts_of(branches), int(branches.sum())
    branch = branch + first.take(split)
    placed, missing, cut = np.zeros(len(sizes), bool), np.zeros(count), np.full(count, np.inf)
    if constraints.algorithm.missing is Missing.LEARN:
        placed[split[~known]], missing[branch[~known]] = True, 1
    branch, values, weight, split = branch[known], values[known], weight[known], split[known]
    free = constraints.is_unordered[column].take(split)
    tops = where(~free[:-1] & (split[:-1] == split[1:]) & (branch[:-1] != branch[1:]))
    cut[branch[tops]] = values[tops]
    cut = np.maximum(cut, np.finfo(float).min)  # it must be finite, even above a bin of −∞
    named = np.bincount(branch[free], minlength=count)
    codes = values[free].take(branch[free].argsort(kind="stable")).astype(np.intp)
    splits = Splits(column, branches, known_branches, placed, cut, missing, named, codes)
    weights = np.bincount(branch, weight, count)
    return constraints.settled(with_levels_named(constraints, splits), weights)


BINS = 10


def bin_tops(values: Array, rows: Array) -> Array:
    """The largest value of each bin, given a column's different values in order and their rows.

    A value's bin is ⌊average rank · 10 / (N + 1)⌋, so equal values stay together.
    """
    if not len(values):
        return values
    twice_rank = 2 * rows.cumsum() - rows + 1
    bins = np.floor(twice_rank * BINS / (2 * (rows.sum() + 1)))
    return np.asarray(values[np.append(run_starts(bins)[1:], len(values)) - 1])
