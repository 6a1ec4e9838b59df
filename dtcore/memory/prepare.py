"""Giving a table's columns and rows their roles: target, features, weights and holdout."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from dtcore.algorithm.presets import algorithm_for, free_categories
from dtcore.columns import sampling
from dtcore.columns.column import find, find_all, is_missing
from dtcore.columns.condition import column_and_sign, meets
from dtcore.columns.identifiers import NUMBERS_THE_ROWS, counts_rows, identifier
from dtcore.columns.selection import selected, selection_notes
from dtcore.columns.table import Table
from dtcore.errors import DtreeError
from dtcore.memory import outcome
from dtcore.memory.dataset import MemoryDataset
from dtcore.options import Options
from dtcore.training.dataset import IGNORED, IS_FREQUENCY, IS_TARGET, IS_WEIGHT, NOT_CHOSEN
from dtcore.training.schema import Schema, UnusedRows
from dtcore.training.weights import check_weights
from dtcore.tree.target import Classification, Regression, Target
from dtcore.util import text
from dtcore.util.arrays import Array


def target_index(table: Table, options: Options) -> int:
    """The column asked for, else the one the data names, else the last but for the frequencies."""
    if name := options.target or table.origin.target:
        return find(name, table.names)
    last = len(table.columns) - 1
    is_frequency = options.frequency and find(options.frequency, table.names) == last
    return last - 1 if is_frequency and last else last


class Roles(NamedTuple):
    """The columns that are no features because they have another part to play."""

    target: int
    frequency: int | None
    weight: int | None

    @classmethod
    def of(cls, table: Table, options: Options) -> "Roles":
        target = target_index(table, options)
        frequency, weight = (
            find(name, table.names) if name else None
            for name in (options.frequency, options.weight)
        )
        for flag, own in (("--frequency", frequency), ("--weight", weight)):
            if own == target:
                raise DtreeError(f"The target cannot be its own {flag}. Choose another column.")
        if weight is not None and weight == frequency:
            raise DtreeError("--weight and --frequency name one column. Give only one of them.")
        return cls(target, frequency, weight)

    @property
    def reasons(self) -> dict[int, str]:
        named = zip(self, (IS_TARGET, IS_FREQUENCY, IS_WEIGHT), strict=True)
        return {column: why for column, why in named if column is not None}


def outcome_of(table: Table, options: Options, index: int) -> tuple[Target, Array]:
    """The target in this column, and each row's class or number."""
    column = table.columns[index]
    regression = outcome.is_regression(table, column, options)
    outcome.check_target(table, column, options, regression)
    if regression:
        return Regression(column.name), column.values
    labels, y = outcome.classes_of(column)
    return Classification(column.name, labels), y


def prepare(table: Table, options: Options, by_position: bool = False) -> MemoryDataset:
    """Give the table's columns and rows their roles. Rows are chosen from the whole table."""
    table = selected(table, options)
    roles = Roles.of(table, options)
    target, y = outcome_of(table, options, roles.target)
    has_target, row_weight = ~is_missing(y), None
    if roles.weight is not None:
        check_numbers(table, roles.weight, "--weight")
        column = table.columns[roles.weight]
        check_weights(column.field, row_weight := column.values, table.row_name, has_target)
    usable = has_target & (row_weight is None or row_weight > 0)
    unused = UnusedRows(table.missing(roles.target), int((has_target & ~usable).sum()))
    check_unused(target, table.rows, unused)
    notes = [*selection_notes(table, options), *unused.notes(target.name)]

    regression = isinstance(target, Regression)
    train, holdout = _divide(table, options, y, np.flatnonzero(usable), regression, by_position)
    kept = table.selection.kept if table.selection else slice(None)
    is_numbered = counts_rows(table.whole.columns[0], kept)
    features, left_out = features_of(table, options, roles, train, is_numbered)
    schema = replace(schema_of(table, features, target, options, unused), by_position=by_position)
    notes += holdout_notes(schema)
    dataset = MemoryDataset(
        table, schema, left_out, (*notes,), y=y, row_weight=row_weight, train=train, holdout=holdout
    )
    return dataset.trained_on(train, holdout)


