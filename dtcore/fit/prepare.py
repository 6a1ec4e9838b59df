"""Making a table ready for growing: its target, its unused rows, its holdout and its features.

`prepare_rows` has the steps, for a table in memory and for one in a database alike. It works on the
rows that the table holds, which may be only a sample. For anything that depends on all the rows,
it asks a `ChosenRows`.
"""

from abc import ABC, abstractmethod
from dataclasses import replace
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from dtcore.arrays import Array
from dtcore.errors import DtreeError
from dtcore.fit.memory import MemoryDataset, TableDataset
from dtcore.options import Options
from dtcore.table import (
    Roles,
    Table,
    as_target,
    check_holds_numbers,
    check_weights,
    choose_features,
    column_and_operator,
    draw_holdout,
    numbers_the_rows,
    rows_meeting,
    select_rows,
    selection_notes,
    sorted_by_value,
)
from dtcore.tree import Regression, Schema, Target, UnusedRows, algorithm_for, is_missing

D = TypeVar("D", bound=TableDataset)


class RowCounts(NamedTuple):
    """How many rows were chosen, and how many are unusable. A row of frequency 3 counts as 3."""

    chosen: int
    unused: UnusedRows


class ChosenRows(ABC, Generic[D]):
    """The rows that `--where` and `--frequency` have chosen, in memory or in a database.

    Arrays cover only the rows that `table` holds. `D` is the type of data set that is made.
    """

    def __init__(self, table: Table, options: Options) -> None:
        self.table = table
        self.options = options
        self.roles = Roles.of(table, options)

    @abstractmethod
    def representative(self) -> Table:
        """The table from which to find the classes and the identifiers.

        It begins with the rows of `table`. A database adds rows for values that its sample lacks.
        """

    @abstractmethod
    def count(self, target: Target) -> RowCounts:
        """Count all the rows, and refuse any whose frequency, weight or target is not allowed."""

    @abstractmethod
    def notes(self, chosen: int) -> list[str]:
        """Notes for the user on how the rows were chosen, given how many there are."""

    @abstractmethod
    def weights(self) -> Array | None:
        """Each row's weight, or None if all rows weigh the same."""

    @abstractmethod
    def held_out(self, rows: Array, y: Array, target: Target) -> Array:
        """For each of the usable rows, whether it is in the holdout that the options ask for."""

    @abstractmethod
    def is_numbered(self) -> bool:
        """Whether the first column is a row number."""

    @abstractmethod
    def dataset(self, local: MemoryDataset, chosen: int) -> D:
        """The data set of all the rows, with a complete schema. `local` has the table's rows."""


def prepare_rows(rows: ChosenRows[D]) -> D:
    """Give the columns their roles, and divide the rows into training, holdout and unused."""
    table, options, roles = rows.table, rows.options, rows.roles
    representative = rows.representative()
    target, y = as_target(representative, roles.target, options)
    y = y[: table.rows]

    chosen, unused = rows.count(target)
    if chosen <= unused.total:
        raise DtreeError(
            f"Every row with a {target.name} has a weight or frequency of zero. Correct it."
        )
    weights = rows.weights()
    is_usable = ~is_missing(y)
    if weights is not None:
        is_usable &= weights > 0
    usable = np.flatnonzero(is_usable)

    if options.holdout or options.holdout_where:
        is_held = rows.held_out(usable, y, target)
        train, holdout = usable[~is_held], usable[is_held]
    else:
        train, holdout = usable, usable[:0]

    judged_rows = np.append(train, np.arange(table.rows, representative.rows))
    features, left_out = choose_features(
        representative, options, roles, train=judged_rows, is_numbered=rows.is_numbered()
    )
    schema = _schema(table, options, target=target, features=features, unused=unused)
    local = MemoryDataset(
        table=table,
        schema=schema,
        left_out=left_out,
        notes=(*rows.notes(chosen), *unused.notes(target.name), *_holdout_notes(schema)),
        y=y,
        row_weight=weights,
        train=train,
        holdout=holdout,
    )
    return rows.dataset(local, chosen)


