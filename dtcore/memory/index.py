"""Every feature's values at a batch's nodes, in the form that is quickest to search."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from dtcore import progress
from dtcore.memory.binned import Binned, Coded
from dtcore.memory.orders import Divider, SortedColumns
from dtcore.memory.rows import Rows
from dtcore.memory.sorting import MISSING_RANK, sort_numbers
from dtcore.tree.route import NodeRows, Step
from dtcore.tree.target import Classification
from dtcore.util.arrays import Array
from dtcore.util.threads import in_threads

# Columns are worked on in blocks of about this many elements: few enough to stay in the cache,
# and enough that a small table needs only a few calls into numpy.
BLOCK_ELEMENTS, BINNED_ELEMENTS = 1 << 18, 1 << 19
# A column of numbers is binned if its different values × the classes are no more than FEW_SUMS.
# In a table whose elements × classes are few, so are the others, up to MOST_SUMS between them:
# a second kind of block would cost more calls than it saves. But bins save nothing on a table
# whose values mostly differ.
FEW_SUMS, SMALL_TABLE, MOST_SUMS, MOSTLY_DIFFERENT = 1 << 10, 1 << 22, 1 << 16, 0.7
# Nodes with less than this share of the rows are quicker indexed afresh than picked out.
SMALL_NODE = 0.1
KEPT_UP_TO = 1 << 20


def blocks_of(columns: int, entries: int, binned: bool = False) -> list[slice]:
    """Runs of columns, of equal length."""
    elements = BINNED_ELEMENTS if binned else BLOCK_ELEMENTS
    count = min(max(round(columns * entries / elements), 1), columns)
    return [slice(at * columns // count, (at + 1) * columns // count) for at in range(count)]


@dataclass(frozen=True, eq=False)
class Index:
    """The features, each either binned or in order."""

    binned: list[Binned]
    orders: list[SortedColumns]

    @property
    def elements(self) -> int:
        return sum(one.bin.size for one in self.binned) + sum(o.order.size for o in self.orders)

    @property
    def blocks(self) -> list[SortedColumns]:
        return [own[some] for own in self.orders for some in blocks_of(*own.order.shape)]

    def after(self, step: Step) -> "Index":
        """The index of a step's children."""
        after = Index(self.binned.copy(), [own.empty(len(step.source)) for own in self.orders])

        def rebin(at: int) -> None:
            after.binned[at] = self.binned[at].after(step)

        jobs: list[Callable[[], None]] = [partial(rebin, at) for at in range(len(self.binned))]
        if self.orders:
            divide = Divider(step, self.orders[0].order.shape[1])
            for old, new in zip(self.orders, after.orders, strict=True):
                jobs += [partial(divide, old[at], new[at]) for at in blocks_of(*old.order.shape)]

        def work(job: Callable[[], None]) -> None:
            progress.checkpoint()
            job()

        in_threads(work, jobs, self.elements)
        return after

    def orders_of(self, column: int) -> SortedColumns | None:
        """One column, if it is kept in order."""
        for own in self.orders:
            if column in own.columns:
                row = own.columns.tolist().index(column)
                return own[row : row + 1]
        return None

    def order(self, column: int) -> Array:
        """The entries, node after node, by their value in one column."""
        if own := self.orders_of(column):
            return np.asarray(own.order[0])
        return next(own for own in self.binned if column in own.columns).order(column)