def schema_of(
    table: Table, features: tuple[int, ...], target: Target, options: Options, unused: UnusedRows
) -> Schema:
    """Without what follows from the training rows."""
    fields = tuple(column.field for column in table.columns)
    has_missing = frozenset(filter(table.missing, range(len(fields))))
    algorithm = algorithm_for(options, isinstance(target, Regression))
    return Schema(
        origin=table.origin,
        fields=fields,
        features=features,
        target=target,
        options=options,
        algorithm=algorithm,
        fills={},
        has_missing=has_missing,
        unused=unused,
        charged=tuple(at for at in features if algorithm.may_charge(fields[at])),
    )


def check_numbers(table: Table, index: int, flag: str) -> None:
    if (column := table.columns[index]).field.kind != "number" or column.problem:
        raise DtreeError(f"'{column.name}' does not hold numbers. Give {flag} another column.")


def check_unused(target: Target, rows: int, unused: UnusedRows) -> None:
    """Refuse a table that has no row to use."""
    if rows <= unused.total:
        raise DtreeError(
            f"Every row with a {target.name} has a weight or frequency of zero. Correct it."
        )


def check_division(options: Options, has_training: bool, has_holdout: bool) -> None:
    """Refuse a holdout that leaves one of the two parts with no rows."""
    if not (has_training and has_holdout):
        which, typed = "No" if has_training else "Every", options.holdout_where
        done = f"meets '{typed}'" if typed else f"was drawn for --holdout {options.holdout}"
        raise DtreeError(f"{which} row {done}. A holdout is only some of them.")


def holdout_notes(schema: Schema) -> list[str]:
    """A tree cannot carry a trend on to dates that it has not seen."""
    if not (typed := schema.options.holdout_where):
        return []
    column, _ = column_and_sign(typed, [field.name for field in schema.fields])
    if (field := schema.fields[column]).kind != "date" or column not in schema.features:
        return []
    return [
        f"{field.name} chooses the holdout, so a split on it may send every holdout row one way; "
        "--ignore leaves it out."
    ]


def _divide(
    table: Table, options: Options, y: Array, rows: Array, regression: bool, by_position: bool
) -> tuple[Array, Array]:
    """The rows that train, and those held out."""
    if options.holdout_where:
        in_holdout = meets(options.holdout_where, table)[rows]
        check_division(options, not in_holdout.all(), bool(in_holdout.any()))
    elif options.holdout:
        drawn = rows if by_position else sampling.by_value(table, rows)
        mask = np.zeros(len(y), bool)
        mask[drawn] = sampling.held_out(y[drawn], options.holdout, options.seed, regression)
        in_holdout = mask[rows]
    else:
        return rows, rows[:0]
    return rows[~in_holdout], rows[in_holdout]


def features_of(
    table: Table, options: Options, given: Roles, train: Array, is_numbered: bool
) -> tuple[tuple[int, ...], dict[int, str]]:
    """The columns to split on, in order, and why each of the others is not.

    The table `is_numbered` if its first column counts the rows.
    """
    named, roles = find_all(options.features, table.names), given.reasons
    for index in named:
        if problem := roles.get(index) or table.columns[index].problem:
            raise DtreeError(f"'{table.names[index]}' cannot be in --features: {problem}.")
    left_out = dict.fromkeys(find_all(options.ignore, table.names), IGNORED) | roles
    chosen, once, identifiers = set(named), table.without_repeats(train), []
    for index, column in enumerate(table.columns):
        if index in left_out or index in chosen:
            continue
        if named:
            left_out[index] = NOT_CHOSEN
        elif column.missing == table.rows:
            left_out[index] = "empty"
        elif column.problem:
            left_out[index] = column.problem
        elif reason := identifier(column, once, free_categories(options)):
            left_out[index] = reason
            identifiers.append(index)
    if len(once) < len(train) and len(left_out) == len(table.columns):
        # A table of counts by one column has a row for each of its categories.
        for index in identifiers:
            if not identifier(table.columns[index], train, free_categories(options)):
                del left_out[index]
    others = len(table.columns) - len(left_out) > 1
    if others and not named and 0 not in left_out and is_numbered:
        left_out[0] = NUMBERS_THE_ROWS
    features = tuple(i for i in named or range(len(table.columns)) if i not in left_out)
    if not features:
        reasons = [f"{table.names[i]} ({left_out[i]})" for i in sorted(left_out) if i not in roles]
        if not reasons:
            raise DtreeError(
                "There is no column to split on besides the target. "
                "If the cells were not told apart, give --separator."
            )
        raise DtreeError(
            f"No usable column is left: {text.listed(reasons, 5)}. "
            "An identifier is used if --features names it."
        )
    return features, left_out
