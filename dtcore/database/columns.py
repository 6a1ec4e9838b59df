"""A table's typed columns in SQL.

The database itself compares a column that it stores as numbers or dates. The cells of any other
column are *looked up*: the table's summary lists all its different cells, Python reads them, and a
query names the cells that it means. For prices stored as text, `price ≤ 6` may thus become
`v0 IN ('$5', '$5.50')`. So no rule for reading a cell is ever written in SQL.
"""

import math
import sys
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from dtcore import text
from dtcore.arrays import Array
from dtcore.database.engine import Engine, ValueType
from dtcore.database.remote import RemoteTable
from dtcore.database.summary import MOST_NUMBERS, TableSummary
from dtcore.database.table import Key, key_values
from dtcore.errors import DtreeError
from dtcore.lazy import lazy
from dtcore.read import Cells, last_in_32_bits
from dtcore.table import LARGEST_WEIGHT, Condition, Relation
from dtcore.tree import NEVER, Field, Region, Split, TreeSql, case, float_literal, is_missing


@dataclass(frozen=True, eq=False)
class SqlColumn:
    """One column of a table in a database, read as a field."""

    field: Field
    summary: TableSummary
    position: int
    """The column's index among the table's columns."""
    listed: Array | None
    """Each listed cell's number or category code, or None if the summary does not list them."""
    may_be_missing: bool

    def require_usable(self) -> "SqlColumn":
        """Return the column, or refuse it if the database can neither compare nor look it up."""
        if problem := self.summary.problem(self.position, self.field.kind):
            raise DtreeError(f"'{self.field.name}' cannot be used: {problem}.")
        return self

    @property
    def engine(self) -> Engine:
        return self.summary.table.engine

    @property
    def held_as(self) -> ValueType:
        return self.summary.table.columns[self.position].type.held_as

    @lazy
    def is_looked_up(self) -> bool:
        return not self.summary.is_native(self.position, self.field.kind)

    @property
    def needs_grid(self) -> bool:
        """Whether the column has so many different values that it is counted in bins."""
        if self.is_looked_up:
            return False
        return self.listed is None or int(np.sum(~is_missing(self.listed))) > MOST_NUMBERS

    @property
    def cell_values(self) -> Array:
        """`listed`, where it cannot be None. A column that is looked up always has it."""
        assert self.listed is not None
        return self.listed

    # Expressions

    @lazy
    def key(self) -> Key:
        """What to group the rows by. `values_of` reads what comes back."""
        key = self.summary.keys[self.position]
        if not self.is_looked_up:
            for sentinel in self.field.missing_sentinels:
                key = Key(f"NULLIF({key.sql}, {self._number_literal(sentinel)})")
        return key

    @property
    def cell(self) -> str:
        """Like `key`, but whole numbers are not cast to doubles, and so are quicker to group."""
        if self.held_as in (ValueType.WHOLE, ValueType.BOOLEAN):
            return self.summary.table.sql_names[self.position]
        return self.key.sql

    @lazy
    def number(self) -> str:
        """The SQL for the column's value as a double, for arithmetic."""
        if not self.is_looked_up:
            return self.key.sql
        known = ~is_missing(self.cell_values)
        numbers = map(self._number_literal, self.cell_values[known])
        whens = zip(self._cell_literals(known), numbers, strict=True)
        return self.engine.as_double(case(whens, of=self.key.sql))

    # Conditions

    @lazy
    def is_missing(self) -> str:
        if self.is_looked_up:
            return self.is_one_of(is_missing(self.cell_values))
        return f"{self.key.sql} IS NULL"

    def is_one_of(self, chosen: Array) -> str:
        """The condition that a row has one of the listed cells that the mask `chosen` marks."""
        is_null = np.asarray(self.summary.listed[self.position].keys.isna())
        tests = []
        if literals := self._cell_literals(chosen & ~is_null):
            tests.append(f"{self.key.sql} IN ({', '.join(literals)})")
        if (chosen & is_null).any():
            tests.append(f"{self.key.sql} IS NULL")
        return f"({' OR '.join(tests)})" if tests else NEVER

    def cells_meaning(self, codes: Collection[int]) -> Array:
        """A mask of the listed cells that mean one of some categories."""
        return np.isin(self.cell_values, [*codes])

    def compared(self, sign: str, value: float) -> str:
        return f"{self.key.sql} {sign} {self._number_literal(value)}"

    def holds(self, condition: Condition) -> str:
        """A user's condition as SQL, which is false or NULL for a row that does not meet it."""
        if self.is_looked_up:
            return self.is_one_of(condition.holds(self.cell_values))
        match condition.relation:
            case Relation.MISSING:
                return self.is_missing
            case Relation.KNOWN:
                return f"NOT {self.is_missing}"
            case Relation.IN:
                return self._equals_any(condition.values)
            case Relation.NOT_IN:
                return f"NOT {self._equals_any(condition.values)}"
            case inequality:
                return self.compared(inequality.value, condition.values[0])

    def _equals_any(self, values: Sequence[float]) -> str:
        tests = [self.compared("=", value) for value in values]
        return f"({' OR '.join(tests)})"

    # Reading what a query gives

    def values_of(self, cells: Cells) -> Array:
        """Read cells that a query gave for the `key`, as floats with NaN for a missing value."""
        if not self.is_looked_up:
            return np.asarray(key_values(self.key, cells), float)
        values = np.where(is_missing(self.cell_values), np.nan, self.cell_values)
        return np.asarray(values[self.positions_of(cells)])

    def positions_of(self, cells: Cells) -> Array:
        """For cells that a query gave for the `key`, their indexes among the listed cells."""
        listed = self.summary.listed[self.position].keys
        positions = listed.get_indexer(key_values(self.key, cells))
        if (positions < 0).any():
            raise self.summary.table.rows_changed_error()
        return positions

    # Literals

    def _cell_literals(self, chosen: Array) -> list[str]:
        write = self.engine.literal if self.key.is_text else self._number_literal
        return [*map(write, self.summary.listed[self.position].keys[chosen])]

    def _number_literal(self, value: float) -> str:
        if math.isfinite(value):
            return float_literal(float(value))
        sign = "-" if value < 0 else ""
        if self.engine.has_nan:
            return self.engine.as_double(f"'{sign}Infinity'")
        return f"{sign}9e999"  # which SQLite reads as infinity


