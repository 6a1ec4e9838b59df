"""A first look at data, before it is opened: what a file holds, and each column's distribution.

The chooser and the file browser show these beside their lists, and the set-up view beside its
columns. A preview reads only the top of a large file, and writes nothing.
"""

import math
from collections.abc import Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import count, islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from dtcore import progress, text, tree_file
from dtcore.arrays import Array
from dtcore.database import DatabaseTable, connect, is_server_or_database_file
from dtcore.errors import DtreeError
from dtcore.explain import tree_lines
from dtcore.fit import MemoryDataset, prepare_in_memory
from dtcore.loading import load_table
from dtcore.options import Options
from dtcore.read import (
    BUNDLED,
    MOST_PREVIEWED_BYTES,
    TOO_LARGE_TO_PREVIEW,
    Head,
    Origin,
    Raw,
    Source,
    lesson_options,
    origin_of,
    read_head,
    regular_size,
    with_names,
)
from dtcore.table import Column, Table, typed_table
from dtcore.text import DAY
from dtcore.tree import Classification

_MOST_LINES = 60
_MOST_COLUMNS = 40
_OUTLINE_DEPTH = 3
_ROWS_FROM_DATABASE = 1000
_MOST_CATEGORIES = 60
_MOST_CLASSES = 20
_FINE_BINS = 200
"""A column's range is counted in at least this many bins, unless its values are too coarse."""
_ROWS_AT_ONCE = 1 << 16
"""This many rows are counted between two chances to cancel."""


# What a file holds


class ColumnPreview(NamedTuple):
    """A column's first cells, with its distribution."""

    name: str
    cells: list[str]
    is_number: bool
    in_use: bool
    distribution: "Distribution"


@dataclass(frozen=True, eq=False)
class TablePreview:
    """A table's size, its settings, and the top of its first columns."""

    size: str
    layout: str
    algorithm: str
    """The algorithm's title. It is blank if no tree can be grown with the present options."""
    target: ColumnPreview | None
    others: list[ColumnPreview]
    columns: int
    sampled: int | None
    """The number of rows that were read, if they are not all."""


@dataclass(frozen=True, eq=False)
class TreePreview:
    """A saved tree's size, its settings, and its top levels."""

    size: str
    data: str
    algorithm: str
    target: str
    classes: "CategoryShares | None"
    outline: list[str]


def preview_file(source: str, given: Mapping[str, Any]) -> TablePreview | TreePreview | str:
    """Preview a table or a saved tree. For a database, return text that lists its tables.

    `given` is the user's options. The rows are shown as the file has them, without applying
    `--where` or `--frequency`.
    """
    origin = origin_of(source)
    options = replace(lesson_options(origin.location, given), where=(), frequency=None)
    if origin.location in BUNDLED:
        return _preview_table(load_table(source, options), options, head=None)
    if is_server_or_database_file(source):
        return _list_tables(source)
    try:
        path = Path(origin.location or "")
        if regular_size(path) and tree_file.is_saved_tree(path):
            return _preview_tree(path)
        return _preview_head(origin, read_head(path, options), options)
    except (progress.Cancelled, DtreeError):
        raise
    except Exception as error:  # any file at all may come under the cursor
        cause = getattr(error, "strerror", None)
        raise DtreeError(f"{cause}." if cause else "It does not read as a table.") from None


def preview_database_table(source: Source, name: str) -> TablePreview:
    """Preview a database's table from its first rows. Counting all rows might take too long."""
    origin, engine = connect(source)
    with closing(engine):
        # One extra row shows whether the table has more.
        query = f"{engine.tables()[name]} LIMIT {_ROWS_FROM_DATABASE + 1}"
        first_rows = DatabaseTable(engine, query, engine.described(query))
        names = [column.name for column in first_rows.columns]
        columns = first_rows.fetched()
    raw = Raw(names, [cells[:_ROWS_FROM_DATABASE] for cells in columns], origin.layout)
    has_more = len(columns[0]) > _ROWS_FROM_DATABASE
    head = Head(raw, is_whole=False) if has_more else None
    return _preview_table(typed_table(origin, raw, Options(), {}), Options(), head)


def _list_tables(source: str) -> str:
    _, engine = connect(source)
    with closing(engine):
        names = [text.visible(name) for name in engine.tables()]
    title = f"{engine.name}, with {text.plural(len(names), 'table')}"
    return "\n".join([title, "", *names[:_MOST_LINES]])


def _preview_tree(path: Path) -> TreePreview:
    if regular_size(path) > MOST_PREVIEWED_BYTES:
        raise DtreeError(f"A saved tree. {TOO_LARGE_TO_PREVIEW}")
    schema, root, _ = tree_file.read(path)
    target = schema.target
    classes = None
    if isinstance(target, Classification):
        classes = _class_shares(target, target.counts(root.stats))
    return TreePreview(
        size=f"{text.leaves(root.leaves)}, depth {root.height}",
        data=schema.origin.name,
        algorithm=schema.title,
        target=target.name,
        classes=classes,
        outline=list(islice(tree_lines(schema, root, _OUTLINE_DEPTH), _MOST_LINES)),
    )


