"""New rows that stay in their database, made ready for evaluating a tree.

The steps for reading them are in `table/evaluation_set.py`. Those steps see no rows, only each
column's different cells with their numbers of rows. What they decide is then put into SQL.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from dtcore.arrays import Array
from dtcore.database.cache import CountCache
from dtcore.database.columns import SqlColumn, SqlColumns, check_rule, is_bad_weight, is_finite
from dtcore.database.counted_rows import CountedRows, SqlTarget
from dtcore.database.remote import RemoteRaw
from dtcore.database.summary import TableSummary
from dtcore.database.table import DatabaseTable
from dtcore.errors import DtreeError
from dtcore.options import Options
from dtcore.read import Cells
from dtcore.table import (
    ONE_CLASS,
    CellTest,
    EvaluationReader,
    EvaluationRows,
    NewColumn,
    NewLabels,
    NewRows,
    NewTarget,
    weight_rule,
)
from dtcore.tree import ALWAYS, Schema, is_missing


@dataclass(frozen=True, eq=False)
class DatabaseEvaluationRows(EvaluationRows):
    """The rows to evaluate on, as caches that count them in their database."""

    all_rows: CountCache
    """All the rows, with `ONE_CLASS` for a target."""
    scored: CountCache | None
    """The rows that have a target, or None if no row can be scored."""


class DatabaseEvaluationReader(EvaluationReader):
    """Filters and weights new rows in a database, by building up the SQL that selects them.

    Its cells come from a `TableSummary`, which *lists* all the different cells of a column that has
    few. For any other column, the cells are those of the rows that the summary has drawn at random.
    """

    def __init__(self, raw: RemoteRaw, schema: Schema, options: Options) -> None:
        super().__init__(raw, schema, options, size=raw.summary.size)
        self._frequency: str | None = None
        self._weight: str | None = None
        self._use_summary(raw.summary)

    def keep_meeting(self, tests: Sequence[CellTest]) -> None:
        conditions = []
        for test in tests:
            column = self._sql_column(test.column)
            if column.is_looked_up:  # `holds` would take a category new to the tree for missing
                conditions.append(column.is_one_of(test.is_met))
            else:
                conditions.append(column.holds(test.condition))
        self._keep_where(conditions)

    def weigh(self, frequency: NewColumn | None, weight: NewColumn | None) -> None:
        self._frequency = self._amount_sql(frequency)
        self._weight = self._amount_sql(weight)
        self._keep_where([f"{amount} > 0" for amount in (self._frequency, self._weight) if amount])
        if self._frequency and self.size:
            self._use_summary(self._summary.repeated(self._frequency))

    def rows_per_cell(self, column: NewColumn) -> Array:
        return np.asarray(self.raw.row_counts[column.position])

    def evaluation_rows(
        self, new_rows: NewRows, target: NewTarget | None
    ) -> DatabaseEvaluationRows:
        used = {index: self.column(index) for index in new_rows.positions}
        columns = {index: self._sql_column(column) for index, column in used.items() if column}
        all_rows = CountedRows(
            summary=self._summary,
            columns=SqlColumns(self.schema.fields, columns, are_new=True),
            frequency=self._frequency,
            weight=self._weight,
        )
        scored = None
        unknown_weight = 0.0
        if target:
            column = self._sql_column(target.column)
            if target.y is not None:
                scored = CountCache(self._rows_with_target(all_rows, column, target.labels))
            if target.labels and target.labels.unknown:
                unknown = all_rows.meeting(column.is_one_of(target.labels.is_unknown))
                unknown_weight = float(ONE_CLASS.weight(CountCache(unknown).root_stats()))
        return DatabaseEvaluationRows(unknown_weight, all_rows=CountCache(all_rows), scored=scored)

    def _rows_with_target(
        self, rows: CountedRows, column: SqlColumn, labels: NewLabels | None
    ) -> CountedRows:
        """Keep the rows that have a known target in `column`, and set that as their `y`."""
        target = self.schema.target
        if labels is None:
            self._check(f"{target.name} must be finite", fault=f"NOT {is_finite(column.number)}")
            known = rows.meeting(f"{column.number} IS NOT NULL")
            return replace(known, y=SqlTarget(target, column.number))
        if column.listed is None:
            raise DtreeError(
                f"{target.name} has too many different values to be the tree's classes."
            )

        def classes_of(cells: Cells) -> Array:
            return np.asarray(labels.y[column.positions_of(cells)])

        is_class = labels.y >= 0
        known = rows.meeting(ALWAYS if is_class.all() else column.is_one_of(is_class))
        return replace(known, y=SqlTarget(target, column.cell, classes_of))

    def _amount_sql(self, column: NewColumn | None) -> str | None:
        """Check a column of frequencies or of weights, if there is one, and give its SQL."""
        if column is None:
            return None
        number = self._sql_column(column).number
        self._check(weight_rule(column.field.name), fault=is_bad_weight(number))
        return number

    def _sql_column(self, column: NewColumn) -> SqlColumn:
        is_listed = column.position in self._summary.listed
        has_missing = is_missing(column.values)[self.rows_per_cell(column) > 0].any()
        # The drawn rows may have missed a sentinel such as -999.
        may_hide_missing = not is_listed and column.field.missing_sentinels
        sql_column = SqlColumn(
            field=column.field,
            summary=self._summary,
            position=column.position,
            listed=column.values if is_listed else None,
            may_be_missing=bool(has_missing or may_hide_missing),
        )
        return sql_column.require_usable()

    def _check(self, rule: str, fault: str) -> None:
        """Refuse the table if any row meets `fault`, the SQL condition for breaking the `rule`."""
        check_rule(rule, self._table_where([fault]).size, flag="--query")

    def _keep_where(self, conditions: Sequence[str]) -> None:
        """Keep only the rows that meet some conditions. If any go, the rest are summarised anew."""
        if not conditions:
            return
        table = self._table_where(conditions)
        if table.size < self.size:
            self._use_summary(TableSummary.of(table))
            self.size = self._summary.size

    def _table_where(self, conditions: Sequence[str]) -> DatabaseTable:
        table = self._summary.table
        return replace(table, condition=" AND ".join([table.condition, *conditions]))

    def _use_summary(self, summary: TableSummary) -> None:
        """Work on the cells of this summary from now on."""
        self._summary = summary
        counted = [_counted_cells(summary, position) for position in range(len(summary.keys))]
        self.raw = replace(
            self.raw,
            columns=[cells for cells, _ in counted],
            row_counts=[rows for _, rows in counted],
        )


def _counted_cells(summary: TableSummary, position: int) -> tuple[Cells, Array]:
    """A column's cells, and how many rows each stands for.

    If the column is not listed, the known cells of the drawn rows stand for equal shares of the
    known rows, and one more cell stands for the missing rows.
    """
    if position in summary.listed:
        return summary.listed_cells(position), summary.listed[position].rows
    known = summary.sample[position].dropna()
    blank = summary.table.in_pandas_type(position, pd.Series([None]))
    missing_rows = summary.missing[position]
    rows_each = (summary.size - missing_rows) / max(len(known), 1)
    rows = np.append(np.full(len(known), rows_each), missing_rows)
    return pd.concat([known, blank], ignore_index=True), rows
