"""Making the rows in a database ready for growing a tree, or for evaluating one."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from dtcore.arrays import Array, where
from dtcore.database.columns import SqlColumn, SqlColumns, holds, is_finite, is_true, refuse
from dtcore.database.counting import CountCache, Draw, Outcome, Population, total
from dtcore.database.dataset import DatabaseDataset, Part, fills_of, needs_every_row
from dtcore.database.grid import Grid
from dtcore.database.sample import (
    RemoteRaw,
    RemoteTable,
    summarised,
    typed_sample,
    with_every_value,
)
from dtcore.database.table import CHOSEN_ROWS, TableSummary
from dtcore.errors import DtreeError
from dtcore.fit.memory import MemoryDataset, trained
from dtcore.options import Options
from dtcore.read.names import find
from dtcore.read.raw import Cells, Raw
from dtcore.table import prepare as in_memory
from dtcore.table.conditions import Condition, column_and_sign, meets, notes_on_rows
from dtcore.table.identifiers import NEARLY_ALL, counts_rows
from dtcore.table.new_rows import NewColumn, NewRows
from dtcore.table.new_sample import ONE_CLASS, Meanings, NewLabels, NewSample, SampleReader
from dtcore.table.prepare import is_weight, too_many_classes, weight_rule
from dtcore.tree.algorithms import ALGORITHMS, J48, Missing
from dtcore.tree.field import is_missing
from dtcore.tree.schema import Schema, UnusedRows
from dtcore.tree.sql import ALWAYS, case
from dtcore.tree.target import DEVIATION, MEAN, ROWS, Classification, Target

# Giving a table its roles, wherever its rows are.


USUAL_DEPTH = 6
"""Of a table that does not fit in memory. Grown out, its tree would not fit either."""


def prepare_in_database(table: RemoteTable, options: Options) -> DatabaseDataset:
    """Give the table's columns and rows their roles. Rows are chosen from the whole table."""
    conditions = [_condition(typed, table.whole) for typed in options.where]
    met = _selected(table.whole, conditions, options)
    if options.frequency:  # as in memory, a row that counts no times is not there at all
        counts = SqlColumns.of(table.whole)[find(options.frequency, table.names)].checked()
        if not counts.is_looked_up and (counts.listed is None or 0 in counts.listed):
            conditions.append(f"NOT {is_true(counts.compared('=', 0))}")
    counted = _selected(table.whole, conditions, options)
    return _Preparing(counted, met.size, options).dataset()


def _selected(whole: RemoteTable, conditions: list[str], options: Options) -> RemoteTable:
    """The rows that meet the conditions, surveyed and typed as a table of their own."""
    if not (condition := " AND ".join(conditions)):
        return whole
    narrowed = replace(whole.summary.table, condition=condition)

    def typed() -> RemoteTable:
        raw = summarised(whole.origin, narrowed)
        if not raw.summary.size:
            asked = [*options.where, f"{options.frequency} > 0"][: len(conditions)]
            raise DtreeError(f"No row meets {' and '.join(asked)}. Change --where.")
        raw = replace(raw, header=[column.field.source_name for column in whole.columns])
        # A column of numbers or dates that these rows lack is not refused for that.
        fields = enumerate(column.field for column in whole.columns)
        trained = {at: field for at, field in fields if raw.columns[at].notna().any()}
        table = typed_sample(whole.origin, raw, options, trained)
        return replace(table, notes=whole.notes, chosen_from=whole, saved_conditions=options.where)

    return whole.once(condition, typed)


def _condition(typed: str, table: RemoteTable) -> str:
    fields = [column.field for column in table.columns]
    condition = Condition.parse(typed, fields, lenient=typed in table.saved_conditions)
    return holds(SqlColumns.of(table)[condition.column].checked(), condition)


