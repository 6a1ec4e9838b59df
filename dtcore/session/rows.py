"""A model's rows and columns as ready data, so that no screen reads the raw table."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, count
from typing import NamedTuple

import numpy as np

from dtcore import progress, text
from dtcore.arrays import Array, owners
from dtcore.errors import DtreeError
from dtcore.explain.why import Why
from dtcore.fit.dataset import Dataset
from dtcore.fit.memory import MemoryDataset
from dtcore.options import Options
from dtcore.read.numbers import ALWAYS_MISSING
from dtcore.state import ModelState
from dtcore.table.cell_formats import typed_cell
from dtcore.table.identifiers import NEARLY_ALL, NUMBERS_THE_ROWS, counts_rows, identifier
from dtcore.table.roles import ROLES, target_index
from dtcore.table.sampling import sample
from dtcore.table.table import Column, Table
from dtcore.text import DAY
from dtcore.tree.field import is_missing
from dtcore.tree.predict import predictions
from dtcore.tree.target import Classification
from dtcore.tree.tree import Path

# A model's rows and columns as ready data, so that no screen reads the raw arrays.


ROWS_COMPARED = 2000
_PLAIN_NUMBER = re.compile(r"(-?)(\d+)(?:\.(\d+))?")


@dataclass(frozen=True, eq=False)
class NodeRows:
    """The rows that reach a node."""

    rows: Array
    """Their positions in the table."""
    share: Array
    """How much of each arrives, which is less than 1 where missing values share a row out."""
    in_holdout: Array
    """Whether each is in the holdout."""
    identifier: int | None
    """The column that names the rows, if the table has one."""


def rows_at(model: ModelState, path: Path, only_wrong: bool) -> NodeRows:
    """Training and holdout rows in the data's order, or a regression's worst errors first."""
    dataset = model.data.local_rows
    both = [dataset.entries(model.root.route(path), holdout) for holdout in (False, True)]
    rows = np.concatenate([entries.rows for entries in both])
    share = np.concatenate([entries.shares for entries in both])
    order = np.argsort(rows, kind="stable")
    if only_wrong:
        said = predictions(model.root, dataset.target, dataset.table.values, rows[order])
        error = np.abs(said / 2 - dataset.y[rows[order]] / 2)
        wrong = np.flatnonzero(error)
        order = order[
            wrong[np.argsort(-error[wrong], kind="stable")] if dataset.regression else wrong
        ]
    in_holdout = order >= len(both[0].rows)
    return NodeRows(rows[order], share[order], in_holdout, identifier_column(dataset))


def identifier_column(dataset: MemoryDataset) -> int | None:
    """The first identifier that nearly every row has a value of its own in.

    A code is better than a count of the rows, and that is better than words.
    """
    table, once = dataset.table, dataset.table.without_repeats(dataset.train)
    columns, some = table.columns, sample(once, ROWS_COMPARED)

    def names_rows(at: int) -> bool:
        why, values = dataset.left_out.get(at), columns[at].values[some]
        if why in ROLES:
            return False
        is_own = len(np.unique(values[~is_missing(values)])) >= NEARLY_ALL * len(some)
        return is_own and bool(why == NUMBERS_THE_ROWS or identifier(columns[at], once))

    def drawbacks(at: int) -> tuple[bool, bool]:
        return " " in "".join(columns[at].samples()), counts_rows(
            table.whole.columns[at], slice(None)
        )

    return min(filter(names_rows, sorted(dataset.left_out)), key=drawbacks, default=None)


def actual_and_predicted(model: ModelState, rows: Array) -> tuple[Array, Array]:
    """The target and the prediction of some rows: a class's index, or a number."""
    dataset = model.data.local_rows
    return dataset.y[rows], predictions(model.root, dataset.target, dataset.table.values, rows)


def cells(model: ModelState, column: int, rows: Array | Sequence[int]) -> list[str]:
    """A column's values in some rows, as text. A missing value is blank."""
    dataset = model.data.local_rows
    return [dataset.fields[column].show(value) for value in dataset.table.values[column][rows]]


