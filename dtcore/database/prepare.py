"""Making the rows in a database ready for growing.

`prepare_rows`, in `fit/prepare.py`, has the steps. This module answers its questions with SQL.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from dtcore.arrays import Array
from dtcore.database.cache import CountCache
from dtcore.database.columns import SqlColumns, check_rule, fails, is_bad_weight, is_finite, is_true
from dtcore.database.counted_rows import CountedRows, HoldoutDraw, SqlTarget, sql_sum
from dtcore.database.dataset import DatabaseDataset, needs_every_row
from dtcore.database.grid import BinGrid
from dtcore.database.remote import RemoteTable, summarised, typed_remote_table, with_every_value
from dtcore.database.table import CHOSEN_ROWS
from dtcore.fit import (
    ChosenRows,
    MemoryDataset,
    RowCounts,
    check_division,
    prepare_rows,
    trained_schema,
)
from dtcore.lazy import lazy
from dtcore.options import Options
from dtcore.read import Cells, find_name
from dtcore.table import (
    NEARLY_ALL,
    Condition,
    check_holds_numbers,
    no_row_meets,
    notes_on_rows,
    numbers_the_rows,
    rows_meeting,
    too_many_classes,
    weight_rule,
)
from dtcore.tree import ALGORITHMS, ALWAYS, J48, ROWS, Missing, Target, UnusedRows, case, is_missing

_USUAL_DEPTH = 6
"""The default depth limit for a table too large for memory, whose full tree would be too."""


def prepare_in_database(table: RemoteTable, options: Options) -> DatabaseDataset:
    """Choose a table's rows by the options, and make a data set of them."""
    whole = table.whole
    conditions = [_condition_sql(typed, whole) for typed in options.where]
    meeting_where = chosen = _table_where(whole, options, conditions, typed=options.where)
    # As in memory, a row with a frequency of 0 is dropped, and so adds no category to its columns.
    if has_frequency := _frequency_is_not_zero(whole, options):
        typed = [*options.where, f"{options.frequency} > 0"]
        chosen = _table_where(whole, options, [*conditions, has_frequency], typed=typed)

    if chosen.summary.fits or _limits_size(options):
        return prepare_rows(_ChosenInDatabase(chosen, options, meeting_where.size))
    options = replace(options, max_depth=_USUAL_DEPTH)
    dataset = prepare_rows(_ChosenInDatabase(chosen, options, meeting_where.size))
    note = f"A table this large is grown to depth {_USUAL_DEPTH}; --max-depth chooses another."
    return replace(dataset, notes=(note, *dataset.notes))


def _limits_size(options: Options) -> bool:
    """Whether the options, or their algorithm, limit the tree's depth or its leaves."""
    preset_depth = ALGORITHMS[options.algorithm].limits.max_depth
    return options.max_depth is not None or preset_depth is not None or bool(options.max_leaves)


def _condition_sql(typed: str, table: RemoteTable) -> str:
    """A user's condition as SQL. One from a saved tree may name categories that the table lacks."""
    fields = [column.field for column in table.columns]
    condition = Condition.parse(typed, fields, lenient=typed in table.saved_conditions)
    return SqlColumns.of(table).holds(condition)


def _frequency_is_not_zero(table: RemoteTable, options: Options) -> str | None:
    """The SQL condition that a row's frequency is not 0, or None if no row need be tested."""
    if not options.frequency:
        return None
    frequency = SqlColumns.of(table)[find_name(options.frequency, table.names)].require_usable()
    if frequency.is_looked_up or (frequency.listed is not None and 0 not in frequency.listed):
        return None
    return fails(frequency.compared("=", 0))


def _table_where(
    whole: RemoteTable, options: Options, conditions: Sequence[str], *, typed: Sequence[str]
) -> RemoteTable:
    """The rows that meet some conditions in SQL, as a table of their own.

    `typed` has the same conditions as the user wrote them, for the error if no row meets them.
    """
    if not conditions:
        return whole
    condition = " AND ".join(conditions)

    def read() -> RemoteTable:
        raw = summarised(whole.origin, replace(whole.summary.table, condition=condition))
        if not raw.summary.size:
            raise no_row_meets(typed)
        raw = replace(raw, header=[column.field.source_name for column in whole.columns])
        # Columns keep their kinds, but one that is empty in these rows is not refused for that.
        fields = {
            index: column.field
            for index, column in enumerate(whole.columns)
            if raw.columns[index].notna().any()
        }
        table = typed_remote_table(whole.origin, raw, options, fields)
        return replace(table, notes=whole.notes, saved_conditions=options.where, chosen_from=whole)

    return whole.cached(condition, read)