class _Preparing:
    """The steps of `memory.prepare`, with what they ask of the rows asked of the database."""

    def __init__(self, table: RemoteTable, met: int, options: Options) -> None:
        """So many rows have `met` the conditions."""
        self.table, self.options, self.notes = table, options, list[str]()
        self.met = met
        self.summary: TableSummary = table.summary
        self.columns, self.padded = SqlColumns.of(table), with_every_value(table)
        self.roles = in_memory.Roles.of(table, options)

    def dataset(self) -> DatabaseDataset:
        table, roles, options = self.table, self.roles, self._with_usual_depth()
        target, y = in_memory.outcome_of(self.padded, options, roles.target)
        if ALGORITHMS[options.algorithm] is J48:
            raise needs_every_row(self.summary, "J48", "Or give --algorithm c45.")
        y, outcome = y[: table.rows], self._outcome(target)
        population, size, unused = self._population(outcome)
        weight = self._sample_weight()
        usable = ~is_missing(y) & (weight is None or weight > 0)
        populations, held = self._divided(population)
        rows = {"training": where(usable & ~held), "holdout": where(usable & held)}
        made_up = np.arange(table.rows, self.padded.rows)
        features, left_out = in_memory.features_of(
            self.padded, options, roles, np.append(rows["training"], made_up), self._counts_rows()
        )
        grids = self.table.once(Grid, self._grids)
        parts = {
            name: Part(self._counter(own, outcome, y[usable]), grids, table.values, rows[name])
            for name, own in populations.items()
        }
        totals = [part.counter.stats([part.counter.root])[0] for part in parts.values()]
        in_memory.check_division(options, totals[0][ROWS] > 0, totals[-1][ROWS] > 0)
        schema = in_memory.schema_of(table, features, target, options, unused)
        self.notes += in_memory.holdout_notes(schema)
        sample = MemoryDataset(
            table,
            schema,
            left_out,
            y=y,
            row_weight=weight,
            train=rows["training"],
            holdout=rows["holdout"],
        )
        dataset = DatabaseDataset(
            table=table,
            schema=schema,
            left_out=left_out,
            notes=tuple(self.notes),
            sample=sample,
            parts=parts,
            chosen_rows=size,
        )
        fills = fills_of(dataset) if schema.algorithm.missing is Missing.FILL else {}
        return replace(dataset, schema=trained(schema, totals[0], fills))

    def _with_usual_depth(self) -> Options:
        options, limit = self.options, ALGORITHMS[self.options.algorithm].limits.max_depth
        is_limited = options.max_depth is not None or options.max_leaves or limit is not None
        if is_limited or self.summary.fits:
            return options
        self.notes.append(
            f"A table this large is grown to depth {USUAL_DEPTH}; --max-depth chooses another."
        )
        return replace(options, max_depth=USUAL_DEPTH)

    def _outcome(self, target: Target) -> Outcome:
        column = self.columns[self.roles.target].checked()
        if not isinstance(target, Classification):
            return Outcome(target, column.number)
        if column.listed is None:
            raise too_many_classes(self.table.columns[self.roles.target])
        classes = np.unique(column.listed[~is_missing(column.listed)])

        def classes_of(cells: "pd.Series[Any]") -> Array:
            values = column.values_of(cells)
            if not np.isin(values, classes).all():
                raise self.summary.table.changed()
            is_coded = column.field.kind == "category"
            return values.astype(np.intp) if is_coded else classes.searchsorted(values)

        return Outcome(target, column.cell, classes_of)

    def _population(self, outcome: Outcome) -> tuple[Population, int, UnusedRows]:
        """The rows that have a target and some weight, and how many rows the table stands for."""
        table, roles, options = self.table, self.roles, self.options
        frequency = self._amount(roles.frequency, "--frequency")
        weight, target = self._amount(roles.weight, "--weight"), self.columns[roles.target]
        has_target = f"NOT {is_true(target.is_missing)}" if target.may_miss else ALWAYS
        faults = {}  # each rule, and the condition that a row breaks it
        if frequency:
            is_whole = f"{frequency} BETWEEN 0 AND 1e15 AND {frequency} = FLOOR({frequency})"
            rule = f"'{options.frequency}' must hold whole numbers from 0 up"
            faults[rule] = f"NOT {is_true(is_whole)}"
        if weight:
            rule = weight_rule(str(options.weight))
            faults[rule] = f"{has_target} AND NOT {is_true(is_weight(weight))}"
        if outcome.classes_of is None:
            rule = f"The target '{outcome.target.name}' must be finite"
            faults[rule] = f"NOT {is_finite(outcome.sql)}"

        size, no_target, weightless = table.size, table.missing(roles.target), 0
        if faults or (target.may_miss and target.listed is None):
            kinds = ALWAYS, f"NOT ({has_target})", f"{has_target} AND {weight or 1} = 0"
            sums = [total(case([(test, frequency or 1)], 0)) for test in kinds]
            sums += [total(case([(test, 1)], 0)) for test in faults.values()]
            sql = f"SELECT {', '.join(sums)} FROM {CHOSEN_ROWS}"
            found = self.table.once(sql, lambda: [*self.summary.table.run(sql).iloc[0]])
            for rule, rows_at_fault in zip(faults, found[3:], strict=True):
                refuse(rule, int(rows_at_fault), "--where")
            size, no_target, weightless = map(int, found[:3])
        self.notes += notes_on_rows(
            table.whole.size, self.met, options.where, options.frequency, size
        )
        unused = UnusedRows(no_target, weightless)
        in_memory.check_unused(outcome.target, size, unused)
        self.notes += unused.notes(outcome.target.name)
        conditions = [has_target, *(f"{own} > 0" for own in (frequency, weight) if own)]
        return Population(tuple(conditions), frequency, weight), size, unused

    def _amount(self, at: int | None, flag: str) -> str | None:
        if at is None:
            return None
        in_memory.check_numbers(self.table, at, flag)
        return self.columns[at].checked().number

    def _sample_weight(self) -> Array | None:
        """In the sample, a frequency is one more weight."""
        amounts = self.roles.frequency, self.roles.weight
        own = [self.table.values[at] for at in amounts if at is not None]
        return np.prod(own, axis=0) if own else None

    def _divided(self, population: Population) -> tuple[dict[str, Population], Array]:
        """The parts, and which rows of the sample are held out."""
        options = self.options
        if options.holdout_where:
            met = is_true(_condition(options.holdout_where, self.table))
            both = population.meeting(f"NOT {met}"), population.meeting(met)
            held = meets(options.holdout_where, self.table)
        elif options.holdout:
            draw = Draw(options.holdout, options.seed)
            both = replace(population, draw=draw), replace(population, draw=draw, is_holdout=True)
            held = draw.holds_out(self.summary)
        else:
            return {"training": population}, np.zeros(self.table.rows, bool)
        return dict(zip(("training", "holdout"), both, strict=True)), held

    def _counts_rows(self) -> bool:
        """Whether the first column numbers the rows. A sample has only some of the numbers."""
        column, size = self.table.columns[0], self.table.size
        if not self.table.is_sample or column.field.kind != "number":
            return counts_rows(column, slice(None))
        values = np.sort(column.values)
        is_spread = values[0] < size / 100 and NEARLY_ALL <= size / (values[-1] or 1) < 1.01
        return bool(is_spread and np.diff(values).all() and not (values % 1).any())

    def _grids(self) -> dict[int, Grid]:
        return {
            at: Grid.of(column.values, column.field.kind == "date")
            for at, column in enumerate(self.table.columns)
            if not self.columns[at].is_looked_up and self.columns[at].has_many_values
        }

    def _counter(self, population: Population, outcome: Outcome, sampled: Array) -> CountCache:
        """Other settings for the same rows and target get the same one, with all its counts."""

        def new() -> CountCache:
            counter = CountCache(self.summary, self.columns, population, outcome)
            if counter.is_regression and len(sampled):
                stats = outcome.target.stats(sampled, None, None, np.zeros(len(sampled), int), 1)
                counter.root.guess = stats.item(MEAN), stats.item(DEVIATION)
            return counter

        return self.table.once((population, outcome.sql, outcome.classes_of is None), new)


