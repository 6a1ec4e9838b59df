"""Nodes that are searched together, with each column's order kept from one sort."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from dtcore.errors import Progress, silent
from dtcore.memory.dataset import MemoryDataset
from dtcore.memory.sorting import MISSING, sort_codes, sort_numbers
from dtcore.tree.route import Entries, Step
from dtcore.util.arrays import Array, in_threads, ranges, run_starts, smallest_type, starts_of

# Columns are worked on in blocks of about this many elements: few enough to stay in the cache,
# and enough that a small table needs only a few calls into numpy.
BLOCK_ELEMENTS = 1 << 18
# A node with less than this share of the rows is quicker sorted afresh than picked out.
SMALL_NODE = 0.1


@dataclass(frozen=True, eq=False)
class Block:
    """Columns of one sort. Both arrays are (columns, entries)."""

    columns: Array
    order: Array
    """The entries, node after node, and by value within a node, with the gaps last."""
    rank: Array | None
    """Beside each, a code that equal values share; none if all values differ. A category's rank
    is its code, and a gap's is MISSING."""
    categories: bool
    gaps: bool

    def __getitem__(self, some: slice) -> "Block":
        rank = None if self.rank is None else self.rank[some]
        return Block(self.columns[some], self.order[some], rank, self.categories, self.gaps)

    def slices(self) -> Iterator[slice]:
        width = max(1, BLOCK_ELEMENTS // max(self.order.shape[1], 1))
        return (slice(start, start + width) for start in range(0, len(self.columns), width))


@dataclass(frozen=True, eq=False)
class Batch:
    """No node of a batch is empty."""

    entries: Entries
    stacks: tuple[Block, ...]

    @property
    def elements(self) -> int:
        return sum(stack.order.size for stack in self.stacks)

    def blocks(self) -> list[Block]:
        return [stack[some] for stack in self.stacks for some in stack.slices()]

    def column(self, column: int) -> "Batch":
        """The same nodes with one column."""
        stack = next(stack for stack in self.stacks if column in stack.columns)
        row = stack.columns.tolist().index(column)
        return Batch(self.entries, (stack[row : row + 1],))

    def after(self, step: Step, progress: Progress = silent) -> "Batch":
        """The batch of a step's children. Dividing an order stably leaves it sorted."""
        size = len(step.source)
        divide = _Divider(step, len(self.entries.rows))
        stacks = tuple(
            Block(
                old.columns,
                np.empty((len(old.columns), size), np.int32),
                None if old.rank is None else np.empty((len(old.columns), size), np.int32),
                old.categories,
                old.gaps,
            )
            for old in self.stacks
        )

        def work(pair: tuple[Block, Block]) -> None:
            progress("", 0.0)
            divide(*pair)

        both = zip(self.stacks, stacks, strict=True)
        pairs = [(old[some], new[some]) for old, new in both for some in old.slices()]
        in_threads(work, pairs, self.elements)
        return Batch(step.entries, stacks)

    def part(self, source: Array, share: Array | None) -> "Batch":
        """One node that holds some of a single node's entries."""
        entries = Entries.at_one_node(self.entries.rows[source], share)
        return self.after(Step(np.zeros(1, int), np.zeros(1, int), entries, source))

    def node(self, node: int) -> "Batch":
        """One of the nodes, alone."""
        start = int(self.entries.starts[node])
        own = slice(start, start + int(self.entries.sizes[node]))
        stacks = tuple(
            Block(
                stack.columns,
                stack.order[:, own] - start,
                None if stack.rank is None else stack.rank[:, own].copy(),
                stack.categories,
                stack.gaps,
            )
            for stack in self.stacks
        )
        return Batch(self.entries.only(np.array([node])), stacks)


class _Divider:
    """Fills the children's orders from the parents'.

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

    def __call__(self, old: Block, new: Block) -> None:
        (self._pick if self.passes else self._sort)(old, new)

    def _pick(self, old: Block, new: Block) -> None:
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

    def _sort(self, old: Block, new: Block) -> None:
        order, shape = old.order.ravel(), new.order.shape
        copies = self.copies.take(order)
        moved = self.by_source.take(ranges(self.first_copy.take(order), copies)).reshape(shape)
        by_branch = np.argsort(self.branch.take(moved), axis=1, kind="stable")
        new.order[:] = np.take_along_axis(moved, by_branch, axis=1)
        if old.rank is not None and new.rank is not None:
            rank = np.repeat(old.rank.ravel(), copies).reshape(shape)
            new.rank[:] = np.take_along_axis(rank, by_branch, axis=1)


def sort(dataset: MemoryDataset, entries: Entries, progress: Progress = silent) -> Batch:
    """Sort every feature over one node's entries."""
    features, size = dataset.features, len(entries.rows)

    def work(position: int) -> tuple[tuple[bool, bool, bool], Array, Array | None]:
        progress("Sorting", position / len(features))
        values = dataset.searched(features[position], entries.rows)
        categories = values.dtype.kind != "f"
        order, rank = sort_codes(values) if categories else sort_numbers(values)
        gaps = rank is not None and bool(rank[-1] == MISSING)
        return (categories, gaps, rank is None), order, rank

    done = dict(enumerate(in_threads(work, range(len(features)), size * len(features))))
    stacks = []
    for sort_of in sorted({column[0] for column in done.values()}):
        categories, gaps, distinct = sort_of
        members = [position for position, column in done.items() if column[0] == sort_of]
        orders = np.empty((len(members), size), np.int32)
        ranks = None if distinct else np.empty((len(members), size), np.int32)
        for row, position in enumerate(members):
            _, orders[row], rank = done.pop(position)
            if ranks is not None and rank is not None:
                ranks[row] = rank
        stacks.append(Block(np.array(features)[members], orders, ranks, categories, gaps))
    return Batch(entries, tuple(stacks))


def batch_of(dataset: MemoryDataset, entries: Entries, progress: Progress = silent) -> Batch:
    """The batch of some training rows, which come in ascending order."""
    train = dataset.train
    if len(entries.rows) < SMALL_NODE * len(train):
        return sort(dataset, entries, progress)
    with dataset.sorting:
        if "sorted" not in dataset.kept:
            dataset.kept["sorted"] = sort(dataset, Entries.at_one_node(train), progress)
        whole: Batch = dataset.kept["sorted"]
    if len(entries.rows) == len(train):
        return Batch(entries, whole.stacks)
    return whole.part(np.searchsorted(train, entries.rows), entries.share)
