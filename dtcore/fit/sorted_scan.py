"""The best thresholds of columns that are kept in sorted order. It gives what the plain splitter
would.
"""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from dtcore.arrays import (
    ONE,
    Array,
    fixed,
    plogp,
    ranges,
    ratio,
    run_starts,
    running,
    smallest_type,
    starts_of,
    where,
)
from dtcore.fit.constraints import Constraints
from dtcore.fit.cuts import LEFT, RIGHT, UNPLACED, Cuts, thresholds_between, two_way_splits
from dtcore.fit.rows import Rows, RowWeights
from dtcore.fit.splitter import BARRED, ColumnSplits, ThresholdScores, allowed, first_best_cuts
from dtcore.lazy import lazy
from dtcore.tree.algorithms import Missing
from dtcore.tree.criteria import Criterion, Entropy, Gini, Variance
from dtcore.tree.route import Step
from dtcore.tree.split import Splits
from dtcore.tree.target import ROWS

# Sorting one column: its order, with the missing last, and ranks that equal values share.


MISSING_RANK = np.iinfo(np.int32).max
_LARGEST = np.finfo(float).max


def sort_numbers(values: Array) -> tuple[Array, Array | None]:
    """There are no ranks if all values differ."""
    missing = np.isnan(values)
    if missing.any():
        present = np.flatnonzero(~missing)
        order, rises = _sort_known(values.take(present))
        order = np.concatenate((present.take(order), np.flatnonzero(missing)))
    else:
        order, rises = _sort_known(values)
        if rises.all():
            return order.astype(np.int32), None
    rank = np.full(len(values), MISSING_RANK, np.int32)
    rank[0] = MISSING_RANK if missing.all() else 0
    np.cumsum(rises, out=rank[1 : len(rises) + 1])
    return order.astype(np.int32), rank


def _sort_known(values: Array) -> tuple[Array, Array]:
    """The order, and whether each value in it is below the next.

    `sort` is three times as fast as `argsort`. So each value's lowest bits give way to its
    position, and the few values that only those bits told apart are put right afterwards.
    """
    low_bits = (1 << len(values).bit_length()) - 1
    keys = np.clip(values, -_LARGEST, _LARGEST)  # infinity has no bits to spare
    bits = keys.view(np.int64)
    bits &= ~low_bits
    bits |= np.arange(len(values))
    keys.sort()
    order = bits & low_bits
    bits ^= order
    rises = keys[1:] != keys[:-1]
    close = np.zeros(len(values), bool)
    close[1:] = ~rises
    close[:-1] |= ~rises
    at = np.flatnonzero(close)
    exact = values.take(order.take(at))
    if (exact[1:] < exact[:-1]).any():
        again = np.argsort(exact)
        order[at], exact = order.take(at).take(again), exact.take(again)
    rises[at[:-1]] = exact[1:] != exact[:-1]
    return order, rises


# Columns of numbers whose entries are kept in order, from one sort.


@dataclass(frozen=True, eq=False)
class SortedColumns:
    """Some columns at a batch's nodes. Both arrays are (columns, entries)."""

    columns: Array
    order: Array
    """The entries, node after node, and by value within a node, with the missing last."""
    rank: Array | None
    """Beside each, a number that equal values share; none if all values differ."""
    has_missing: bool

    def __getitem__(self, some: slice) -> "SortedColumns":
        rank = None if self.rank is None else self.rank[some]
        return SortedColumns(self.columns[some], self.order[some], rank, self.has_missing)

    def empty(self, entries: int) -> "SortedColumns":
        """The same columns, with room for so many entries."""
        shape = len(self.columns), entries
        rank = None if self.rank is None else np.empty(shape, np.int32)
        return SortedColumns(self.columns, np.empty(shape, np.int32), rank, self.has_missing)


