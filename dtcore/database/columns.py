"""A table's typed columns in SQL. Our rules for reading cells are never written there: a query
names the very cells that those rules have sorted out.
"""

import math
import sys
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from dtcore import text
from dtcore.arrays import Array
from dtcore.database.engine import Type
from dtcore.database.sample import RemoteTable, cannot_count, is_native
from dtcore.database.table import MOST_NUMBERS, Key, TableSummary, key_values
from dtcore.errors import DtreeError
from dtcore.lazy import lazy
from dtcore.table.cells import last_in_32_bits
from dtcore.table.conditions import Condition, Relation
from dtcore.tree.field import Field, is_missing
from dtcore.tree.region import Region
from dtcore.tree.split import Split
from dtcore.tree.sql import NEVER, TreeSql, case, float_literal


@dataclass(frozen=True, eq=False)
class SqlColumn:
    """One column. The database compares its values, or else each of its cells is *looked up*."""

    field: Field
    summary: TableSummary
    at: int
    listed: Array | None
    """The value of each listed cell: a number, or a category's code."""
    may_miss: bool

    def checked(self) -> "SqlColumn":
        """Itself, unless the database cannot compare or sum it."""
        if problem := cannot_count(self.field.kind, self.summary, self.at):
            raise DtreeError(f"'{self.field.name}' cannot be used: {problem}.")
        return self

    @lazy
    def is_looked_up(self) -> bool:
        return not is_native(self.field.kind, self.summary, self.at)

    @property
    def has_many_values(self) -> bool:
        return self.listed is None or int(np.sum(~is_missing(self.listed))) > MOST_NUMBERS

    @lazy
    def key(self) -> Key:
        """To group by. `values_of` reads what comes back."""
        key = self.summary.keys[self.at]
        for code in () if self.is_looked_up else self.field.missing_sentinels:
            key = Key(f"NULLIF({key.sql}, {self._number(code)})")
        return key

    @property
    def cell(self) -> str:
        """As the `key`, but whole numbers stay whole, which are quicker to group by."""
        is_whole = self.summary.table.columns[self.at].type in (Type.WHOLE, Type.TRUTH)
        return self.summary.table.cells[self.at] if is_whole else self.key.sql

    def values_of(self, cells: "pd.Series[Any]") -> Array:
        """As floats, with NaN for a missing value."""
        if not self.is_looked_up:
            return np.asarray(key_values(self.key, cells), float)
        assert self.listed is not None
        return np.where(is_missing(self.listed), np.nan, self.listed)[self.places_of(cells)]

    def places_of(self, cells: "pd.Series[Any]") -> Array:
        """Where each is among the listed cells."""
        places = self.summary.listed[self.at].keys.get_indexer(key_values(self.key, cells))
        if (places < 0).any():
            raise self.summary.table.changed()
        return places

    @lazy
    def number(self) -> str:
        """The value itself, for arithmetic."""
        if not self.is_looked_up:
            return self.key.sql
        assert self.listed is not None
        known = ~is_missing(self.listed)
        whens = zip(self._literals(known), map(self._number, self.listed[known]), strict=True)
        return self.summary.table.engine.as_double(case(whens, of=self.key.sql))

    @lazy
    def is_missing(self) -> str:
        if not self.is_looked_up:
            return f"{self.key.sql} IS NULL"
        assert self.listed is not None
        return self.is_one_of(is_missing(self.listed))

    def is_among(self, codes: Collection[int]) -> Array:
        """Which of the listed cells mean one of some categories."""
        assert self.listed is not None
        return np.isin(self.listed, [*codes])

    def is_one_of(self, chosen: Array) -> str:
        """The condition that the cell is among some of the listed ones."""
        is_null = np.asarray(self.summary.listed[self.at].keys.isna())
        literals = self._literals(chosen & ~is_null)
        tests = [f"{self.key.sql} IN ({', '.join(literals)})"] if literals else []
        tests += [f"{self.key.sql} IS NULL"] if (chosen & is_null).any() else []
        return f"({' OR '.join(tests)})" if tests else NEVER

    def compared(self, sign: str, value: float) -> str:
        return f"{self.key.sql} {sign} {self._number(value)}"

    def _literals(self, chosen: Array) -> list[str]:
        write = self.summary.table.engine.literal if self.key.is_text else self._number
        return [*map(write, self.summary.listed[self.at].keys[chosen])]

    def _number(self, value: float) -> str:
        if math.isfinite(value):
            return float_literal(float(value))
        engine, sign = self.summary.table.engine, "-" * (value < 0)
        return engine.as_double(f"'{sign}Infinity'") if engine.has_nan else f"{sign}9e999"