class SqlColumns(TreeSql):
    """The columns that a tree may use, by their indexes among its fields."""

    def __init__(
        self, fields: Sequence[Field], columns: Mapping[int, SqlColumn], are_new: bool = False
    ) -> None:
        """`are_new` says that the rows are not training's, and must go as in `Model.predict`."""
        self.fields = fields
        self._columns = columns
        self._by_name = {fields[index].name: column for index, column in columns.items()}
        self._are_new = are_new

    @classmethod
    def of(cls, table: RemoteTable) -> "SqlColumns":
        fields = [column.field for column in table.columns]
        columns = {}
        for index, field in enumerate(fields):
            # The sample may have missed a sentinel such as -999.
            has_sentinels = field.kind != "category" and bool(field.missing_sentinels)
            columns[index] = SqlColumn(
                field=field,
                summary=table.summary,
                position=index,
                listed=table.listed.get(index),
                may_be_missing=table.missing(index) > 0 or has_sentinels,
            )
        return cls(fields, columns)

    def __getitem__(self, index: int) -> SqlColumn:
        return self._columns[index]

    def is_missing(self, field: Field) -> str:
        column = self._by_name[field.name]
        return column.is_missing if column.may_be_missing else NEVER

    def within(self, field: Field, region: Region) -> str:
        column = self._by_name[field.name]
        if not region.takes_numbers:
            return NEVER
        if column.is_looked_up:
            values = column.cell_values
            is_above = (values > region.above) | (region.above == -math.inf)
            return column.is_one_of(is_above & (values <= region.up_to))
        tests = [
            column.compared(sign, self._threshold_for(threshold, column))
            for sign, threshold in ((">", region.above), ("<=", region.up_to))
            if math.isfinite(threshold)
        ]
        return " AND ".join(tests) if tests else f"{column.key.sql} IS NOT NULL"

    def _threshold_for(self, threshold: float, column: SqlColumn) -> float:
        """The threshold to write. In 32 bits 1.7 exceeds 1.7, but a new row's must pass ≤ 1.7."""
        if self._are_new and column.held_as is ValueType.FLOAT_32:
            return max(threshold, float(last_in_32_bits(threshold)))
        return threshold

    def among(self, field: Field, codes: Collection[int]) -> str:
        column = self._by_name[field.name]
        return column.is_one_of(column.cells_meaning(codes))

    def outside(self, field: Field, codes: Collection[int]) -> str:
        column = self._by_name[field.name]
        return column.is_one_of(~column.cells_meaning(codes))

    def shares_out(self, split: Split) -> bool:
        """Whether some row takes several branches: its value is missing, or is in no branch."""
        if split.missing_branch is not None:
            return False
        column = self._columns[split.column]
        if column.may_be_missing:
            return True
        named = [code for group in split.groups for code in group]
        return bool(split.groups) and not column.cells_meaning(named).all()

    def holds(self, condition: Condition) -> str:
        """A user's condition as SQL, which is false or NULL for a row that does not meet it."""
        return self._columns[condition.column].require_usable().holds(condition)


def is_finite(value: str) -> str:
    return f"ABS({value}) <= {float_literal(sys.float_info.max)}"


def is_true(condition: str) -> str:
    """The condition with false in place of NULL."""
    return f"COALESCE({condition}, {NEVER})"


def fails(condition: str) -> str:
    """The condition that another one is false or NULL."""
    return f"NOT {is_true(condition)}"


def is_bad_weight(value: str) -> str:
    """The condition that a weight is missing, negative or too large."""
    return fails(f"{value} BETWEEN 0 AND {LARGEST_WEIGHT}")


def check_rule(rule: str, rows_at_fault: int, flag: str) -> None:
    """Refuse the table if any rows break a rule. `flag` is the option that can leave them out."""
    if rows_at_fault:
        rows = text.plural(rows_at_fault, "row breaks", "rows break")
        raise DtreeError(f"{rule}, and {rows} that. Leave them out with {flag}.")
