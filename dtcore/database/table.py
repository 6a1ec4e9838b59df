"""A table or a query in a database, and a first look at one that stays there."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from dtcore import progress
from dtcore.arrays import Array
from dtcore.database.engine import HASHES, SOURCE, Described, Engine, Type
from dtcore.errors import QueryFailed
from dtcore.lazy import lazy
from dtcore.read.raw import Stored
from dtcore.tree.sql import ALWAYS, case, string_literal

# A table or a query in a database.


FETCHED_CELLS = 50_000_000
"""A table with no more than these fits in memory."""
FEW_SLOTS = 12
CHOSEN_ROWS = "dtree_rows"
"""What our queries call the table. Its columns are v0, v1… there."""
_DTYPES: dict[Type, Any] = {
    Type.FLOAT: np.float64,
    Type.FLOAT_32: np.float32,
    Type.TRUTH: "boolean",
    Type.TEXT: "str",
}


class Key(NamedTuple):
    """An expression that rows are grouped by: a double, or text."""

    sql: str
    is_text: bool = False


class Stack:
    """Groups the rows by several keys in one scan.

    Each row is joined to a few others that have a `slot`, and the slot picks the key.
    """

    def __init__(self, keys: Sequence[Key]) -> None:
        self.slot = {key: slot for slot, key in enumerate(dict.fromkeys(keys))}
        self._kinds = sorted({key.is_text for key in keys})
        self.names = [("number", "word")[is_text] for is_text in self._kinds]

    @property
    def selected(self) -> str:
        """A column for the numbers, and one for the text. Spark is slow to group by NULL."""
        picked = []
        for is_text, name in zip(self._kinds, self.names, strict=True):
            whens = [(slot, key.sql) for key, slot in self.slot.items() if key.is_text == is_text]
            other = None if len(self._kinds) == 1 else "''" if is_text else "0"
            picked.append(f"{_by_slot(whens, other)} AS {name}")
        return ", ".join(picked)

    def place(self, key: Key) -> int:
        """Where a key's values are among those columns."""
        return self._kinds.index(key.is_text)


