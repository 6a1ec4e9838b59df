"""CHAID's splitter, which merges a column's categories into groups that differ.

Numbers are cut into deciles once, on all training rows, and those count as categories in order. For
one column at one node, the rules are these:

1. While more than two groups are left, the two that are most alike merge, if their test's p is
   above the level for merging. In a column that has an order, only neighbours may merge.
2. While a group is too small and more than two are left, the smallest joins the one most like it.
3. The missing rows of an ordered column *float*: they merge with nothing in rules 1 and 2. If two
   other groups are then left, they join the one most like them if that gives the split a smaller p,
   or if they are too few.
4. The split's p is multiplied by the number of ways to make that many groups (Bonferroni).

Merging then goes on down to two groups. CHAID does not make those merges, but a user may.

Every test costs a few dozen calls into numpy, however small it is. A plain loop over the columns
and nodes therefore takes up to six times as long to grow a tree. So each step here makes one merge
in every column at every node.

A *node column* is one column at one node. It has a *bin* for each category or decile there, and a
last one for any missing rows. Its groups stand in *slots*, one for each bin at first. A merge
empties the later of two slots into the earlier, so it is recorded as a pair of slots:

    slots      0       1    2    3
    at first   a       b    c    d
    (1, 3)     a       b d  c
    (0, 2)     a c     b d            The slots that are left become branches 0 and 1.

`_Slots` lays out the bins of all node columns, one node column after another. `_Merger` follows the
rules in many of them at once. `MergedSplits` keeps the pairs, and makes splits of them on request.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from dtcore import progress
from dtcore.arrays import (
    Array,
    chain_ends,
    first_best,
    owners,
    ranges,
    run_starts,
    slices,
    starts_of,
)
from dtcore.fit.constraints import Constraints
from dtcore.fit.cuts import LOWEST_THRESHOLD, groups_by_branch, is_same_split, with_levels_grouped
from dtcore.fit.grouping import principal_component
from dtcore.fit.histogram import Histogram
from dtcore.fit.splitter import BARRED, ColumnSplits
from dtcore.tree import (
    LEAST_LOG_P,
    MEAN,
    ROW_ROUNDING,
    ROWS,
    Classification,
    MergeOrder,
    Split,
    Splits,
    Target,
    compare_groups,
    impurity_drop,
    log_alpha,
    log_bonferroni,
)

SAME_LOG_P = 1e-9
"""Logarithms of p that are closer than this are tied."""
SHARED_OUT = -1
"""The slot, and the branch, of missing rows that are shared out and so are not tested."""

_BINS_OF_NUMBERS = 10
# Merging takes time as the cube of the categories. Where a node has more than `_MOST_CATEGORIES`,
# they are first put in at most `_POOLS` pools, and each pool gets one slot.
_MOST_CATEGORIES = 200
_POOLS = 50
# Node columns are merged in lots whose largest array has about this many elements.
_ELEMENTS_AT_ONCE = 1 << 20


def bin_tops(values: Array, rows: Array) -> Array:
    """The largest value of each decile, given a column's different values in order and their rows.

    A value's decile is ⌊average rank · 10 / (N + 1)⌋, so equal values stay together.
    """
    if not len(values):
        return values
    twice_rank = 2 * rows.cumsum() - rows + 1
    bins = np.floor(twice_rank * _BINS_OF_NUMBERS / (2 * (rows.sum() + 1)))
    stops = np.append(run_starts(bins)[1:], len(values))
    return np.asarray(values[stops - 1])


@dataclass(frozen=True, eq=False)
class Merging:
    """How one column's categories merge at one node, for showing and stepping through."""

    column: int
    order: MergeOrder
    values: Array
    """Each category's code, or each decile's largest value. The missing rows are NaN, and last."""
    stats: Array
    """The statistics of each of the `values`."""
    slot: Array
    """The slot of each of the `values`: one of its own, its pool's, or SHARED_OUT."""
    slot_stats: Array
    """Each slot's statistics before any merge."""
    pairs: Array
    """(merges, 2): the slots of each merge, down to two groups."""
    merges_while_alike: int
    """The number of merges that rule 1 makes, of pairs that do not differ."""
    merges_until_large_enough: int
    """The number of merges that rules 1 and 2 make together."""
    merges_in_all: int
    """The number of merges that CHAID makes. Rule 3 adds one if floating rows join a group."""

    @property
    def categories(self) -> int:
        """How many categories are tested. The missing rows are one, unless they are shared out."""
        return int(np.count_nonzero(self.slot != SHARED_OUT))

    @property
    def is_pooled(self) -> bool:
        return self.categories > len(self.slot_stats)

    def branches(self, merges: int) -> Array:
        """Each slot's branch after this many merges."""
        return _branches(self.pairs[None], np.array([merges]), len(self.slot_stats)).ravel()

    def split(self, constraints: Constraints, merges: int) -> Split:
        """The split after this many merges."""
        branch = np.where(self.slot == SHARED_OUT, SHARED_OUT, self.branches(merges)[self.slot])
        (split,) = _splits(
            constraints,
            column=np.array([self.column]),
            sizes=np.array([len(self.values)]),
            values=self.values,
            weight=constraints.schema.target.weight(self.stats),
            branch=branch,
        ).present()
        return split

    def merges_to(self, constraints: Constraints, split: Split) -> int | None:
        """The number of merges that gives this very split, if any does."""
        merges = len(self.slot_stats) - split.branches
        if not 0 <= merges <= len(self.pairs):
            return None
        return merges if is_same_split(self.split(constraints, merges), split) else None