class _ChosenInDatabase(ChosenRows[DatabaseDataset]):
    """The chosen rows of a table in a database. `table` holds only a sample of them."""

    table: RemoteTable

    def __init__(self, table: RemoteTable, options: Options, rows_meeting: int) -> None:
        """`rows_meeting` is how many rows meet `--where`, even if their frequency is 0."""
        super().__init__(table, options)
        self._rows_meeting = rows_meeting
        self._columns = SqlColumns.of(table)

    def representative(self) -> RemoteTable:
        return with_every_value(self.table)

    def count(self, target: Target) -> RowCounts:
        """Count and check the rows. That takes one query, or none if the summary has the answer."""
        table = self.table
        self._check_can_count(target)
        breaches = self._rules_and_breaches(target)
        target_column = self._columns[self.roles.target]
        summary_has_missing_count = (
            target_column.listed is not None or not target_column.may_be_missing
        )
        if summary_has_missing_count and not breaches:
            return RowCounts(table.size, UnusedRows(no_target=table.missing(self.roles.target)))

        frequency, weight = self._usable.frequency, self._usable.weight
        lacks_target = f"NOT ({self._has_target})"
        is_weightless = f"{self._has_target} AND {weight or 1} = 0"
        sums = [_sum_where(test, frequency) for test in (ALWAYS, lacks_target, is_weightless)]
        sums += [_sum_where(test, None) for test in breaches.values()]
        query = f"SELECT {', '.join(sums)} FROM {CHOSEN_ROWS}"
        result = table.cached(query, lambda: [*table.summary.table.run(query).iloc[0]])
        for rule, rows_at_fault in zip(breaches, result[3:], strict=True):
            check_rule(rule, int(rows_at_fault), "--where")
        chosen, no_target, weightless = map(int, result[:3])
        return RowCounts(chosen, UnusedRows(no_target, weightless))

    def _check_can_count(self, target: Target) -> None:
        """Refuse what only a table in memory allows."""
        if ALGORITHMS[self.options.algorithm] is J48:
            raise needs_every_row(self.table.summary, "J48", "Or give --algorithm c45.")
        if target.labels and self._columns[self.roles.target].listed is None:
            raise too_many_classes(self.table.columns[self.roles.target])

    def _rules_and_breaches(self, target: Target) -> dict[str, str]:
        """Each rule for the rows, in words, with the SQL condition that a row breaks it."""
        breaches = {}
        if frequency := self._usable.frequency:
            rule = f"'{self.options.frequency}' must hold whole numbers from 0 up"
            is_whole = f"{frequency} BETWEEN 0 AND 1e15 AND {frequency} = FLOOR({frequency})"
            breaches[rule] = fails(is_whole)
        if weight := self._usable.weight:
            rule = weight_rule(str(self.options.weight))
            breaches[rule] = f"{self._has_target} AND {is_bad_weight(weight)}"
        if not target.labels:
            rule = f"The target '{target.name}' must be finite"
            breaches[rule] = f"NOT {is_finite(self._columns[self.roles.target].number)}"
        return breaches

    @lazy
    def _has_target(self) -> str:
        column = self._columns[self.roles.target]
        return fails(column.is_missing) if column.may_be_missing else ALWAYS

    @lazy
    def _usable(self) -> CountedRows:
        """The rows that have a target and some weight."""
        frequency = self._amount_sql(self.roles.frequency, "--frequency")
        weight = self._amount_sql(self.roles.weight, "--weight")
        are_positive = [f"{amount} > 0" for amount in (frequency, weight) if amount]
        return CountedRows(
            summary=self.table.summary,
            columns=self._columns,
            conditions=(self._has_target, *are_positive),
            frequency=frequency,
            weight=weight,
        )

    def _amount_sql(self, column: int | None, flag: str) -> str | None:
        """The SQL for the frequencies or the weights, if there is a column of them."""
        if column is None:
            return None
        check_holds_numbers(self.table.columns[column], flag)
        return self._columns[column].number

    def notes(self, chosen: int) -> list[str]:
        return notes_on_rows(
            conditions=self.options.where,
            frequency=self.options.frequency,
            read=self.table.whole.size,
            kept=self._rows_meeting,
            repeated=chosen,
        )

    def weights(self) -> Array | None:
        """The sampled rows' weights times their frequencies, since the sample repeats no rows."""
        columns = (self.roles.frequency, self.roles.weight)
        amounts = [self.table.values[column] for column in columns if column is not None]
        return np.prod(amounts, axis=0) if amounts else None

    def held_out(self, rows: Array, y: Array, target: Target) -> Array:
        if draw := self._parts["holdout"].draw:
            return np.asarray(draw.held_in_sample(self.table.summary)[rows])
        assert self.options.holdout_where
        return np.asarray(rows_meeting([self.options.holdout_where], self.table)[rows])

    @lazy
    def _parts(self) -> dict[str, CountedRows]:
        """The usable rows, divided into `training` and any `holdout`."""
        options, usable = self.options, self._usable
        if options.holdout_where:
            condition = _condition_sql(options.holdout_where, self.table)
            return {
                "training": usable.meeting(fails(condition)),
                "holdout": usable.meeting(is_true(condition)),
            }
        if options.holdout:
            training = replace(usable, draw=HoldoutDraw(options.holdout, options.seed))
            return {"training": training, "holdout": replace(training, is_holdout=True)}
        return {"training": usable}

    def is_numbered(self) -> bool:
        column = self.table.columns[0]
        if not self.table.is_sample or column.field.kind != "number":
            return numbers_the_rows(column, slice(None))
        # A sample has only some of the numbers. They must all differ, and span the table's size.
        values = np.sort(column.values)
        size = self.table.size
        spans_table = values[0] < size / 100 and NEARLY_ALL <= size / (values[-1] or 1) < 1.01
        return bool(spans_table and np.diff(values).all() and not (values % 1).any())

    def dataset(self, local: MemoryDataset, chosen: int) -> DatabaseDataset:
        """Make the data set, with a query for each part's statistics, and more for filling in."""
        grids = self.table.cached("grids", self._grids)
        y = self._sql_target(local.target)
        parts = {name: self._cache(replace(rows, y=y), local) for name, rows in self._parts.items()}
        stats = [part.root_stats() for part in parts.values()]
        training_stats, holdout_stats = stats[0], stats[-1]  # the same, if there is no holdout
        check_division(self.options, training_stats[ROWS] > 0, holdout_stats[ROWS] > 0)

        dataset = DatabaseDataset(
            table=self.table,
            schema=local.schema,
            left_out=local.left_out,
            notes=local.notes,
            sample=local,
            parts=parts,
            grids=grids,
            chosen_rows=chosen,
        )
        fills = dataset.typical_values() if local.algorithm.missing is Missing.FILL else {}
        return replace(dataset, schema=trained_schema(local.schema, training_stats, fills))

    def _grids(self) -> dict[int, BinGrid]:
        return {
            index: BinGrid.of(column.values, is_date=column.field.kind == "date")
            for index, column in enumerate(self.table.columns)
            if self._columns[index].needs_grid
        }

    def _cache(self, rows: CountedRows, local: MemoryDataset) -> CountCache:
        """The cache for training or the holdout. It is reused for the same rows and target."""
        target = local.target

        def new_cache() -> CountCache:
            cache = CountCache(rows)
            sampled = local.y[np.union1d(local.train, local.holdout)]
            if rows.is_regression and len(sampled):
                one_group = np.zeros(len(sampled), int)
                stats = target.stats(sampled, None, None, group=one_group, groups=1)
                cache.root.estimate_centre(stats[0])
            return cache

        which_rows = (rows.conditions, rows.frequency, rows.weight, rows.draw, rows.is_holdout)
        return self.table.cached((which_rows, rows.y.sql, target.task), new_cache)

    def _sql_target(self, target: Target) -> SqlTarget:
        column = self._columns[self.roles.target]
        if not target.labels:
            return SqlTarget(target, column.number)
        class_values = np.unique(column.cell_values[~is_missing(column.cell_values)])

        def classes_of(cells: Cells) -> Array:
            values = column.values_of(cells)
            if not np.isin(values, class_values).all():
                raise self.table.summary.table.rows_changed_error()
            if column.field.kind == "category":
                return values.astype(np.intp)
            return np.asarray(class_values.searchsorted(values))

        return SqlTarget(target, column.cell, classes_of)


def _sum_where(condition: str, amount: str | None) -> str:
    """The SQL for the sum of an amount over the rows that meet a condition. None stands for 1."""
    return sql_sum(case([(condition, amount or 1)], otherwise=0))