class Divider:
    """Fills the children's orders from the parents'. Dividing an order stably keeps it sorted.

    A few branches are quickest picked out one by one, and many by a radix sort.
    """

    def __init__(self, step: Step, old_size: int) -> None:
        size = len(step.source)
        bounds = [*step.entries.starts[run_starts(step.branch)].tolist(), size]

        def renumbering(start: int, stop: int) -> Array:
            new = np.full(old_size, size, np.int32)  # beyond every branch
            new[step.source[start:stop]] = np.arange(start, stop, dtype=np.int32)
            return new

        # Each pass is a renumbering of the entries, and the branches that it holds.
        self.passes: list[tuple[Array, list[int]]] = []
        if (len(bounds) - 1) * old_size <= 3 * (old_size + size):
            self.passes = [(renumbering(0, size), bounds)]
            if np.count_nonzero(self.passes[0][0] < size) < size:  # some entry is in two branches
                self.passes = [(renumbering(*own), [*own]) for own in pairwise(bounds)]
        else:
            self.copies = np.bincount(step.source, minlength=old_size)
            self.first_copy = starts_of(self.copies)
            self.by_source = np.argsort(step.source, kind="stable")
            branch = np.repeat(step.branch, step.entries.sizes)
            self.branch = branch.astype(smallest_type(int(step.branch[-1]) + 1))

    def __call__(self, old: SortedColumns, new: SortedColumns) -> None:
        (self._pick if self.passes else self._sort)(old, new)

    def _pick(self, old: SortedColumns, new: SortedColumns) -> None:
        for renumbering, bounds in self.passes:
            moved = renumbering.take(old.order)
            for start, stop in pairwise(bounds):
                own = moved < stop
                if start != bounds[0]:
                    own &= moved >= start
                kept = np.flatnonzero(own).reshape(len(moved), -1)
                # Wrapping never happens. It spares the copy that checking the bounds would make.
                moved.take(kept, out=new.order[:, start:stop], mode="wrap")
                if old.rank is not None and new.rank is not None:
                    old.rank.take(kept, out=new.rank[:, start:stop], mode="wrap")

    def _sort(self, old: SortedColumns, new: SortedColumns) -> None:
        order, shape = old.order.ravel(), new.order.shape
        copies = self.copies.take(order)
        moved = self.by_source.take(ranges(self.first_copy.take(order), copies)).reshape(shape)
        by_branch = np.argsort(self.branch.take(moved), axis=1, kind="stable")
        new.order[:] = np.take_along_axis(moved, by_branch, axis=1)
        if old.rank is not None and new.rank is not None:
            rank = np.repeat(old.rank.ravel(), copies).reshape(shape)
            new.rank[:] = np.take_along_axis(rank, by_branch, axis=1)


# The drop in impurity at every cut of an order, for all of a batch's nodes in one pass.
#
# Arrays are (columns, entries). Position i stands for the cut just after entry i of the order.
# Variance, gini and entropy are rearranged here so that their cost does not grow with the number
# of classes. Any other criterion is scored by its own formula.


SUMS_AT_ONCE = 1 << 16


@dataclass(frozen=True, eq=False)
class Sides:
    """The weight on each side of every cut, as shares of the node's. One row may serve all."""

    left: Array
    right: Array
    total: Array
    """(columns, nodes): the share that is known."""
    weight: Array
    """The entries' own fixed-point weights."""


class _Sum(NamedTuple):
    """factor × a running sum of changes, to which `restart` is added as each node begins."""

    changes: Array
    restart: Array | int
    factor: Array | float


