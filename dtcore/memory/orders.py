"""Columns of numbers whose entries are kept in order, from one sort."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from dtcore.tree.route import Step
from dtcore.util.arrays import Array, ranges, run_starts, smallest_type, starts_of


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