class Indexer:
    """Indexes the training rows once, when first needed, for all the nodes that are searched."""

    def __init__(self, rows: Rows, train: Array, keeps: bool) -> None:
        """Unless it `keeps` the index, it lets go of a large one as soon as growing does."""
        self.rows, self.train = rows, train
        self.keeps = keeps or len(train) * len(rows.schema.features) <= KEPT_UP_TO
        target = rows.schema.target
        self.classes = len(target.labels) if isinstance(target, Classification) else 2
        self.depends_on = rows.schema.features, rows.schema.fills, self.classes
        self.whole: Index | None = None
        self._lock = threading.Lock()

    def index(self, entries: NodeRows) -> Index:
        """Each node's rows come in ascending order."""
        one_node = len(entries.sizes) == 1
        if len(entries.rows) < SMALL_NODE * len(self.train) or not self.keeps:
            rows = entries.rows if one_node else np.unique(entries.rows)
            index = self._fresh(rows)
        else:
            with self._lock:
                rows, index = self.train, self.whole or self._fresh(self.train)
                self.whole = index
        if one_node and len(rows) == len(entries.rows):
            return index
        place, nodes = np.empty(len(self.rows.y), np.intp), np.arange(len(entries.sizes))
        place[rows] = np.arange(len(rows))
        return index.after(Step(0 * nodes, nodes, entries, place.take(entries.rows)))

    def _fresh(self, rows: Array) -> Index:
        """Of one node."""
        features, coded = self.rows.schema.features, self._coded(rows)
        others = [column for column in features if column not in coded]

        def sort(position: int) -> SortedColumns:
            progress.report("Sorting", position / len(others))
            order, rank = sort_numbers(self.rows.searched(others[position], rows))
            missing = rank is not None and bool(rank[-1] == MISSING_RANK)
            ranks = None if rank is None else rank[None]
            return SortedColumns(np.array([others[position]]), order[None], ranks, missing)

        kinds: dict[tuple[bool, bool], list[SortedColumns]] = {}
        for own in in_threads(sort, range(len(others)), len(rows) * len(others)):
            kinds.setdefault((own.has_missing, own.rank is None), []).append(own)
        groups = [[*coded][some] for some in blocks_of(len(coded), len(rows), binned=True)]
        binned = [Binned.of(group, [coded.pop(column) for column in group]) for group in groups]
        return Index(binned, [_stacked(alike) for alike in kinds.values()])

    def _coded(self, rows: Array) -> dict[int, Coded]:
        """The features that are to be binned."""
        schema, few = self.rows.schema, FEW_SUMS // self.classes
        elements = len(rows) * len(schema.features)
        is_small = elements * self.classes <= SMALL_TABLE
        room = min(MOST_SUMS / self.classes, MOSTLY_DIFFERENT * elements)
        many: dict[int, int] = {}  # the columns with more than a few values, and how many

        def code(column: int) -> Coded | None:
            progress.checkpoint()
            values = self.rows.searched(column, rows)
            if schema.fields[column].kind == "category":
                own: Coded | None = Coded(np.arange(int(values.max()) + 1.0), values)
            else:
                has_room = is_small and sum([*many.values()]) <= room
                own = _coded_numbers(values, len(rows) if has_room else few)
            if own and len(own.values) > few:
                many[column] = len(own.values)
            return own

        every = in_threads(code, schema.features, elements)
        coded = {column: own for column, own in zip(schema.features, every, strict=True) if own}
        if sum(many.values()) > room:
            for column in many:
                if schema.fields[column].kind != "category":
                    del coded[column]
        return coded


def _coded_numbers(values: Array, most: int) -> Coded | None:
    """None if there are more different values than `most`. A sample may show that."""
    if len(values) > 8 * most and len(pd.unique(values[:: len(values) // (4 * most + 1)])) > most:
        return None
    codes, different = pd.factorize(values)
    if len(different) > most:
        return None
    order, place = different.argsort(), np.full(len(different) + 1, -1, np.int32)
    place[order] = np.arange(len(order))
    return Coded(different.take(order), place.take(codes))


def _stacked(single: list[SortedColumns]) -> SortedColumns:
    """Single columns as one. They are taken from the list, so that memory is not needed twice."""
    columns = np.concatenate([own.columns for own in single[::-1]])
    stacked = SortedColumns(columns, single[0].order, single[0].rank, single[0].has_missing)
    stacked = stacked.empty(stacked.order.shape[1])
    for row in range(len(columns)):
        own = single.pop()
        stacked.order[row] = own.order[0]
        if stacked.rank is not None and own.rank is not None:
            stacked.rank[row] = own.rank[0]
    return stacked