class Scanner:
    """Scans the orders of one batch. What its columns have in common is worked out once."""

    def __init__(self, criterion: Criterion, terms: RowWeights) -> None:
        self.criterion, self.terms, self.each = criterion, terms, terms.each
        self.starts, self.sizes = terms.entries.starts, terms.entries.sizes
        self.ends = self.starts + self.sizes - 1
        two_classes = isinstance(criterion, Gini) and terms.classes == 2
        self.by_moments = isinstance(criterion, Variance) or two_classes
        self.by_classes = isinstance(criterion, (Gini, Entropy)) and not two_classes
        # What the columns share is made here, before threads ask for it together.
        if self.by_moments:
            _ = terms.moment, terms.uniform and self._plain_factor
        elif self.by_classes:
            _ = self._class_runs, terms.uniform and self._plain_class_terms

    def scan(self, order: Array, known: Array | None = None) -> tuple[Array, Sides]:
        """The drops, in units of `Target.unit`², and the sides. Only `known` entries count."""
        if self.terms.uniform and known is None:
            sides = self._plain_sides
        else:
            weight = self.terms.weight.take(order)
            sides = self._sides(weight if known is None else weight * known)
        if self.by_moments:
            drop = self._variance_drop(order, known, sides)
        elif self.by_classes:
            drop = self._class_drop(order, known, sides)
        else:
            drop = self._any_drop(order, sides)
        drop[:, self.ends] = BARRED
        return drop, sides

    def rows(self, order: Array, known: Array | None, sides: Sides) -> tuple[Array, Array]:
        """The number of rows on the smaller side of every cut, and each node's known rows."""
        if self.terms.weighs_rows:
            rows = self.terms.rows.take(order)
            sides = self._sides(rows if known is None else rows * known)
        fewer: Array = np.minimum(sides.left, sides.right)
        fewer *= self.each(self.terms.stats[:, ROWS])
        return fewer, sides.total * self.terms.stats[:, ROWS]

    def _sides(self, weight: Array) -> Sides:
        left, total = running(weight, self.starts)
        right = self.each(total)
        right -= left
        return Sides(left * (1 / ONE), right * (1 / ONE), total / ONE, weight)

    @lazy
    def _plain_sides(self) -> Sides:
        return self._sides(self.terms.weight[None])

    def _factor(self, sides: Sides) -> Array:
        factor: Array = sides.left * sides.right
        factor += 1e-200  # an empty side has no moment either, and this spares a test for 0/0
        return np.divide(self.each(sides.total / ONE**2), factor, out=factor)

    @lazy
    def _plain_factor(self) -> Array:
        return self._factor(self._plain_sides)

    def _variance_drop(self, order: Array, known: Array | None, sides: Sides) -> Array:
        """S²·W / (left·right), where S is the left side's moment about the mean of W."""
        moment = self.terms.moment.take(order)
        if known is None:
            drop: Array = np.cumsum(moment, axis=1, out=moment).astype(float)
        else:
            moment *= known
            sums, totals = running(moment, self.starts)
            drop = sums - sides.left * self.each(ratio(totals, sides.total))
            drop *= sides.right > 0
        drop *= drop
        drop *= self._plain_factor if self.terms.uniform and known is None else self._factor(sides)
        return drop

    def _any_drop(self, order: Array, sides: Sides) -> Array:
        """From each class's running weight, for a stretch of the order at a time."""
        impurity, classes = self.criterion.weighted_impurity, self.terms.classes
        drop, node, step = np.empty(order.shape), self.terms.entries.node, SUMS_AT_ONCE // classes
        weights = np.broadcast_to(sides.weight, order.shape)
        for own, label, weight in zip(drop, self.terms.y.take(order), weights, strict=True):
            totals = np.zeros((classes, len(self.sizes)), np.int64)
            np.add.at(totals.ravel(), label * np.intp(len(self.sizes)) + node, weight)
            upto, carried = totals.cumsum(axis=1), np.zeros((classes, 1), np.int64)
            own[:] = self.each(impurity(totals.astype(float)))
            for at in (slice(start, start + step) for start in range(0, len(node), step)):
                moved = ((label[at] == np.arange(classes)[:, None]) * weight[at]).cumsum(axis=1)
                right = upto.take(node[at], axis=1) - carried - moved
                left = totals.take(node[at], axis=1) - right
                own[at] -= impurity(left.astype(float)) + impurity(right.astype(float))
                carried += moved[:, -1:]
        return drop / ONE

    def _class_drop(self, order: Array, known: Array | None, sides: Sides) -> Array:
        """Gini or entropy, at a cost that does not grow with the number of classes.

        Both need Σ f(class weight) on each side. Moving one entry across the cut changes only its
        own class's term. So the changes are worked out class by class, put back in the column's
        order, and summed as they come.
        """
        by_class = np.argsort(self._labels.take(order), axis=1, kind="stable")
        by_class[1:] += np.arange(1, len(order))[:, None] * order.shape[1]
        if self.terms.uniform and known is None:
            drop, sums = self._plain_class_terms
        else:
            drop, sums = self._class_terms(sides.weight.take(by_class), sides)
        for changes, restart, factor in sums:
            placed = np.empty(order.shape, np.int64)
            placed.reshape(-1)[by_class] = changes
            placed[:, self.starts] += restart
            term = np.cumsum(placed, axis=1, out=placed) * factor
            term += drop
            drop = term
        return drop

    @lazy
    def _labels(self) -> Array:
        return self.terms.y.astype(smallest_type(self.terms.classes))

    @lazy
    def _class_runs(self) -> tuple[Array, Array, Array]:
        """With entries in order of class and then node: each run's start, size and node."""
        by_class = np.argsort(self._labels, kind="stable")
        node = self.terms.entries.node.take(by_class)
        starts = run_starts(node * self.terms.classes + self.terms.y.take(by_class))
        return starts, np.diff(starts, append=len(node)), node[starts]

    @lazy
    def _plain_class_terms(self) -> tuple[Array, list[_Sum]]:
        _, sizes, node = self._class_runs
        weight = np.repeat(self.terms.weight[self.starts][node], sizes)
        return self._class_terms(weight[None], self._plain_sides)

    def _class_terms(self, weight: Array, sides: Sides) -> tuple[Array, list[_Sum]]:
        """The drop as a part that needs no running sum, and the sums to add to it."""
        starts, sizes, node = self._class_runs
        moved, totals = running(weight, starts)
        stayed = np.repeat(totals, sizes, axis=1)
        stayed -= moved
        left, right, whole = moved * (1 / ONE), stayed * (1 / ONE), totals / ONE

        def changes(term: Array, at_first: Array) -> Array:
            after = fixed(term)
            change = np.diff(after, prepend=0)
            change[:, starts] = after[:, starts] - fixed(at_first)
            return change

        if isinstance(self.criterion, Entropy):
            # A class that is all on one side has the same term on either, so nodes sum to 0.
            classes = changes(plogp(left) + plogp(right), plogp(whole))
            rest = self.each(plogp(sides.total)) - plogp(sides.left) - plogp(sides.right)
            return rest, [_Sum(classes, 0, 1 / ONE)]

        # Gini's drop is Σ left²/left + Σ right²/right − Σ whole²/whole.
        squares = np.zeros(sides.total.shape, np.int64)
        np.add.at(squares.T, node, fixed(whole**2).T)
        previous = np.pad(squares[:, :-1], ((0, 0), (1, 0)))
        return self.each(-ratio(squares / ONE, sides.total)), [
            _Sum(changes(left**2, whole * 0), -previous, ratio(1 / ONE, sides.left)),
            _Sum(changes(right**2, whole**2), squares, ratio(1 / ONE, sides.right)),
        ]