def aligned_cells(model: ModelState, column: int, rows: Array) -> list[str]:
    """As `cells`, but numbers have equally many decimals, and a feature's have separators."""
    dataset, written = model.data.local_rows, cells(model, column, rows)
    parts = [_PLAIN_NUMBER.fullmatch(cell) for cell in written if cell]
    numbers = [part.groups("") for part in parts if part]
    if dataset.fields[column].kind != "number" or not numbers or len(numbers) < len(parts):
        return written
    decimals = max(len(fraction) for _, _, fraction in numbers)
    is_long = column in dataset.features and any(len(whole) > 4 for _, whole, _ in numbers)
    aligned = (
        f"{sign}{int(whole):{',' if is_long else ''}}.{fraction:0<{decimals}}".removesuffix(".")
        for sign, whole, fraction in numbers
    )
    return [cell and next(aligned) for cell in written]


def unused_columns(dataset: Dataset) -> list[int]:
    """The columns that are left out and could be brought in: those with no other role."""
    return sorted(c for c, why in dataset.left_out.items() if why not in ROLES)


def target_name(table: Table, options: Options) -> str:
    """The column that these options would predict, even if nothing can be grown with them."""
    return table.names[target_index(table, options)]


# How a column's values are spread over all of a table's rows, as ready data for a picture.


FINE_BINS, PIECE = 200, 1 << 16
MOST_CATEGORIES, MOST_CLASSES = 60, 20


class Bins(NamedTuple):
    """A histogram whose bin i runs from (first + i) · step to the next."""

    first: int
    step: float
    counts: Array
    """Bins × classes. A last column counts the rows without a class."""