def _preview_head(origin: Origin, head: Head, options: Options) -> TablePreview:
    if not (head.raw.columns and len(head.raw.columns[0])):
        raise DtreeError("It has no rows.")
    raw = with_names(head.raw, options.names)
    table = typed_table(replace(origin, layout=raw.layout), raw, options, {})
    return _preview_table(table, options, head=None if head.is_whole else head)


def _preview_table(table: Table, options: Options, head: Head | None) -> TablePreview:
    """Preview a table. If it is only the top of a larger one, `head` says what is known of that."""
    try:
        dataset = prepare_in_memory(table, options)
    except DtreeError:
        dataset = None

    def preview_column(index: int) -> ColumnPreview:
        column = table.columns[index]
        return ColumnPreview(
            name=column.name,
            cells=[column.field.show(value) for value in column.values[:_MOST_LINES]],
            is_number=column.field.kind == "number",
            in_use=dataset is None or index in dataset.features,
            distribution=column_distribution(column, dataset, by_class=False),
        )

    target = dataset.schema.target_column if dataset else None
    others = [index for index in range(len(table.columns)) if index != target]
    return TablePreview(
        size=f"{_rows_in_words(table, head)} × {text.plural(len(table.columns), 'column')}",
        layout=table.origin.described,
        algorithm=dataset.algorithm.title if dataset else "",
        target=None if target is None else preview_column(target),
        others=[preview_column(index) for index in others[:_MOST_COLUMNS]],
        columns=len(table.columns),
        sampled=table.rows if head else None,
    )


def _rows_in_words(table: Table, head: Head | None) -> str:
    if head is None:
        return text.plural(table.rows, "row")
    if head.rows is None:
        return f"over {text.plural(table.rows, 'row')}"
    rows = text.plural(head.rows, "row")
    return f"about {rows}" if head.is_estimate else rows


# Distributions. An array of counts has a column for each class, if the classes are counted
# separately, and a last column for all other rows.


class EvenBins(NamedTuple):
    """A histogram whose bin i runs from (first + i) · step to the next."""

    first: int
    step: float
    counts: Array
    """The rows, as (bins, classes + 1)."""