# The best thresholds of columns that are kept in order. It gives what the plain splitter would.


class _Scores(NamedTuple):
    """Every cut of some orders, with the missing rows on the side where they do better."""

    drop: Array
    sides: Sides
    """With the missing rows on the right."""
    missing: Array | None
    """(columns, nodes): the number of missing entries, if their side is to be chosen."""
    missing_left: Array | None
    thresholds: Array | None
    """(columns, nodes): how many cuts are allowed, if the algorithm charges for that."""

    def side(self, flat: Array, has_missing: Array | bool) -> Array:
        """Where the missing rows go at some cuts, which are counted through all columns."""
        if self.missing_left is None:
            return np.full(flat.shape, UNPLACED)
        return np.where(self.missing_left.take(flat), LEFT, np.where(has_missing, RIGHT, UNPLACED))


class Kernel:
    """Scores the cuts of one batch's orders, and bars those that the algorithm does not allow."""

    def __init__(
        self, constraints: Constraints, rows: Rows, scanner: Scanner, tolerance: Array
    ) -> None:
        self.constraints, self.rows, self.scanner = constraints, rows, scanner
        self.tolerance, self.entries = tolerance, scanner.terms.entries

    def best_splits(self, block: SortedColumns) -> ColumnSplits:
        constraints, scanner, scores = self.constraints, self.scanner, self._scores(block)
        columns, size = block.order.shape
        best = np.maximum.reduceat(scores.drop, scanner.starts, axis=1)
        sizes, tolerance = (np.tile(own, columns) for own in (scanner.sizes, self.tolerance))
        flat = first_best_cuts(constraints, scores.drop.ravel(), sizes, best.ravel(), tolerance)
        flat = flat.reshape(columns, -1)
        # One row of sides may serve all columns, and wrapping then finds the place in it.
        left, right = (
            own.take(flat, mode="wrap") for own in (scores.sides.left, scores.sides.right)
        )
        side = scores.side(flat, scores.missing is not None and scores.missing > 0)
        if scores.missing is not None:
            last_known = np.arange(columns)[:, None] * size + scanner.ends - scores.missing
            moved = scores.sides.right.take(last_known, mode="wrap") * (side == LEFT)
            left, right = left + moved, right - moved
        # A node of one entry has no cut, and whatever is read for it is not used.
        neighbours = self.entries.rows.take(block.order.take((flat, flat + 1), mode="clip"))
        found = _OrderedSplits(self, block.columns, best, Cuts(side, left, right), neighbours)
        if scores.thresholds is not None:
            found.thresholds = scores.thresholds
        return found

    def every_threshold(self, block: SortedColumns) -> ThresholdScores:
        """Of one column at one node."""
        scores = self._scores(block)
        below = cuts = where(allowed(scores.drop))
        if block.rank is not None:
            below = where(block.rank[0, 1:] != block.rank[0, :-1]).searchsorted(cuts)
        side = scores.side(cuts, scores.missing is not None and bool(scores.missing.any()))
        return ThresholdScores(below, scores.drop.take(cuts), side)

    def _scores(self, block: SortedColumns) -> _Scores:
        algorithm, scanner = self.constraints.algorithm, self.scanner
        (drop, sides), missing, missing_left, thresholds = self._score(block), None, None, None
        if algorithm.charges_thresholds:
            thresholds = np.add.reduceat(allowed(drop), scanner.starts, axis=1)
        if block.has_missing and algorithm.missing is Missing.LEARN:
            is_missing = block.rank == MISSING_RANK
            missing = np.add.reduceat(is_missing, scanner.starts, axis=1, dtype=np.intp)
            other = self._score_missing_left(block, missing)
            missing_left = other > drop + scanner.each(self.tolerance)
            np.maximum(drop, other, out=drop)
        return _Scores(drop, sides, missing, missing_left, thresholds)

    def _score(self, block: SortedColumns) -> tuple[Array, Sides]:
        constraints, scanner, known = self.constraints, self.scanner, None
        if block.has_missing and block.rank is not None and constraints.fractional:
            known = block.rank != MISSING_RANK
        drop, sides = scanner.scan(block.order, known)

        def bar(drop: Array, cuts: Array) -> None:
            drop += cuts.view(np.int8) * int(BARRED)  # quicker than assigning through a mask

        if block.rank is not None:
            same = block.rank[:, 1:] == block.rank[:, :-1]
            bar(drop[:, :-1], same if known is None else same | ~known[:, 1:])

        def neighbours() -> tuple[Array, Array]:
            rows = self.entries.rows.take(block.order)
            x = np.array([*map(self.rows.searched, block.columns.tolist(), rows)])
            return x, np.roll(x, -1, axis=1)

        if constraints.limits_cuts:
            rows, known_rows = scanner.rows(block.order, known, sides)
            weight = np.minimum(sides.left, sides.right) * scanner.each(scanner.terms.node_weight)
            rows = np.broadcast_to(rows, drop.shape)
            bar(
                drop,
                ~constraints.allows_cuts(
                    rows=rows,
                    weight=weight,
                    known_rows=scanner.each(known_rows),
                    neighbours=neighbours,
                ),
            )
        return drop, sides

    def _score_missing_left(self, block: SortedColumns, missing: Array) -> Array:
        """An order has the missing on the right of every cut. Rotated, it has them on the left."""
        assert block.rank is not None
        columns, size = block.order.shape
        start = np.arange(columns)[:, None] * size + self.scanner.starts
        known = self.scanner.sizes - missing
        starts, sizes = np.dstack((start + known, start)), np.dstack((missing, known))
        rotation = ranges(starts.ravel(), sizes.ravel()).reshape(columns, size)
        order, rank = block.order.take(rotation), block.rank.take(rotation)
        drop = np.empty(order.shape)
        drop.ravel()[rotation] = self._score(replace(block, order=order, rank=rank))[0]
        drop[:, self.scanner.ends] = BARRED  # the missing alone were scored already
        return drop


class _OrderedSplits(ColumnSplits):
    """The kernel's best threshold for each column of a block, at each node."""

    def __init__(
        self, kernel: Kernel, columns: Array, drop: Array, cuts: Cuts, neighbours: Array
    ) -> None:
        """`neighbours` has the rows just below the cuts, and then those just above."""
        self.constraints, self.rows = kernel.constraints, kernel.rows
        self.columns, self.drop, self.cuts, self.neighbours = columns, drop, cuts, neighbours

    def split_info(self) -> Array:
        return self.cuts.split_info

    def splits(self, column: Array, node: Array) -> Splits:
        cuts = Cuts(*(own[column, node] for own in self.cuts))
        rows, column = self.neighbours[:, column, node], self.columns.take(column)
        below, above = self.rows.searched_at(np.tile(column, 2), rows.ravel()).reshape(2, -1)
        threshold = thresholds_between(self.constraints, column, below, above)
        return two_way_splits(self.constraints, column, cuts, threshold)