class MergedSplits(ColumnSplits):
    """CHAID's split of every column at every node of a batch."""

    def __init__(
        self, constraints: Constraints, histograms: Sequence[Histogram], alpha_merge: float
    ) -> None:
        self.columns = np.array([histogram.column for histogram in histograms])
        self._nodes = len(histograms[0].sizes)
        self._constraints = constraints
        self._target = constraints.schema.target
        self._slots = slots = _Slots(constraints, histograms)

        # These have an element for each node column.
        count = len(slots.width)
        drop = np.full(count, BARRED)
        log_p = np.zeros(count)
        self._first_slot = starts_of(slots.width)
        self._merge_counts = np.zeros((count, 3), np.intp)  # the totals after rules 1, 2 and 3
        # These have an element for each slot, which is room enough for a node column's merges.
        self._pairs = np.zeros((slots.width.sum(), 2), np.intp)
        self._branch = np.zeros(slots.width.sum(), np.intp)

        for node_columns in slots.lots_by_width():
            merger = _Merger(constraints, slots, node_columns)
            merge_counts, groups = merger.run(alpha_merge)
            self._record(node_columns, merger.pairs, merge_counts)
            drop[node_columns] = self._drop(node_columns, groups)
            log_p[node_columns] = self._adjusted_log_p(node_columns, groups)
        self.drop = drop.reshape(-1, self._nodes)
        self.log_p = log_p.reshape(-1, self._nodes)

    def _record(self, node_columns: Array, pairs: Array, merge_counts: Array) -> None:
        """Keep the results of a `_Merger`, without its padding."""
        width = self._slots.width[node_columns]
        padded_width = pairs.shape[1]
        is_real = np.arange(padded_width) < width[:, None]
        places = ranges(self._first_slot[node_columns], width)
        self._merge_counts[node_columns] = merge_counts
        self._pairs[places] = pairs[is_real]
        self._branch[places] = _branches(pairs, merge_counts[:, -1], padded_width)[is_real]

    def _drop(self, node_columns: Array, groups: Array) -> Array:
        """The drop in impurity, as `--min-gain` needs. It is BARRED if a group is too small."""
        constraints, target = self._constraints, self._target
        rows = groups[..., ROWS]
        is_fine = constraints.large_enough(rows, target.weight(groups)) | (rows == 0)
        stats = np.concatenate((groups, self._slots.shared_out[node_columns, None]), axis=1)
        _, drop, known_unit = impurity_drop(target, constraints.algorithm.criterion, stats)
        # A regression's drop comes in the known rows' unit, and is wanted in the whole node's.
        node_unit = target.unit(target.merge(stats))
        drop = drop * (known_unit / node_unit) ** 2
        return np.where(is_fine.all(axis=1), drop, BARRED)

    def _adjusted_log_p(self, node_columns: Array, groups: Array) -> Array:
        orders = self._slots.order[node_columns].tolist()
        categories = self._slots.categories[node_columns].tolist()
        group_counts = self._slots.width[node_columns] - self._merge_counts[node_columns, -1]
        log_multipliers = list(map(log_bonferroni, orders, categories, group_counts.tolist()))
        return np.asarray(compare_groups(self._target, groups).log_p + log_multipliers)

    def splits(self, column: Array, node: Array) -> Splits:
        """The splits of some node columns. Each `column` is a position in `self.columns`."""
        slots = self._slots
        node_column = column * self._nodes + node
        sizes = slots.sizes[node_column]
        bins = ranges(slots.starts[node_column], sizes)
        slot = slots.slot[bins]
        first_slot = self._first_slot[node_column].repeat(sizes)  # for each bin
        branch = self._branch[first_slot + slot]
        return _splits(
            self._constraints,
            column=self.columns[column],
            sizes=sizes,
            values=slots.values[bins],
            weight=self._target.weight(slots.stats[bins]),
            branch=np.where(slot == SHARED_OUT, SHARED_OUT, branch),
        )

    def merging(self, column: int) -> Merging | None:
        """How one of the table's columns merges at the first node, or None with only one slot."""
        if column not in self.columns:
            return None
        slots = self._slots
        node_column = self.columns.tolist().index(column) * self._nodes
        width = slots.width[node_column]
        if width < 2:
            return None
        bins = slots.bins_of(node_column)
        first_slot = self._first_slot[node_column]
        while_alike, until_large_enough, in_all = self._merge_counts[node_column].tolist()
        return Merging(
            column=column,
            order=MergeOrder(slots.order[node_column]),
            values=slots.values[bins],
            stats=slots.stats[bins],
            slot=slots.slot[bins],
            slot_stats=slots.padded_stats(np.array([node_column]))[0],
            pairs=self._pairs[first_slot : first_slot + width - 2],
            merges_while_alike=while_alike,
            merges_until_large_enough=until_large_enough,
            merges_in_all=in_all,
        )