# New rows in a database, made ready for evaluating a tree.


@dataclass(frozen=True, eq=False)
class CountedSample(NewSample):
    """Its arrays have an element for each of the target's cells, and the counters have the rest."""

    everyone: CountCache
    scored: CountCache | None
    """Of the rows that have a target."""
    weight_of_unknown: float

    @property
    def unknown_weight(self) -> float:
        return self.weight_of_unknown


class CountedReader(SampleReader):
    """Reads each column's different cells as the tree's data was read, and counts by those."""

    def __init__(self, raw: RemoteRaw, schema: Schema, options: Options) -> None:
        super().__init__(raw, schema, options)
        self._take(raw.summary)

    def _take(self, summary: TableSummary) -> None:
        self.summary, found = summary, [_cells(summary, at) for at in range(len(summary.keys))]
        columns, rows = zip(*found, strict=True)
        self.raw = replace(self.raw, columns=[*columns], rows=rows)

    def sample(
        self, conform: Callable[[Raw, Options], NewRows], meanings: Meanings
    ) -> CountedSample:
        schema = self.schema
        if not self.summary.size:
            raise DtreeError("The table has no rows to evaluate the tree on.")
        outside = self._left_out([*map(self._condition, schema.options.where)])
        self._note_outside(outside, self.summary.size)
        amounts = [self._in_sql(own) if own else None for own in self._amount_columns()]
        for amount in filter(None, amounts):
            self._refuse(f"NOT {is_true(is_weight(amount.number))}", weight_rule(amount.field.name))
        weightless = self._left_out([f"{own.number} > 0" for own in amounts if own])
        self._note_weightless(weightless, self.summary.size)
        if amounts[0]:
            self._take(self.summary.repeated(amounts[0].number))
        rows = conform(self.raw, self.options)
        self.notes += rows.cautions
        y, labels = self._target(meanings, None)
        changes = [*self._changes(rows, None)]

        used = (at for at, values in enumerate(rows.values) if len(values))
        found = {at: self._in_sql(own) for at in used if (own := self._column(at))}
        columns = SqlColumns(schema.fields, found, are_new=True)
        frequency, weight = (own.number if own else None for own in amounts)
        population = Population((), frequency, weight)

        def counter(outcome: Outcome, *conditions: str) -> CountCache:
            return CountCache(self.summary, columns, population.meeting(*conditions), outcome)

        def sizes(*conditions: str) -> CountCache:
            return counter(Outcome(ONE_CLASS, "0", lambda c: np.zeros(len(c), int)), *conditions)

        scored, unknown, cells = None, 0.0, np.ones(0)
        if (column := self._column(schema.target_column)) and (y is not None or labels):
            target, cells = self._in_sql(column), self._rows_of(column)
            if y is not None:
                scored = counter(*self._outcome(target, labels))
            if labels and labels.unknown:
                others = sizes(target.is_one_of(labels.is_unknown))
                unknown = others.stats([others.root]).item(-1)
        ones = np.ones(len(cells)) if weight else None
        figures = cells, ones, y, labels, changes, outside, (*dict.fromkeys(self.notes),)
        return CountedSample([], len(cells), *figures, sizes(), scored, unknown)

    def _rows_of(self, column: NewColumn) -> Array:
        return np.asarray(self.raw.rows[column.at])

    def _in_sql(self, column: NewColumn) -> SqlColumn:
        summary, at = self.summary, column.at
        listed = column.values if at in summary.listed else None
        may_miss = is_missing(column.values)[self._rows_of(column) > 0].any()
        may_miss |= listed is None and bool(column.field.missing_sentinels)
        return SqlColumn(column.field, summary, at, listed, bool(may_miss)).checked()

    def _condition(self, typed: str) -> str:
        met, fields = self._meets(typed), self.schema.fields
        column = self._column(column_and_sign(typed, [field.name for field in fields])[0])
        assert column is not None
        if (own := self._in_sql(column)).is_looked_up:
            return own.is_one_of(met)
        return holds(own, Condition.parse(typed, fields))

    def _left_out(self, conditions: list[str]) -> int:
        """Narrow the table to the rows that meet some conditions, and count those that go."""
        before = self.summary
        if conditions:
            condition = " AND ".join([before.table.condition, *conditions])
            if replace(before.table, condition=condition).size < before.size:
                self._take(TableSummary.of(replace(before.table, condition=condition)))
        return before.size - self.summary.size

    def _refuse(self, fault: str, rule: str) -> None:
        table = self.summary.table
        refuse(rule, replace(table, condition=f"{table.condition} AND {fault}").size, "--query")

    def _outcome(self, column: SqlColumn, labels: NewLabels | None) -> tuple[Outcome, str]:
        """The target, and the condition that a row has one."""
        target = self.schema.target
        if labels is None:
            self._refuse(f"NOT {is_finite(column.number)}", f"{target.name} must be finite")
            return Outcome(target, column.number), f"{column.number} IS NOT NULL"
        if column.listed is None:
            raise DtreeError(
                f"{target.name} has too many different values to be the tree's classes."
            )

        def classes_of(cells: Cells) -> Array:
            return np.asarray(labels.y[column.places_of(cells)])

        is_all = (labels.y >= 0).all()
        known = ALWAYS if is_all else column.is_one_of(labels.y >= 0)
        return Outcome(target, column.cell, classes_of), known


def _cells(summary: TableSummary, at: int) -> tuple[Cells, Array]:
    """A column's cells, and the rows that each stands for. With many, it is those of the sample."""
    if at in summary.listed:
        return summary.listed_cells(at), summary.listed[at].rows
    known, missing = summary.sample[at].dropna(), summary.missing[at]
    cells = pd.concat([known, summary.table.typed(at, pd.Series([None]))], ignore_index=True)
    return cells, np.append(
        np.full(len(known), (summary.size - missing) / max(len(known), 1)), missing
    )
