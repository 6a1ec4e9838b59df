"""A table or a query in a database, and the SQL by which its rows are read and grouped.

Every query of ours starts with the same WITH, so the rest of it need not know the user's names or
the database's types:

    dtree_source   the user's query, with its columns renamed c0, c1…
    dtree_cells    those columns as we read them, named v0, v1…
    dtree_rows     the rows that meet the table's condition
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pandas as pd

from dtcore.arrays import Array
from dtcore.database.engine import SOURCE, Engine, QueryColumn, SqlType, ValueType, source_clause
from dtcore.errors import QueryFailed
from dtcore.lazy import lazy
from dtcore.read import EXACT_BELOW, Cells, Stored
from dtcore.tree import ALWAYS, case, string_literal

T = TypeVar("T")

FETCHED_CELLS = 50_000_000
"""The most cells that a table may have to be fetched into memory."""
CHOSEN_ROWS = "dtree_rows"
"""What our queries call the table. Its columns are v0, v1… there."""
_MOST_SLOTS_IN_ONE_CASE = 12
_LARGEST_WHOLE_DOUBLE = 2.0**63 - 1024
"""The largest double that a signed integer of 64 bits can hold."""


@dataclass(frozen=True, eq=False)
class DatabaseTable:
    """The rows of a query that meet a condition."""

    engine: Engine
    query: str
    columns: Sequence[QueryColumn]
    condition: str = ALWAYS

    def run(self, sql: str, *clauses: str, expected_rows: int = 0) -> pd.DataFrame:
        """Run a query that selects from `CHOSEN_ROWS`. The `clauses` are added to its WITH."""
        readings = ", ".join(
            f"{column.type.reading.format(f'c{index}')} AS v{index}"
            for index, column in enumerate(self.columns)
        )
        clauses = (
            source_clause(self.query, len(self.columns)),
            f"dtree_cells AS (SELECT {readings} FROM {SOURCE})",
            f"{CHOSEN_ROWS} AS (SELECT * FROM dtree_cells WHERE {self.condition})",
            *clauses,
        )
        return self.engine.run("WITH " + ",\n".join(clauses) + f"\n{sql}", expected_rows)

    def rows_changed_error(self) -> QueryFailed:
        """Record that two queries have disagreed, and return the error to raise."""
        self.engine.rows_changed = True
        return QueryFailed(
            f"The rows in {self.engine.name} changed between two queries. Read the table again, "
            "in the explorer's set-up, or give a query whose rows stay the same."
        )

    # Fetching its rows

    @lazy
    def size(self) -> int:
        """The number of rows."""
        counts = floats(self.run(f"SELECT COUNT(*) FROM {CHOSEN_ROWS}")[0])
        return int(counts[0])

    @property
    def fits(self) -> bool:
        return fits_in_memory(self.size, len(self.columns))

    def fetched(self) -> list[Cells]:
        """Fetch all the rows, as a list of columns."""
        rows = self.run(f"SELECT * FROM {CHOSEN_ROWS}", expected_rows=self.size)
        return [self.in_pandas_type(column, rows[column]) for column in range(len(self.columns))]

    def in_pandas_type(self, column: int, cells: Cells) -> Cells:
        """Convert a column's cells from whatever type the driver gave to their pandas type."""
        match self.columns[column].type.held_as:
            case ValueType.TEXT:
                return cells.astype("str")
            case ValueType.BOOLEAN:
                return cells.astype("boolean")
            case ValueType.FLOAT:
                return pd.Series(floats(cells))
            case ValueType.FLOAT_32:
                return pd.Series(floats(cells).astype(np.float32))
            case ValueType.WHOLE:
                return _whole_numbers(cells)
            case ValueType.MOMENT:
                not_a_time = np.iinfo(np.int64).min
                microseconds = _whole_numbers(cells).to_numpy(np.int64, na_value=not_a_time)
                return pd.Series(microseconds.view("datetime64[us]"))

    # Facts about the columns that take a scan to find

    def stored(self, has_missing: Sequence[bool]) -> list[Stored]:
        """How each column is stored, with only the missing markers (such as NaN) that it has."""
        tests = {
            (index, cell): _count_of(f"c{index} = {string_literal(cell)}")
            for index, column in enumerate(self.columns)
            if has_missing[index]
            for cell in column.type.stored.missing
        }
        occurring = self._true_aggregates(tests)
        result = []
        for index, column in enumerate(self.columns):
            stored = column.type.stored
            missing = tuple(cell for cell in stored.missing if (index, cell) in occurring)
            result.append(stored._replace(missing=missing))
        return result

    def with_long_numbers_as_text(self) -> "DatabaseTable":
        """A copy that reads a column of whole numbers as text if any reaches 2^53, as in a file.

        As doubles, different codes could become one. The type alone cannot tell, since most columns
        of such types hold ordinary amounts.
        """
        tests = {
            index: _are_long_whole_numbers(f"c{index}", self.engine)
            for index, column in enumerate(self.columns)
            if column.type.digits
        }
        columns = list(self.columns)
        for index in self._true_aggregates(tests):
            name, number_type = columns[index]
            assert number_type.digits
            as_text = SqlType(ValueType.TEXT, number_type.stored, reading=number_type.digits)
            columns[index] = QueryColumn(name, as_text)
        return replace(self, columns=columns)

    def _true_aggregates(self, tests: Mapping[T, str]) -> set[T]:
        """Run aggregates of the columns c0, c1…, and give the keys of those that are true."""
        if not tests:
            return set()
        source = source_clause(self.query, len(self.columns))
        results = self.engine.run(f"WITH {source} SELECT {', '.join(tests.values())} FROM {SOURCE}")
        return {key for key, result in zip(tests, results.iloc[0], strict=True) if result}

    # Parts of queries

    @property
    def sql_names(self) -> list[str]:
        """The columns' names in `CHOSEN_ROWS`."""
        return [f"v{index}" for index in range(len(self.columns))]

    @property
    def hash(self) -> str:
        """The SQL for a hash of a row's values, which does not depend on the columns' order."""
        names = [column.name for column in self.columns]
        by_name = sorted(zip(names, self.sql_names, strict=True))
        return self.engine.hashed([cell for _, cell in by_name])

    @property
    def distinct_rows(self) -> str:
        """A subquery with each different row once, and its number of `copies`."""
        cells = ", ".join(self.sql_names)
        grouped = f"SELECT {cells}, COUNT(*) AS copies FROM {CHOSEN_ROWS} GROUP BY {cells}"
        return f"({grouped}) AS dtree_once"

    def values_clause(self, name: str, columns: str, rows: Sequence[Sequence[object]]) -> str:
        """A WITH clause that lists rows. The first settles the types, so its floats are cast."""

        def literal(value: object, is_cast: bool) -> str:
            if not isinstance(value, float):
                return str(value)
            return self.engine.as_double(f"{value:.17e}") if is_cast else f"{value:.17e}"

        written = []
        for index, row in enumerate(rows):
            values = ", ".join(literal(value, is_cast=index == 0) for value in row)
            written.append(f"({values})")
        return f"{name}({columns}) AS (VALUES {', '.join(written)})"