@dataclass(frozen=True, eq=False)
class NumberSpread:
    """The distribution of a column's finite numbers, or of its dates as days since 1970."""

    low: float
    high: float
    mean: float
    are_dates: bool
    fine: EvenBins
    """The finest bins. Their step is a power of ten, so wider round bins are sums of these."""

    @property
    def classes(self) -> int:
        """How many classes are counted separately."""
        return int(self.fine.counts.shape[1]) - 1

    @property
    def unit(self) -> float:
        """What these values are multiplied by to give the column's own."""
        return DAY if self.are_dates else 1.0

    def bins(self, most: int) -> EvenBins:
        """The narrowest bins with round edges that cover the values in at most `most` bins."""
        first, step, counts = self.fine
        last = first + len(counts) - 1
        width = next(
            width for width in _round_widths() if last // width - first // width < max(most, 2)
        )
        # A wide bin starts at a multiple of `width` fine bins, so the first may be incomplete.
        starts = np.arange(-(first % width), len(counts), width).clip(0)
        return EvenBins(first // width, step * width, np.add.reduceat(counts, starts))

    def densities(self, most: int) -> list[float]:
        """The heights of at most `most` bins, from the lowest value to the highest."""
        rows = self.fine.counts.sum(axis=1)
        return [float(part.mean()) for part in np.array_split(rows, min(most, len(rows)))]

    def show(self, value: float) -> str:
        """A value as short text. A date loses its time if the column spans over two days."""
        if not self.are_dates:
            return text.measure(value, self.high - self.low)
        days = min(max(value, self.low), self.high)
        if self.high - self.low > 2:
            return text.moment(math.floor(days) * DAY)
        return text.moment(round(days * DAY, -6))  # to the second


def _round_widths() -> Iterator[int]:
    """1, 2, 5, 10, 20, 25, 50, 100, 200, 250 and so on."""
    yield from (1, 2, 5)
    for power in count():
        for width in (10, 20, 25, 50):
            yield width * 10**power


@dataclass(frozen=True, eq=False)
class CategoryShares:
    """The rows of each category: commonest first, unless they are ordered or are the classes."""

    names: list[str]
    counts: Array
    """The rows, as (names, classes + 1)."""
    rows: float
    """All rows that have a value, also those of categories that are not named."""
    categories: int
    are_classes: bool = False
    are_ordered: bool = False

    @property
    def classes(self) -> int:
        """How many classes are counted separately."""
        return int(self.counts.shape[1]) - 1

    @property
    def totals(self) -> list[float]:
        """The rows of each name."""
        return list(self.counts.sum(axis=1).tolist())


Distribution = NumberSpread | CategoryShares | None
"""A column's distribution, which is None if the column has no values."""


def column_distribution(
    column: Column, dataset: MemoryDataset | None, by_class: bool
) -> Distribution:
    """Count a column's values. `by_class` counts each class separately, if there are only a few."""
    y = None
    classes = 0
    if dataset and isinstance(dataset.target, Classification):
        target = dataset.target
        if column.name == target.name:
            return _class_shares(target, _code_counts(dataset.y, len(target.names)))
        if by_class and len(target.names) <= _MOST_CLASSES:
            y = dataset.y
            classes = len(target.names)
    if column.is_category:
        return _category_shares(column, y, classes)
    return _number_spread(column, y, classes)


def _class_shares(target: Classification, counts: Array) -> CategoryShares:
    return CategoryShares(
        names=list(target.names),
        counts=counts[:, None],
        rows=float(counts.sum()),
        categories=len(counts),
        are_classes=True,
    )


def _category_shares(column: Column, y: Array | None, classes: int) -> CategoryShares | None:
    field = column.field
    totals = _code_counts(column.values, len(field.categories))
    if not totals.any():
        return None
    progress.checkpoint()
    order = np.arange(len(totals)) if field.ordered else np.argsort(-totals, kind="stable")
    shown = order[:_MOST_CATEGORIES]
    counts = totals[shown, None]
    if y is not None:
        # One more bin takes the other categories, and the missing values, whose code is −1.
        bin_of_code = np.full(len(totals) + 1, len(shown))
        bin_of_code[shown] = range(len(shown))
        counts = _count_by_class(bin_of_code[column.values], len(shown) + 1, y, classes)[:-1]
    return CategoryShares(
        names=[field.categories[code] for code in shown],
        counts=counts,
        rows=int(totals.sum()),
        categories=len(totals),
        are_ordered=field.ordered,
    )


def _number_spread(column: Column, y: Array | None, classes: int) -> NumberSpread | None:
    values = column.values
    is_finite = np.isfinite(values)
    if not is_finite.all():
        values = values[is_finite]
        y = None if y is None else y[is_finite]
    if not len(values):
        return None
    are_dates = column.field.kind == "date"
    if are_dates:
        values = values / DAY
    low, high = float(values.min()), float(values.max())

    step = _fine_step(low, high)
    nudge = 1e-6  # 0.3 / 0.1 falls just short of 3
    first = math.floor(low / step + nudge)
    last = math.floor(high / step + nudge)
    counts = np.zeros((last - first + 1, classes + 1), np.int64)
    mean = 0.0
    for start in range(0, len(values), _ROWS_AT_ONCE):
        progress.checkpoint()
        piece = slice(start, start + _ROWS_AT_ONCE)
        bins = np.floor(values[piece] / step + nudge).astype(np.int64) - first
        counts += _count_by_class(bins, len(counts), None if y is None else y[piece], classes)
        mean += float((values[piece] / len(values)).sum())
    fine = _without_gaps(EvenBins(first, step, counts))
    return NumberSpread(low=low, high=high, mean=mean, are_dates=are_dates, fine=fine)


def _fine_step(low: float, high: float) -> float:
    """A power of ten that gives `_FINE_BINS` bins or more, if floats can tell the edges apart."""
    wanted = high / _FINE_BINS - low / _FINE_BINS  # divided first, so that it cannot overflow
    finest = max(max(-low, high) * 1e-12, 1e-300)
    return float(10.0 ** math.floor(math.log10(max(wanted, finest))))


def _without_gaps(bins: EvenBins) -> EvenBins:
    """Widen bins that are finer than the values' own digits, since their gaps mean nothing."""
    first, step, counts = bins
    while len(counts) > 1:
        occupied = first + np.flatnonzero(counts.any(axis=1))
        if (occupied % 10).any():
            break
        first //= 10
        step *= 10
        counts = counts[::10]
    return EvenBins(first, step, counts)


def _code_counts(codes: Array, size: int) -> Array:
    """Count the rows of each code, but not those of −1, which stands for a missing value."""
    return np.bincount(codes + 1, minlength=size + 1)[1:]


def _count_by_class(bins: Array, size: int, y: Array | None, classes: int) -> Array:
    """Count rows by bin and class, given each row's bin and any `y`, as (size, classes + 1)."""
    cells = bins if y is None else bins * (classes + 1) + np.where(y < 0, classes, y)
    return np.bincount(cells, minlength=size * (classes + 1)).reshape(size, classes + 1)