class _Slots:
    """The bins of all node columns, which come column after column, and each bin's slot."""

    # For each bin:
    values: Array
    stats: Array
    slot: Array
    # For each node column:
    sizes: Array
    """The number of bins."""
    categories: Array
    """The number of bins that are tested."""
    width: Array
    """The number of slots."""
    order: Array
    shared_out: Array
    """The statistics of the missing rows if those are shared out, and otherwise of no rows."""

    def __init__(self, constraints: Constraints, histograms: Sequence[Histogram]) -> None:
        self._target = constraints.schema.target
        self.values = np.concatenate([histogram.values for histogram in histograms])
        self.stats = np.concatenate([histogram.stats for histogram in histograms])
        self.sizes = np.concatenate([histogram.sizes for histogram in histograms])
        self.starts = starts_of(self.sizes)

        last_bin = self.starts + self.sizes - 1
        has_missing = np.isnan(self.values[last_bin])
        shares_out = has_missing & constraints.shares_out_missing
        tests_missing = has_missing & ~shares_out
        self.shared_out = self.stats[last_bin] * shares_out[:, None]
        self.categories = self.sizes - shares_out

        columns = [histogram.column for histogram in histograms]
        is_unordered = constraints.is_unordered[columns].repeat(len(histograms[0].sizes))
        self.order = np.where(tests_missing, MergeOrder.FLOATING, MergeOrder.NEIGHBOURS)
        self.order[is_unordered] = MergeOrder.FREE

        self.slot = ranges(0, self.sizes)
        known_sizes = self.sizes - has_missing
        for node_column in np.flatnonzero(known_sizes > _MOST_CATEGORIES).tolist():
            known = self.starts[node_column] + np.arange(known_sizes[node_column])
            pool = _pools(self._target, self.stats[known], is_unordered[node_column])
            self.slot[known] = pool
            if tests_missing[node_column]:
                self.slot[last_bin[node_column]] = pool.max() + 1
        self.slot[last_bin[shares_out]] = SHARED_OUT
        self.width = np.maximum.reduceat(self.slot, self.starts) + 1

    def bins_of(self, node_column: int) -> slice:
        start = self.starts[node_column]
        return slice(start, start + self.sizes[node_column])

    def lots_by_width(self) -> Iterator[Array]:
        """The node columns with at least two slots, in lots that need little padding.

        The lots have up to 3 slots, up to 6, up to 12 and so on.
        """
        splittable = np.flatnonzero(self.width >= 2)
        doublings = np.ceil(np.log2(self.width[splittable] / 3)).clip(0)
        for lot in np.unique(doublings):
            node_columns = splittable[doublings == lot]
            width = int(self.width[node_columns].max())
            elements_each = width * max(width, self.stats.shape[1])
            for run in slices(len(node_columns), _ELEMENTS_AT_ONCE // elements_each + 1):
                yield node_columns[run]

    def padded_stats(self, node_columns: Array) -> Array:
        """(node columns, slots, statistics), with empty slots added to match the widest."""
        width = self.width[node_columns]
        categories = self.categories[node_columns]
        stats = np.zeros((len(node_columns), width.max(), self.stats.shape[1]))
        bins = ranges(self.starts[node_columns], categories)
        stats[owners(categories), self.slot[bins]] = self.stats[bins]
        for pooled in np.flatnonzero(width < categories).tolist():
            its_bins = self.bins_of(node_columns[pooled])
            for slot in range(width[pooled]):
                members = self.stats[its_bins][self.slot[its_bins] == slot]
                stats[pooled, slot] = self._target.merge(members)
        return stats


def _pools(target: Target, stats: Array, is_unordered: bool) -> Array:
    """Each category's pool. The pools are runs of categories with about equal rows.

    Unordered categories are first sorted by the target's mean, or by the first principal component
    of their class shares.
    """
    if not is_unordered:
        line = np.arange(len(stats))
    elif isinstance(target, Classification):
        place = principal_component(target.counts(stats).T, np.array([len(stats)]))
        line = place.round(9).argsort(kind="stable")
    else:
        line = stats[:, MEAN].argsort(kind="stable")
    rows = stats[line, ROWS]
    middle_row = starts_of(rows) + rows / 2
    # A large category spans several pools, so the pools that are in use are numbered afresh.
    _, pool_in_line = np.unique(middle_row * _POOLS // rows.sum(), return_inverse=True)
    pool = np.empty(len(stats), np.intp)
    pool[line] = pool_in_line
    return pool


class _Merger:
    """Follows the rules of merging in some node columns, making one merge in each at a time.

    Its arrays have those node columns along their first axis. `active` holds the positions of the
    node columns that take part in a step. The p of every pair of slots is kept, and after a merge
    only the pairs that changed are tested again.
    """

    def __init__(self, constraints: Constraints, slots: _Slots, node_columns: Array) -> None:
        self.constraints = constraints
        self.target = constraints.schema.target
        self.stats = slots.padded_stats(node_columns)
        count, width, _ = self.stats.shape

        # Marks for the slots. A free slot may merge with any other, and not just its neighbours.
        # A slot is in play if it holds a group, and is not floating rows that still wait.
        order = slots.order[node_columns, None]
        is_last = np.arange(width) == slots.width[node_columns, None] - 1
        self.floating = (order == MergeOrder.FLOATING) & is_last
        self.free = (order == MergeOrder.FREE) | self.floating
        self.in_play = (self.stats[..., ROWS] > 0) & ~self.floating

        # For each pair of slots, both ways round. It is −∞ if they may not merge.
        self.log_p = np.full((count, width, width), -np.inf)
        # The merges so far: how many there are, and the slots of each.
        self.merges = np.zeros(count, np.intp)
        self.pairs = np.zeros((count, width, 2), np.intp)

    def run(self, alpha_merge: float) -> tuple[Array, Array]:
        """Merge down to two groups, and leave the merges in `pairs`.

        This gives the number of merges after each of the three rules, as (node columns, 3), and
        the groups at which CHAID stops, as (node columns, slots, statistics).
        """
        for slot in range(self.in_play.shape[1] - 1):
            progress.checkpoint()
            active = np.flatnonzero(self.in_play[:, slot])
            self._test(active, np.full(len(active), slot), others_from=slot)

        self._merge_alike(above=log_alpha(alpha_merge))
        while_alike = self.merges.copy()
        self._merge_small()
        until_large_enough = self.merges.copy()
        self._place_floating()
        merge_counts = np.column_stack((while_alike, until_large_enough, self.merges))
        groups = self.stats.copy()

        self._merge_alike(above=-np.inf)
        return merge_counts, groups

    def _merge_alike(self, above: float) -> None:
        """While over two groups remain, merge the most alike pair if its log p exceeds `above`."""
        count, width = self.in_play.shape
        active = np.arange(count)
        while True:
            progress.checkpoint()
            active = active[self.in_play[active].sum(axis=1) > 2]
            if not len(active):
                return
            log_p = self.log_p.reshape(count, -1)[active]
            pair = np.column_stack(np.divmod(first_best(log_p, SAME_LOG_P), width))
            is_alike = log_p.max(axis=1) > above
            active = active[is_alike]
            self._merge(active, pair[is_alike])

    def _merge_small(self) -> None:
        """Join the smallest group that is too small to the one most like it, until none is."""
        while True:
            progress.checkpoint()
            is_small = self.in_play & ~self._is_large_enough(self.stats)
            # Floating rows count as a group here, so the known rows may all end in one.
            groups = (self.in_play | self.floating).sum(axis=1)
            active = np.flatnonzero(is_small.any(axis=1) & (groups > 2))
            if not len(active):
                return
            rows = np.where(is_small[active], self.stats[active, :, ROWS], np.inf)
            smallest = first_best(-rows, ROW_ROUNDING)
            self._merge(active, self._pair_with_most_alike(active, smallest))

    def _place_floating(self) -> None:
        """Join missing rows to the group most like them, if that lowers p or they are too few."""
        active, slot = self.floating.nonzero()
        self.in_play[active, slot] = True
        self._test(active, slot)
        pair = self._pair_with_most_alike(active, slot)

        apart = self.stats[active]
        log_p_apart = compare_groups(self.target, apart).log_p
        log_p_joined = compare_groups(self.target, with_pair_merged(self.target, apart, pair)).log_p
        lowers_p = log_p_joined < log_p_apart - SAME_LOG_P
        too_few = ~self._is_large_enough(self.stats[active, slot])
        joins = (lowers_p | too_few) & (self.in_play[active].sum(axis=1) > 2)
        self._merge(active[joins], pair[joins])

    def _is_large_enough(self, stats: Array) -> Array:
        return self.constraints.large_enough(stats[..., ROWS], self.target.weight(stats))

    def _pair_with_most_alike(self, active: Array, slot: Array) -> Array:
        """(active, 2): each slot and the most alike slot that it may join, in ascending order."""
        most_alike = first_best(self.log_p[active, slot], SAME_LOG_P)
        return np.sort(np.column_stack((slot, most_alike)))

    def _merge(self, active: Array, pair: Array) -> None:
        kept, emptied = pair.T
        self.pairs[active, self.merges[active]] = pair
        self.merges[active] += 1
        self.stats[active] = with_pair_merged(self.target, self.stats[active], pair)
        self.in_play[active, emptied] = False
        self.log_p[active, emptied, :] = -np.inf
        self.log_p[active, :, emptied] = -np.inf
        self._test(active, kept)

    def _test(self, active: Array, slot: Array, others_from: int = 0) -> None:
        """Test one slot of each active node column against the others that it may merge with."""
        in_play = self.in_play[active]
        # Neighbours are 1 apart when only the slots in play are counted.
        place = in_play.cumsum(axis=1)
        distance = np.abs(place - place[np.arange(len(active)), slot, None])
        is_free = self.free[active] | self.free[active, slot, None]
        may_merge = in_play & ((distance == 1) | (is_free & (distance > 0)))
        may_merge[:, :others_from] = False

        tested, other = may_merge.nonzero()
        active, slot = active[tested], slot[tested]
        both = np.stack((self.stats[active, slot], self.stats[active, other]), axis=1)
        log_p = np.maximum(compare_groups(self.target, both).log_p, LEAST_LOG_P)
        self.log_p[active, slot, other] = log_p
        self.log_p[active, other, slot] = log_p


def with_pair_merged(target: Target, stats: Array, pair: Array) -> Array:
    """(node columns, slots, statistics), with each pair's later slot emptied into its earlier."""
    node_column = np.arange(len(stats))
    after = stats.copy()
    after[node_column, pair[:, 0]] = target.merge(stats[node_column[:, None], pair])
    after[node_column, pair[:, 1]] = 0
    return after


def _branches(pairs: Array, merges: Array, width: int) -> Array:
    """(node columns, slots): each slot's branch, once the first `merges` of its `pairs` are made.

    An emptied slot links to the slot that took its rows. The slots at which the chains of links end
    are the branches, and are numbered in order.
    """
    is_made = np.arange(pairs.shape[1]) < merges[:, None]
    node_column, step = is_made.nonzero()
    kept, emptied = pairs[node_column, step].T + node_column * width
    every_slot = np.arange(len(merges) * width)
    links = every_slot.copy()
    links[emptied] = kept
    is_branch = (links == every_slot).reshape(-1, width)
    branch = is_branch.cumsum(axis=1) - 1
    return np.asarray(branch.take(chain_ends(links)).reshape(-1, width))


def _splits(
    constraints: Constraints,
    *,
    column: Array,
    sizes: Array,
    values: Array,
    weight: Array,
    branch: Array,
) -> Splits:
    """Make splits from their bins' values, weights and branches. `sizes` counts each one's bins.

    The docstring of cuts.py explains the arrays of `Splits`.
    """
    starts = starts_of(sizes)
    split = owners(sizes)
    is_known = ~np.isnan(values)
    branches = np.maximum.reduceat(branch, starts) + 1
    known_branches = np.maximum.reduceat(np.where(is_known, branch, 0), starts) + 1
    # From here on, the branches are numbered through all of the splits.
    count = int(branches.sum())
    branch = branch + starts_of(branches)[split]

    # Unless missing rows are shared out or filled, they keep the branch that merging gave them.
    placed = np.zeros(len(sizes), bool)
    missing = np.zeros(count)
    if constraints.places_missing:
        placed[split[~is_known]] = True
        missing[branch[~is_known]] = 1
    split, branch = split[is_known], branch[is_known]
    values, weight = values[is_known], weight[is_known]

    # In a column with an order, every branch but the last has its largest value as its threshold.
    is_unordered = constraints.is_unordered[column][split]
    ends_branch = (split[:-1] == split[1:]) & (branch[:-1] != branch[1:])
    tops = np.flatnonzero(ends_branch & ~is_unordered[:-1])
    cut = np.full(count, np.inf)
    cut[branch[tops]] = np.maximum(values[tops], LOWEST_THRESHOLD)

    group_sizes, codes = groups_by_branch(values[is_unordered], branch[is_unordered], count)
    splits = Splits(
        column=column,
        branches=branches,
        known_branches=known_branches,
        placed=placed,
        cut=cut,
        missing=missing,
        group_sizes=group_sizes,
        codes=codes,
    )
    splits = with_levels_grouped(constraints, splits)
    return constraints.with_missing_routed(splits, np.bincount(branch, weight, count))
