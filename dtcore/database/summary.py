"""A first look at a table that stays in its database: its totals, a sample, and its values.

Each of the three takes one scan. The sample is drawn by a hash of each row's values, so it is the
same every time, in whatever order the database gives the rows. It shows which columns may have few
different values. Those columns are then *listed*: each value is fetched, with its number of rows.
"""

import math
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from dtcore import progress
from dtcore.arrays import Array
from dtcore.database.engine import HASH_MODULUS, ValueType
from dtcore.database.table import (
    CHOSEN_ROWS,
    DatabaseTable,
    Key,
    KeyStack,
    fits_in_memory,
    floats,
    key_values,
    with_limited_values,
)
from dtcore.read import EXACT_BELOW, Cells
from dtcore.tree import Kind

SAMPLE_ROWS = 100_000
_SAMPLE_CELLS = 2_000_000
"""A wide table's sample has fewer rows, so that it has about this many cells."""
MOST_NUMBERS = 1_000
"""The most different numbers that are listed. A column with more is counted on a grid."""
_MOST_CATEGORIES = 10_000
"""The most different values that are listed for a column of text or of whole numbers."""


class ListedValues(NamedTuple):
    """A column's different cells, sorted, as its `Key` gives them. NULL counts as one."""

    keys: "pd.Index[Any]"
    rows: Array
    """The number of rows that have each of the `keys`."""


@dataclass(frozen=True, eq=False)
class TableSummary:
    """What is known of a table without fetching it. Columns are known by their indexes."""

    table: DatabaseTable
    size: int
    digest: int
    """A sum of the rows' hashes, which tells whether they have changed."""
    missing: list[int]
    """Each column's number of missing cells."""
    keys: list[Key]
    """For each column, the SQL that gives its values, with NULL for NaN."""
    sample: pd.DataFrame
    hashes: Array
    """The hash of each of the sample's rows. The sample is sorted by these."""
    has_many_copies: bool
    """Whether so many rows are equal that they cannot be drawn by their hashes alone."""
    listed: dict[int, ListedValues]
    """The values of each column that has few different ones."""

    @classmethod
    def of(cls, table: DatabaseTable) -> "TableSummary":
        progress.report("Counting", 0)
        size, digest, missing = _totals(table)
        keys = [_key(table, column, may_be_nan=count > 0) for column, count in enumerate(missing)]
        progress.report("Sampling", 0.3)
        sample, hashes, has_many_copies = _sample(table, size)
        progress.report("Listing values", 0.7)
        return cls(
            table=table,
            size=size,
            digest=digest,
            missing=missing,
            keys=keys,
            sample=sample,
            hashes=hashes,
            has_many_copies=has_many_copies,
            listed=_list_values(table, keys, sample),
        )

    def repeated(self, times: str) -> "TableSummary":
        """A copy whose `size`, `missing` and `listed` count each row by the SQL `times`."""
        null_keys = [Key(f"CASE WHEN {key.sql} IS NULL THEN 1 ELSE 0 END") for key in self.keys]
        listed_keys = [self.keys[column] for column in self.listed]
        counted = _rows_by_value(self.table, null_keys + listed_keys, times)
        by_nullness, by_value = counted[: len(null_keys)], counted[len(null_keys) :]
        return replace(
            self,
            size=round(by_nullness[0].rows.sum()),
            missing=[round(rows[is_null == 1].sum()) for is_null, rows in by_nullness],
            listed=dict(zip(self.listed, by_value, strict=True)),
        )

    @property
    def fits(self) -> bool:
        return fits_in_memory(self.size, len(self.keys))

    def listed_cells(self, column: int) -> Cells:
        """A column's listed values, in the type that its cells have in the sample."""
        return self.table.in_pandas_type(column, pd.Series(self.listed[column].keys))

    def is_native(self, column: int, kind: Kind) -> bool:
        """Whether the database can compare and sum the column itself, as a field of this kind."""
        held_as = self.table.columns[column].type.held_as
        if held_as is ValueType.FLOAT_32 and column in self.listed:  # its 1.70000005 is our 1.7
            return False
        if kind == "date":
            return held_as is ValueType.MOMENT
        is_number = held_as in (ValueType.WHOLE, ValueType.FLOAT, ValueType.FLOAT_32)
        return kind == "number" and is_number

    def problem(self, column: int, kind: Kind) -> str | None:
        """Why a column cannot be used, or None. A column that is not native has to be listed."""
        if self.is_native(column, kind):
            return None
        held_as = self.table.columns[column].type.held_as
        if column not in self.listed:
            most = _most_listed(held_as)
            problem = f"it has over {most:,} different values, too many to count in a database"
            return problem if kind == "category" else f"{problem} as text; cast it in --query"
        if held_as is ValueType.WHOLE and (np.abs(self.listed[column].keys) >= EXACT_BELOW).any():
            return "it has whole numbers beyond 2^53; cast it to text in --query"
        return None


# The totals


def _totals(table: DatabaseTable) -> tuple[int, int, list[int]]:
    """The number of rows, their digest, and each column's number of missing cells."""
    keys = [_key(table, column, may_be_nan=True) for column in range(len(table.columns))]
    counts = ", ".join(f"COUNT({key.sql})" for key in keys)
    # The hashes are made small, so that their sum cannot overflow.
    totals = table.run(
        f"SELECT COALESCE(SUM({table.hash} % 65521), 0), COUNT(*), {counts} FROM {CHOSEN_ROWS}"
    )
    digest, size, *known = map(int, next(totals.itertuples(index=False)))
    return size, digest, [size - count for count in known]


