"""New rows in a database, made ready for evaluating a tree."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from dtcore.columns.column import is_missing
from dtcore.columns.condition import Condition, column_and_sign
from dtcore.database.columns import SqlColumn, SqlColumns, holds, is_finite, is_true, refuse
from dtcore.database.counting import CountCache
from dtcore.database.population import Population
from dtcore.database.query import Outcome
from dtcore.engines.survey import TableSummary
from dtcore.errors import DtreeError
from dtcore.options import Options
from dtcore.read.raw import Cells, Raw
from dtcore.training.new_labels import Meanings, NewLabels
from dtcore.training.new_rows import NewColumn, NewRows
from dtcore.training.new_sample import ONE_CLASS, NewSample, SampleReader
from dtcore.training.schema import Schema
from dtcore.training.weights import is_weight, weight_rule
from dtcore.util.arrays import Array
from dtcore.util.sql import ALWAYS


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

    def __init__(self, raw: Raw, schema: Schema, options: Options) -> None:
        assert raw.survey is not None
        super().__init__(raw, schema, options)
        self._take(raw.survey)

    def _take(self, survey: TableSummary) -> None:
        self.survey, found = survey, [_cells(survey, at) for at in range(len(survey.keys))]
        columns, rows = zip(*found, strict=True)
        self.raw = replace(self.raw, columns=[*columns], rows=rows)

    def sample(
        self, conform: Callable[[Raw, Options], NewRows], meanings: Meanings
    ) -> CountedSample:
        schema = self.schema
        if not self.survey.size:
            raise DtreeError("The table has no rows to evaluate the tree on.")
        outside = self._left_out([*map(self._condition, schema.options.where)])
        self._note_outside(outside, self.survey.size)
        amounts = [self._in_sql(own) if own else None for own in self._amount_columns()]
        for amount in filter(None, amounts):
            self._refuse(f"NOT {is_true(is_weight(amount.number))}", weight_rule(amount.field.name))
        weightless = self._left_out([f"{own.number} > 0" for own in amounts if own])
        self._note_weightless(weightless, self.survey.size)
        if amounts[0]:
            self._take(self.survey.repeated(amounts[0].number))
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
            return CountCache(self.survey, columns, population.meeting(*conditions), outcome)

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
        survey, at = self.survey, column.at
        listed = column.values if at in survey.listed else None
        may_miss = is_missing(column.values)[self._rows_of(column) > 0].any()
        may_miss |= listed is None and bool(column.field.missing_sentinels)
        return SqlColumn(column.field, survey, at, listed, bool(may_miss)).checked()

    def _condition(self, typed: str) -> str:
        met, fields = self._meets(typed), self.schema.fields
        column = self._column(column_and_sign(typed, [field.name for field in fields])[0])
        assert column is not None
        if (own := self._in_sql(column)).is_looked_up:
            return own.is_one_of(met)
        return holds(own, Condition.parse(typed, fields))

    def _left_out(self, conditions: list[str]) -> int:
        """Narrow the table to the rows that meet some conditions, and count those that go."""
        before = self.survey
        if conditions:
            condition = " AND ".join([before.table.condition, *conditions])
            if replace(before.table, condition=condition).size < before.size:
                self._take(TableSummary.of(replace(before.table, condition=condition)))
        return before.size - self.survey.size

    def _refuse(self, fault: str, rule: str) -> None:
        table = self.survey.table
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


def _cells(survey: TableSummary, at: int) -> tuple[Cells, Array]:
    """A column's cells, and the rows that each stands for. With many, it is those of the sample."""
    if at in survey.listed:
        return survey.listed_cells(at), survey.listed[at].rows
    known, missing = survey.sample[at].dropna(), survey.missing[at]
    cells = pd.concat([known, survey.table.typed(at, pd.Series([None]))], ignore_index=True)
    return cells, np.append(
        np.full(len(known), (survey.size - missing) / max(len(known), 1)), missing
    )