def _schema(
    table: Table, options: Options, *, target: Target, features: tuple[int, ...], unused: UnusedRows
) -> Schema:
    """The schema, without the parts that `trained_schema` adds from the training rows."""
    fields = tuple(column.field for column in table.columns)
    algorithm = algorithm_for(options, isinstance(target, Regression))
    return Schema(
        origin=table.origin,
        fields=fields,
        features=features,
        target=target,
        options=options,
        algorithm=algorithm,
        fills={},
        has_missing=frozenset(index for index in range(len(fields)) if table.missing(index)),
        unused=unused,
        charged=tuple(index for index in features if algorithm.may_charge(fields[index])),
    )


def _holdout_notes(schema: Schema) -> list[str]:
    """Warn if the holdout is chosen by a feature of dates, since a tree cannot extrapolate."""
    condition = schema.options.holdout_where
    if not condition:
        return []
    column, _ = column_and_operator(condition, [field.name for field in schema.fields])
    field = schema.fields[column]
    if field.kind != "date" or column not in schema.features:
        return []
    return [
        f"{field.name} chooses the holdout, so a split on it may send every holdout row one way; "
        "--ignore leaves it out."
    ]


def check_division(options: Options, has_training: bool, has_holdout: bool) -> None:
    """Refuse a holdout that leaves one of the two parts with no rows."""
    if has_training and has_holdout:
        return
    subject = "No row" if has_training else "Every row"
    if options.holdout_where:
        predicate = f"meets '{options.holdout_where}'"
    else:
        predicate = f"was drawn for --holdout {options.holdout}"
    raise DtreeError(f"{subject} {predicate}. A holdout is only some of them.")


# Rows in memory


def prepare_in_memory(table: Table, options: Options, by_position: bool = False) -> MemoryDataset:
    """The data set of the table's rows that the options choose.

    `by_position` draws a holdout by the rows' order, as trees of format version 1 did.
    """
    return prepare_rows(_ChosenInMemory(select_rows(table, options), options, by_position))


class _ChosenInMemory(ChosenRows[MemoryDataset]):
    """Chosen rows that are all in the table, each repeated as often as its frequency says."""

    def __init__(self, table: Table, options: Options, by_position: bool) -> None:
        super().__init__(table, options)
        self._by_position = by_position

    def representative(self) -> Table:
        return self.table

    def count(self, target: Target) -> RowCounts:
        table, roles = self.table, self.roles
        weightless = 0
        if roles.weight is not None:
            column = table.columns[roles.weight]
            has_target = ~is_missing(table.values[roles.target])
            check_holds_numbers(column, "--weight")
            check_weights(column.field, column.values, table.row_name, used=has_target)
            weightless = int(np.count_nonzero(has_target & (column.values == 0)))
        return RowCounts(table.rows, UnusedRows(table.missing(roles.target), weightless))

    def notes(self, chosen: int) -> list[str]:
        return selection_notes(self.table, self.options)

    def weights(self) -> Array | None:
        return None if self.roles.weight is None else self.table.values[self.roles.weight]

    def held_out(self, rows: Array, y: Array, target: Target) -> Array:
        options = self.options
        if options.holdout_where:
            is_held = np.asarray(rows_meeting([options.holdout_where], self.table)[rows])
            check_division(options, has_training=not is_held.all(), has_holdout=bool(is_held.any()))
            return is_held
        assert options.holdout is not None
        ordered = rows if self._by_position else sorted_by_value(self.table, rows)
        is_held = np.zeros(len(y), bool)
        is_held[ordered] = draw_holdout(
            y[ordered], options.holdout, options.seed, regression=isinstance(target, Regression)
        )
        return np.asarray(is_held[rows])

    def is_numbered(self) -> bool:
        selection = self.table.selection
        unrepeated = selection.kept if selection else slice(None)
        return numbers_the_rows(self.table.whole.columns[0], unrepeated)

    def dataset(self, local: MemoryDataset, chosen: int) -> MemoryDataset:
        schema = replace(local.schema, by_position=self._by_position)
        return replace(local, schema=schema).trained_on(local.train, local.holdout)