class SqlColumns(TreeSql):
    """The columns that a tree may use, by their places among its fields."""

    def __init__(
        self, fields: Sequence[Field], columns: Mapping[int, SqlColumn], are_new: bool = False
    ) -> None:
        """Rows that `are_new` to the tree go where `Model.predict` would send them."""
        self.fields, self.columns, self.are_new = fields, columns, are_new
        self._by_name = {fields[at].name: column for at, column in columns.items()}

    @classmethod
    def of(cls, table: RemoteTable) -> "SqlColumns":
        fields = [column.field for column in table.columns]
        columns = {
            at: SqlColumn(
                field,
                table.summary,
                at,
                table.listed.get(at),
                bool(table.missing(at) or (field.kind != "category" and field.missing_sentinels)),
            )
            for at, field in enumerate(fields)
        }
        return cls(fields, columns)

    def __getitem__(self, at: int) -> SqlColumn:
        return self.columns[at]

    def is_missing(self, field: Field) -> str:
        column = self._by_name[field.name]
        return column.is_missing if column.may_miss else NEVER

    def within(self, field: Field, region: Region) -> str:
        column = self._by_name[field.name]
        if not region.takes_numbers:
            return NEVER
        if column.is_looked_up:
            values = column.listed
            assert values is not None
            is_above = (values > region.above) | (region.above == -math.inf)
            return column.is_one_of(is_above & (values <= region.up_to))
        is_short = self.are_new and column.summary.table.columns[column.at].type is Type.FLOAT_32
        tests = [
            column.compared(sign, max(x, float(last_in_32_bits(x))) if is_short else x)
            for sign, x in ((">", region.above), ("<=", region.up_to))
            if math.isfinite(x)
        ]
        return " AND ".join(tests) or f"{column.key.sql} IS NOT NULL"

    def among(self, field: Field, codes: Collection[int]) -> str:
        column = self._by_name[field.name]
        return column.is_one_of(column.is_among(codes))

    def outside(self, field: Field, codes: Collection[int]) -> str:
        column = self._by_name[field.name]
        return column.is_one_of(~column.is_among(codes))

    def shares_out(self, split: Split) -> bool:
        """Whether some row takes several branches, for a missing value or an unnamed category."""
        if split.missing_branch is not None:
            return False
        column = self.columns[split.column]
        if column.may_miss or not split.groups:
            return column.may_miss
        return not column.is_among([code for group in split.groups for code in group]).all()

    def holds(self, condition: Condition) -> str:
        return holds(self.columns[condition.column], condition)


def holds(column: SqlColumn, condition: Condition) -> str:
    """A typed condition. Where it does not hold, it may also be NULL."""
    relation, values = condition.relation, condition.values
    if column.is_looked_up:
        assert column.listed is not None
        return column.is_one_of(condition.holds(column.listed))
    if relation in (Relation.MISSING, Relation.KNOWN):
        return f"{'NOT ' * (relation is Relation.KNOWN)}{column.is_missing}"
    if relation in (Relation.IN, Relation.NOT_IN):
        equal = " OR ".join(column.compared("=", value) for value in values)
        return f"{'NOT ' * (relation is Relation.NOT_IN)}({equal})"
    return column.compared(relation.value, values[0])


def is_finite(value: str) -> str:
    return f"ABS({value}) <= {float_literal(sys.float_info.max)}"


def is_true(condition: str) -> str:
    """A condition that is never NULL, and so can be negated."""
    return f"COALESCE({condition}, {NEVER})"


def refuse(rule: str, rows_at_fault: int, flag: str) -> None:
    """A database's rows have no numbers to name them by, so they are counted."""
    if rows_at_fault:
        rows = text.plural(rows_at_fault, "row breaks", "rows break")
        raise DtreeError(f"{rule}, and {rows} that. Leave them out with {flag}.")