@dataclass(frozen=True, eq=False)
class Spread:
    """The finite values of a column of numbers, or of dates as days since 1970."""

    low: float
    high: float
    mean: float
    are_dates: bool
    fine: Bins
    """Its step is a power of ten, so that wider bins with round edges are sums of these."""

    @property
    def classes(self) -> int:
        """How many are counted apart."""
        return int(self.fine.counts.shape[1]) - 1

    def bins(self, most: int) -> Bins:
        """The narrowest bins with round edges of which there are at most so many."""
        first, step, counts = self.fine
        last = first + len(counts) - 1
        sizes = chain((1, 2, 5), (n * 10**power for power in count() for n in (10, 20, 25, 50)))
        size = next(n for n in sizes if last // n - first // n < max(most, 2))
        starts = np.arange(-(first % size), len(counts), size).clip(0)
        return Bins(first // size, step * size, np.add.reduceat(counts, starts))

    def densities(self, most: int) -> list[float]:
        """The heights of at most so many bins, from the lowest value to the highest."""
        parts = np.array_split(self.fine.counts.sum(axis=1), min(most, len(self.fine.counts)))
        return [float(part.mean()) for part in parts]

    @property
    def unit(self) -> float:
        """The column's own values are so many times these."""
        return DAY if self.are_dates else 1.0

    def show(self, value: float) -> str:
        """A value in short. Dates that span days lose their time."""
        if not self.are_dates:
            return text.measure(value, self.high - self.low)
        days = min(max(value, self.low), self.high)
        if self.high - self.low > 2:
            return text.moment(math.floor(days) * DAY)
        return text.moment(round(days * DAY, -6))


@dataclass(frozen=True, eq=False)
class Shares:
    """A column's commonest categories, or its ordered ones, or a target's classes in order."""

    names: list[str]
    counts: Array
    """Names × classes. A last column counts the rows without a class."""
    rows: float
    """All that have a value, also of categories that are not named."""
    categories: int
    are_classes: bool = False
    are_ordered: bool = False

    @classmethod
    def of_classes(cls, target: Classification, counts: Array) -> "Shares":
        return cls([*target.names], counts[:, None], float(counts.sum()), len(counts), True)

    @property
    def classes(self) -> int:
        """How many are counted apart."""
        return int(self.counts.shape[1]) - 1

    @property
    def totals(self) -> list[float]:
        return list(self.counts.sum(axis=1).tolist())


Distribution = Spread | Shares | None
"""A column without values has none."""


def distribution(column: Column, dataset: MemoryDataset | None, by_class: bool) -> Distribution:
    """`by_class` counts each class apart, if the data set has a few classes."""
    classes, y = 0, None
    if dataset and isinstance(target := dataset.target, Classification):
        if column.name == target.name:
            counts = np.bincount(dataset.y + 1, minlength=len(target.names) + 1)
            return Shares.of_classes(target, counts[1:])
        if by_class and len(target.names) <= MOST_CLASSES:
            classes, y = len(target.names), dataset.y
    return (_shares if column.is_category else _spread)(column, y, classes)


def _counted(bins: Array, size: int, y: Array | None, classes: int) -> Array:
    cells = bins if y is None else bins * (classes + 1) + np.where(y < 0, classes, y)
    return np.bincount(cells, minlength=size * (classes + 1)).reshape(size, classes + 1)


def _shares(column: Column, y: Array | None, classes: int) -> Shares | None:
    categories = column.field.categories
    totals = np.bincount(column.values + 1, minlength=len(categories) + 1)[1:]
    if not totals.any():
        return None
    progress.checkpoint()
    ordered = column.field.ordered
    top = np.arange(len(totals)) if ordered else np.argsort(-totals, kind="stable")
    top = top[:MOST_CATEGORIES]
    counts = totals[top, None]
    if y is not None:
        rank = np.full(len(categories) + 1, len(top))  # the last is for a missing value
        rank[top] = range(len(top))
        counts = _counted(rank[column.values], len(top) + 1, y, classes)[:-1]
    names = [categories[code] for code in top]
    return Shares(names, counts, int(totals.sum()), len(categories), are_ordered=ordered)


def _spread(column: Column, y: Array | None, classes: int) -> Spread | None:
    values, are_dates = column.values, column.field.kind == "date"
    if not (finite := np.isfinite(values)).all():
        values, y = values[finite], None if y is None else y[finite]
    if not len(values):
        return None
    values = values / DAY if are_dates else values
    low, high = float(values.min()), float(values.max())
    finest = max(high / FINE_BINS - low / FINE_BINS, max(-low, high) * 1e-12, 1e-300)
    step = 10.0 ** math.floor(math.log10(finest))
    nudge = 1e-6  # 0.3 / 0.1 falls just short of 3
    first, last = (math.floor(end / step + nudge) for end in (low, high))
    counts, mean = np.zeros((last - first + 1, classes + 1), np.int64), 0.0
    for start in range(0, len(values), PIECE):
        progress.checkpoint()
        piece = slice(start, start + PIECE)
        bins = np.floor(values[piece] / step + nudge).astype(np.int64) - first
        counts += _counted(bins, len(counts), None if y is None else y[piece], classes)
        mean += float((values[piece] / len(values)).sum())
    # Bins finer than the values' own digits would leave gaps that mean nothing.
    while len(counts) > 1 and not ((first + np.flatnonzero(counts.any(axis=1))) % 10).any():
        first, step, counts = first // 10, step * 10, counts[::10]
    return Spread(low, high, mean, are_dates, Bins(first, step, counts))


# Questions put to a tree: where is this node, and what becomes of this row?


def find_node(model: ModelState, wanted: str, after: Path) -> tuple[Path, int, int]:
    """The next node whose condition names a column or category, its place among all, and those."""
    wanted, tree, fields = wanted.strip().casefold(), model.root.tree, model.schema.fields
    folded = {c: [name.casefold() for name in fields[c].categories] for c in model.columns_used}
    exact = any(wanted in names for names in folded.values())  # so `male` does not find `female`
    splits = tree.splits
    column, branch_of_code = splits.column[splits.node], owners(splits.named)
    matches = np.isin(column, [c for c in folded if wanted in fields[c].name.casefold()])
    for own, names in folded.items():
        codes = [
            i for i, name in enumerate(names) if name == wanted or (wanted in name and not exact)
        ]
        if codes:
            named = branch_of_code[np.isin(splits.codes, codes)]
            matches[named[column[named] == own]] = True
    if not wanted or not len(nodes := np.sort(tree.child[matches])):
        raise DtreeError(f"No node's condition has a column or category like '{wanted}'.")
    place = int(nodes.searchsorted(tree.index(after), "right")) % len(nodes)
    return tree.path(nodes.item(place)), place + 1, len(nodes)


def ask(model: ModelState, typed: Mapping[int, str]) -> Why:
    """The prediction for a typed row. A blank is a missing value."""
    row, written = dict[int, float](), {}
    for column in model.columns_used:
        field, cell = model.schema.fields[column], typed.get(column, "").strip()
        if field.kind == "category":
            row[column] = field.code_of(cell)
            if (row[column] < 0 and cell not in ALWAYS_MISSING) or (row[column] >= 0 and not cell):
                written[column] = cell
        else:
            row[column] = typed_cell(cell, field)
    return Why(model.schema, model.root, row, written)