def _by_slot(whens: list[tuple[int, str]], other: str | None) -> str:
    """A CASE tries its branches in turn, so those of a wide table are halved until they are few."""
    if len(whens) <= FEW_SLOTS:
        return case(whens, other, "slot")
    low, high = whens[: len(whens) // 2], whens[len(whens) // 2 :]
    return case([(f"slot < {high[0][0]}", _by_slot(low, other))], _by_slot(high, other))


@dataclass(frozen=True, eq=False)
class DatabaseTable:
    """The rows of a query that meet a condition."""

    engine: Engine
    query: str
    columns: Sequence[Described]
    condition: str = ALWAYS

    def run(self, sql: str, *clauses: str, expected: int = 0) -> pd.DataFrame:
        """A query of CHOSEN_ROWS, after some more clauses of its WITH."""
        read = (f"{own.reading.format(f'c{at}')} AS v{at}" for at, own in enumerate(self.columns))
        clauses = (
            self.engine.source(self.query, len(self.columns)),
            f"dtree_cells AS (SELECT {', '.join(read)} FROM {SOURCE})",
            f"{CHOSEN_ROWS} AS (SELECT * FROM dtree_cells WHERE {self.condition})",
            *clauses,
        )
        return self.engine.run("WITH " + ",\n".join(clauses) + f"\n{sql}", expected)

    @lazy
    def size(self) -> int:
        return int(floats(self.run(f"SELECT COUNT(*) FROM {CHOSEN_ROWS}")[0])[0])

    @property
    def fits(self) -> bool:
        return fits(self.size, len(self.columns))

    @property
    def cells(self) -> list[str]:
        return [f"v{at}" for at in range(len(self.columns))]

    @property
    def hash(self) -> str:
        """Of a row's values, in whatever order the columns stand."""
        names = [column.name for column in self.columns]
        return self.engine.hashed([cell for _, cell in sorted(zip(names, self.cells, strict=True))])

    @property
    def distinct_rows(self) -> str:
        """A subquery with each different row once, and its `copies`."""
        cells = ", ".join(self.cells)
        grouped = f"SELECT {cells}, COUNT(*) AS copies FROM {CHOSEN_ROWS} GROUP BY {cells}"
        return f"({grouped}) AS dtree_once"

    def fetched(self) -> list["pd.Series[Any]"]:
        rows = self.run(f"SELECT * FROM {CHOSEN_ROWS}", expected=self.size)
        return [self.typed(at, rows[at]) for at in range(len(self.columns))]

    def stored(self, has_missing: Sequence[bool]) -> list[Stored]:
        """How each column is held. One scan finds which of NaN, infinity and the like occur."""
        possible = [
            (at, cell)
            for at, column in enumerate(self.columns)
            for cell in column.stored.missing
            if has_missing[at]
        ]
        found: list[list[str]] = [[] for _ in self.columns]
        if possible:
            tests = (f"c{at} = {string_literal(cell)}" for at, cell in possible)
            counts = _aggregated(self.engine, self.query, self.columns, map(_count_of, tests))
            for at, cell in compress(possible, counts):
                found[at].append(cell)
        pairs = zip(self.columns, found, strict=True)
        return [column.stored._replace(missing=tuple(cells)) for column, cells in pairs]

    def typed(self, at: int, cells: "pd.Series[Any]") -> "pd.Series[Any]":
        """A column's cells in the type that pandas has for them, whatever the driver gave."""
        own = self.columns[at].type
        if own in (Type.TEXT, Type.TRUTH):
            return cells.astype(_DTYPES[own])
        if own in _DTYPES:
            return pd.Series(floats(cells).astype(_DTYPES[own], copy=False))
        if cells.dtype.kind == "f":  # a key, which may have been rounded up to 2^63
            cells = cells.clip(-(2.0**63) + 1024, 2.0**63 - 1024)
        whole = cells if cells.dtype.kind in "iu" else cells.astype("Int64")
        if own is Type.WHOLE:
            return whole
        return pd.Series(whole.to_numpy(np.int64, na_value=np.iinfo(np.int64).min).view("M8[us]"))

    def values_clause(self, name: str, columns: str, rows: Sequence[Sequence[object]]) -> str:
        """A small table for a WITH. The first row settles the types, so its floats are cast."""

        def literal(value: object, is_first: bool) -> str:
            if not isinstance(value, float):
                return str(value)
            return self.engine.as_double(f"{value:.17e}") if is_first else f"{value:.17e}"

        listed = (", ".join(literal(cell, not at) for cell in row) for at, row in enumerate(rows))
        return f"{name}({columns}) AS (VALUES ({'), ('.join(listed)}))"

    def changed(self) -> QueryFailed:
        self.engine.rows_changed = True
        return QueryFailed(
            f"The rows in {self.engine.name} changed between two queries. Read the table again, "
            "with T in the explorer, or give a query whose rows stay the same."
        )


def with_long_numbers_as_text(
    engine: Engine, query: str, columns: Sequence[Described]
) -> list[Described]:
    """A column of whole numbers that reach 2^53 keeps its digits, and is read as a file's is.

    As doubles, different codes could become one. The type alone cannot tell, since most columns
    of such types hold ordinary amounts, so this takes a scan.
    """
    columns = list(columns)
    digits = {at: column.digits for at, column in enumerate(columns) if column.digits}
    if not digits:
        return columns
    tests = [_are_long_whole_numbers(engine, f"c{at}") for at in digits]
    for at, is_long in zip(digits, _aggregated(engine, query, columns, tests), strict=True):
        if is_long:
            columns[at] = columns[at]._replace(type=Type.TEXT, reading=digits[at], digits=None)
    return columns


def _are_long_whole_numbers(engine: Engine, cell: str) -> str:
    """An aggregate. Its upper bound leaves out infinity and NaN."""
    is_long = f"ABS({engine.as_double(cell)}) BETWEEN {2**53} AND 1e308"
    has_fraction = f"{cell} <> FLOOR({cell})"
    return f"{_count_of(is_long)} > 0 AND {_count_of(has_fraction)} = 0"


def _count_of(condition: str) -> str:
    return f"COUNT({case([(condition, 1)])})"


def _aggregated(
    engine: Engine, query: str, columns: Sequence[Described], aggregates: Iterable[str]
) -> "pd.Series[Any]":
    """Of the query's cells c0, c1… as the database holds them, in one scan."""
    source = engine.source(query, len(columns))
    return engine.run(f"WITH {source} SELECT {', '.join(aggregates)} FROM {SOURCE}").iloc[0]


def fits(rows: int, columns: int) -> bool:
    return rows * columns <= FETCHED_CELLS


def floats(cells: "pd.Series[Any]") -> Array:
    return np.asarray(cells.to_numpy(float, na_value=np.nan))


def first_values(grouped: str, names: Sequence[str], most: int) -> str:
    """Of the groups of each `task`, only those with the first values of the named columns."""
    rank = f"DENSE_RANK() OVER (PARTITION BY task ORDER BY {', '.join(names)}) AS place"
    ranked = f"SELECT *, {rank} FROM ({grouped}) AS dtree_grouped"
    return f"SELECT * FROM ({ranked}) AS dtree_ranked WHERE place <= {most}"


# A first look at a table that stays in its database: its size, a sample, and its values.


SAMPLE_ROWS, SAMPLE_CELLS = 100_000, 2_000_000
MOST_NUMBERS, MOST_WORDS = 1_000, 10_000
"""The different values that are listed. Numbers beyond the first limit are counted on a grid."""


class Listed(NamedTuple):
    """A column's different cells as its `Key` gives them, NULL among them, and their rows."""

    keys: "pd.Index[Any]"
    rows: Array


@dataclass(frozen=True, eq=False)
class TableSummary:
    table: DatabaseTable
    size: int
    digest: int
    """The sum of the rows' hashes, which tells whether they have changed."""
    missing: list[int]
    keys: list[Key]
    """Each column, with NULL for NaN."""
    sample: pd.DataFrame
    hashes: Array
    """Of the sample's rows."""
    repeats: bool
    """Whether so many rows are equal that they cannot be drawn by their hashes alone."""
    listed: dict[int, Listed]

    @classmethod
    def of(cls, table: DatabaseTable) -> "TableSummary":
        progress.report("Counting", 0)
        size, digest, missing, keys = _totals(table)
        progress.report("Sampling", 0.3)
        sample, hashes, repeats = _sample(table, size)
        progress.report("Listing values", 0.7)
        listed = _listed(table, keys, sample)
        return cls(table, size, digest, missing, keys, sample, hashes, repeats, listed)

    def repeated(self, times: str) -> "TableSummary":
        """With every row counted so many times, in `size`, `missing` and `listed`."""
        is_null = [Key(f"CASE WHEN {key.sql} IS NULL THEN 1 ELSE 0 END") for key in self.keys]
        found = _rows_by_value(
            self.table, [*is_null, *(self.keys[at] for at in self.listed)], times
        )
        missing = [round(own.rows @ own.keys) for own in found[: len(is_null)]]
        listed = dict(zip(self.listed, found[len(is_null) :], strict=True))
        return replace(self, size=round(found[0].rows.sum()), missing=missing, listed=listed)

    @property
    def fits(self) -> bool:
        return fits(self.size, len(self.keys))

    @property
    def cells(self) -> list["pd.Series[Any]"]:
        """Each column's cells in the sample, and after those its listed ones."""
        return [
            pd.concat([cells, self.listed_cells(at)], ignore_index=True)
            if at in self.listed
            else cells
            for at, (_, cells) in enumerate(self.sample.items())
        ]

    def listed_cells(self, at: int) -> "pd.Series[Any]":
        return self.table.typed(at, pd.Series(self.listed[at].keys))

    def rows_of_cells(self, at: int) -> Array | None:
        """How many of the table's rows each of a column's `cells` stands for, if that is known."""
        if at not in self.listed:
            return None
        return np.concatenate((np.zeros(len(self.sample)), self.listed[at].rows))


def most_listed(type: Type) -> int:
    """Whole numbers may be codes."""
    return MOST_WORDS if type in (Type.TEXT, Type.WHOLE) else MOST_NUMBERS


def _totals(table: DatabaseTable) -> tuple[int, int, list[int], list[Key]]:
    engine, plain, keys = table.engine, [], []
    for cell, column in zip(table.cells, table.columns, strict=True):
        is_text, nan = column.type is Type.TEXT, engine.as_double("'NaN'")
        plain.append(key := Key(cell if is_text else engine.as_double(cell), is_text))
        may_be_nan = engine.has_nan and column.type in (Type.FLOAT, Type.FLOAT_32)
        keys.append(Key(f"NULLIF({key.sql}, {nan})") if may_be_nan else key)
    counts = ", ".join(f"COUNT({key.sql})" for key in keys)
    totals = table.run(
        f"SELECT COALESCE(SUM({table.hash} % 65521), 0), COUNT(*), {counts} FROM {CHOSEN_ROWS}"
    )
    digest, size, *known = map(int, next(totals.itertuples(index=False)))
    keys = [key if own < size else bare for key, bare, own in zip(keys, plain, known, strict=True)]
    return size, digest, [size - own for own in known], keys


def _sample(table: DatabaseTable, size: int) -> tuple[pd.DataFrame, Array, bool]:
    """The rows with the least hashes or, where many are equal, a share of each one's copies."""
    width, cells = len(table.columns), ", ".join(table.cells)
    share = min(min(SAMPLE_ROWS, SAMPLE_CELLS // width) / max(size, 1), 1)
    hashed = f"SELECT *, {table.hash} AS draw FROM "
    rows = table.run(
        f"SELECT {cells}, draw, COUNT(*) FROM dtree_hashed WHERE draw < {int(share * HASHES)} "
        f"GROUP BY {cells}, draw",
        f"dtree_hashed AS ({hashed}{CHOSEN_ROWS})",
    )
    copies, expected = floats(rows[width + 1]), share * size
    is_off = abs(copies.sum() - expected) > 6 * math.sqrt(2 * expected)
    repeats = bool(is_off or copies @ copies > 2 * copies.sum())
    if repeats and share < 1:
        drawn = f"FLOOR(copies * {share:.17e} + 1 - (draw + 1) / {HASHES}e0)"
        rows = table.run(
            f"SELECT {cells}, draw, {drawn} FROM dtree_hashed WHERE {drawn} > 0",
            f"dtree_hashed AS ({hashed}{table.distinct_rows})",
        )
    hashes = floats(rows[width]).astype(np.int64)
    order = hashes.argsort(kind="stable")
    order = order.repeat(floats(rows[width + 1]).astype(np.intp)[order])
    sample = pd.DataFrame({at: table.typed(at, rows[at]) for at in range(width)})
    return sample.iloc[order].reset_index(drop=True), hashes[order], repeats


def _listed(table: DatabaseTable, keys: list[Key], sample: pd.DataFrame) -> dict[int, Listed]:
    """The columns that have few values. The sample spares counting most of the others."""
    most = [most_listed(column.type) for column in table.columns]
    few = [at for at, own in enumerate(most) if sample[at].nunique() <= own]
    found = zip(few, _rows_by_value(table, [keys[at] for at in few]), strict=True)
    return {at: own for at, own in found if len(own.keys.dropna()) <= most[at]}


def _rows_by_value(table: DatabaseTable, keys: list[Key], times: str = "1") -> list[Listed]:
    """In one scan. Of a key with too many values, it gives enough to show that."""
    if not keys:
        return []
    stack = Stack(keys)
    names, tasks = ", ".join(stack.names), [(at, stack.slot[key]) for at, key in enumerate(keys)]
    stacked = (
        f"SELECT task, {times} AS times, {stack.selected} FROM {CHOSEN_ROWS} CROSS JOIN dtree_tasks"
    )
    grouped = f"SELECT task, SUM(times) AS times, {names} FROM dtree_stacked GROUP BY task, {names}"
    groups = table.run(
        first_values(grouped, stack.names, MOST_WORDS + 2),
        table.values_clause("dtree_tasks", "task, slot", tasks),
        f"dtree_stacked AS ({stacked})",
    )
    listed, task, rows = [], floats(groups[0]), floats(groups[1])
    for at, key in enumerate(keys):
        own = np.flatnonzero(task == at)
        values = key_values(key, groups[2 + stack.place(key)].iloc[own])
        values, order = values.sort_values(return_indexer=True)
        listed.append(Listed(values, rows[own[order]]))
    return listed


def key_values(key: Key, cells: "pd.Series[Any]") -> "pd.Index[Any]":
    """A key's values in one type, whatever the driver gave."""
    return pd.Index(cells.astype("str") if key.is_text else floats(cells) + 0.0)