def _key(table: DatabaseTable, column: int, may_be_nan: bool) -> Key:
    engine = table.engine
    cell = table.sql_names[column]
    held_as = table.columns[column].type.held_as
    if held_as is ValueType.TEXT:
        return Key(cell, is_text=True)
    number = engine.as_double(cell)
    if may_be_nan and engine.has_nan and held_as in (ValueType.FLOAT, ValueType.FLOAT_32):
        nan = engine.as_double("'NaN'")
        return Key(f"NULLIF({number}, {nan})")
    return Key(number)


# The sample


def _sample(table: DatabaseTable, size: int) -> tuple[pd.DataFrame, Array, bool]:
    """The sample, its rows' hashes, and whether the table has many copies of its rows.

    Both ways of drawing give each different row once: its cells, its hash, and its copies.
    """
    width = len(table.columns)
    wanted_rows = min(SAMPLE_ROWS, _SAMPLE_CELLS // width)
    share = min(wanted_rows / max(size, 1), 1)
    drawn = _rows_with_least_hashes(table, share)
    has_many_copies = _is_skewed_by_copies(floats(drawn[width + 1]), expected_rows=share * size)
    if has_many_copies and share < 1:
        drawn = _share_of_each_row(table, share)

    hashes = floats(drawn[width]).astype(np.int64)
    copies = floats(drawn[width + 1]).astype(np.intp)
    by_hash = hashes.argsort(kind="stable")
    rows = by_hash.repeat(copies[by_hash])
    distinct = pd.DataFrame(
        {column: table.in_pandas_type(column, drawn[column]) for column in range(width)}
    )
    return distinct.iloc[rows].reset_index(drop=True), hashes[rows], has_many_copies


def _rows_with_least_hashes(table: DatabaseTable, share: float) -> pd.DataFrame:
    """Draw the rows whose hashes are in the lowest `share` of the range, with all their copies."""
    cells = ", ".join(table.sql_names)
    bound = int(share * HASH_MODULUS)
    return table.run(
        f"SELECT {cells}, draw, COUNT(*) FROM dtree_hashed WHERE draw < {bound} "
        f"GROUP BY {cells}, draw",
        f"dtree_hashed AS (SELECT *, {table.hash} AS draw FROM {CHOSEN_ROWS})",
    )


def _is_skewed_by_copies(copies: Array, expected_rows: float) -> bool:
    """Whether a draw that takes all of a row's copies or none has given an unfair sample.

    It has if the average drawn row has more than two copies, or if the total is far from the
    expected one, as when one very common row has been missed.
    """
    rows = copies.sum()
    is_far_off = abs(rows - expected_rows) > 6 * math.sqrt(2 * expected_rows)
    return bool(is_far_off or copies @ copies > 2 * rows)


def _share_of_each_row(table: DatabaseTable, share: float) -> pd.DataFrame:
    """Draw a share of each row's copies. The row's hash decides whether to round up or down."""
    copies = f"FLOOR(copies * {share:.17e} + 1 - (draw + 1) / {HASH_MODULUS}e0)"
    return table.run(
        f"SELECT {', '.join(table.sql_names)}, draw, {copies} FROM dtree_hashed WHERE {copies} > 0",
        f"dtree_hashed AS (SELECT *, {table.hash} AS draw FROM {table.distinct_rows})",
    )


# The columns' values


def _most_listed(held_as: ValueType) -> int:
    """The most different values that are listed. Whole numbers may be codes, and count as text."""
    return _MOST_CATEGORIES if held_as in (ValueType.TEXT, ValueType.WHOLE) else MOST_NUMBERS


def _list_values(
    table: DatabaseTable, keys: list[Key], sample: pd.DataFrame
) -> dict[int, ListedValues]:
    """List the columns that have few values. One with too many in the sample is not counted."""
    limits = [_most_listed(column.type.held_as) for column in table.columns]
    few_in_sample = [
        column for column, most in enumerate(limits) if sample[column].nunique() <= most
    ]
    counted = _rows_by_value(table, [keys[column] for column in few_in_sample])
    return {
        column: values
        for column, values in zip(few_in_sample, counted, strict=True)
        if len(values.keys.dropna()) <= limits[column]
    }


def _rows_by_value(table: DatabaseTable, keys: list[Key], times: str = "1") -> list[ListedValues]:
    """Count the rows by each key in one scan. A key's values are cut off just past the limit."""
    if not keys:
        return []
    stack = KeyStack(keys)
    names = ", ".join(stack.names)
    tasks = [(task, stack.slot[key]) for task, key in enumerate(keys)]
    stacked = (
        f"SELECT task, {times} AS times, {stack.selected} FROM {CHOSEN_ROWS} CROSS JOIN dtree_tasks"
    )
    grouped = f"SELECT task, SUM(times) AS times, {names} FROM dtree_stacked GROUP BY task, {names}"
    most_values = _MOST_CATEGORIES + 2  # room for NULL, and for one value that shows an excess
    groups = table.run(
        with_limited_values(grouped, stack.names, most_values),
        table.values_clause("dtree_tasks", "task, slot", tasks),
        f"dtree_stacked AS ({stacked})",
    )

    task_of_group, rows_of_group = floats(groups[0]), floats(groups[1])
    listed = []
    for task, key in enumerate(keys):
        in_task = np.flatnonzero(task_of_group == task)
        values = key_values(key, groups[2 + stack.place(key)].iloc[in_task])
        values, order = values.sort_values(return_indexer=True)
        listed.append(ListedValues(values, rows_of_group[in_task[order]]))
    return listed
