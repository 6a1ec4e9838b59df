"""A first look at a table that stays in its database: its size, a sample, and its values."""

import math
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from dtcore import progress
from dtcore.engines.engine import HASHES, Type
from dtcore.engines.table import CHOSEN_ROWS, DatabaseTable, Key, Stack, first_values, fits, floats
from dtcore.util.arrays import Array, where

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
    stacked = f"SELECT task, {times} AS times, {stack.selected} FROM {CHOSEN_ROWS} CROSS JOIN dtree_tasks"
    grouped = f"SELECT task, SUM(times) AS times, {names} FROM dtree_stacked GROUP BY task, {names}"
    groups = table.run(
        first_values(grouped, stack.names, MOST_WORDS + 2),
        table.values_clause("dtree_tasks", "task, slot", tasks),
        f"dtree_stacked AS ({stacked})",
    )
    listed, task, rows = [], floats(groups[0]), floats(groups[1])
    for at, key in enumerate(keys):
        own = where(task == at)
        values = key_values(key, groups[2 + stack.place(key)].iloc[own])
        values, order = values.sort_values(return_indexer=True)
        listed.append(Listed(values, rows[own[order]]))
    return listed


def key_values(key: Key, cells: "pd.Series[Any]") -> "pd.Index[Any]":
    """A key's values in one type, whatever the driver gave."""
    return pd.Index(cells.astype("str") if key.is_text else floats(cells) + 0.0)