def fits_in_memory(rows: int, columns: int) -> bool:
    return rows * columns <= FETCHED_CELLS


def floats(cells: Cells) -> Array:
    """A result's column of numbers as floats, with NaN for NULL, whatever the driver gave."""
    return np.asarray(cells.to_numpy(float, na_value=np.nan))


def _whole_numbers(cells: Cells) -> Cells:
    if cells.dtype.kind in "iu":
        return cells
    if cells.dtype.kind == "f":  # a `Key` is a double, and may have been rounded up to 2^63
        cells = cells.clip(-_LARGEST_WHOLE_DOUBLE, _LARGEST_WHOLE_DOUBLE)
    return cells.astype("Int64")


def _are_long_whole_numbers(cell: str, engine: Engine) -> str:
    """An aggregate: whether a column has only whole numbers, and some that a double would round."""
    # The upper bound leaves out infinity and NaN.
    is_long = f"ABS({engine.as_double(cell)}) BETWEEN {EXACT_BELOW} AND 1e308"
    has_fraction = f"{cell} <> FLOOR({cell})"
    return f"{_count_of(is_long)} > 0 AND {_count_of(has_fraction)} = 0"


def _count_of(condition: str) -> str:
    return f"COUNT({case([(condition, 1)])})"


# Grouping the rows by several keys in one scan


class Key(NamedTuple):
    """An expression that rows are grouped by: a double, or text."""

    sql: str
    is_text: bool = False


class KeyStack:
    """Puts the values of several keys one below the other, so that one GROUP BY serves them all.

    Each row is joined to a small table of tasks, each of which has the `slot` of its key. The row
    then comes once for each task, and `selected` gives it the value of that task's key.
    """

    def __init__(self, keys: Sequence[Key]) -> None:
        self.slot = {key: slot for slot, key in enumerate(dict.fromkeys(keys))}
        self.names = sorted({_stack_column(key) for key in keys})
        """The columns that hold the values: `number`, `word` or both, as the keys need."""

    @property
    def selected(self) -> str:
        """The SQL that selects the columns in `names`, each as a CASE on the task's slot."""
        columns = []
        for name in self.names:
            cases = [
                (slot, key.sql) for key, slot in self.slot.items() if _stack_column(key) == name
            ]
            # The other column's slots get a constant, since Spark is slow to group by NULL.
            filler = {"number": "0", "word": "''"}[name] if len(self.names) > 1 else None
            columns.append(f"{_case_of_slot(cases, filler)} AS {name}")
        return ", ".join(columns)

    def place(self, key: Key) -> int:
        """The index among `names` of the column that has a key's values."""
        return self.names.index(_stack_column(key))


def _stack_column(key: Key) -> str:
    return "word" if key.is_text else "number"


def _case_of_slot(cases: list[tuple[int, str]], otherwise: str | None) -> str:
    """A CASE on `slot`. SQL tries branches in turn, so many slots become a binary search."""
    if len(cases) <= _MOST_SLOTS_IN_ONE_CASE:
        return case(cases, otherwise, of="slot")
    half = len(cases) // 2
    first_of_upper, _ = cases[half]
    lower, upper = _case_of_slot(cases[:half], otherwise), _case_of_slot(cases[half:], otherwise)
    return case([(f"slot < {first_of_upper}", lower)], otherwise=upper)


def with_limited_values(grouped: str, names: Sequence[str], most: int) -> str:
    """Keep, for each `task` of a grouped query, only its `most` lowest values of `names`."""
    rank = f"DENSE_RANK() OVER (PARTITION BY task ORDER BY {', '.join(names)}) AS place"
    ranked = f"SELECT *, {rank} FROM ({grouped}) AS dtree_grouped"
    return f"SELECT * FROM ({ranked}) AS dtree_ranked WHERE place <= {most}"


def key_values(key: Key, cells: Cells) -> "pd.Index[Any]":
    """A key's values as text or as floats, whatever type the driver gave."""
    if key.is_text:
        return pd.Index(cells.astype("str"))
    return pd.Index(floats(cells) + 0.0)  # adding 0 turns −0 into 0
