"""Giving a table's columns and rows their roles: target, features, weights and holdout."""

import numpy as np

from dtcore.algorithm.presets import algorithm_for
from dtcore.columns import sampling
from dtcore.columns.column import find, find_all, is_missing
from dtcore.columns.condition import meets
from dtcore.columns.identifiers import NUMBERS_THE_ROWS, counts_rows, identifier
from dtcore.columns.selection import selected, selection_notes
from dtcore.columns.table import Table
from dtcore.errors import DtreeError
from dtcore.memory import outcome
from dtcore.memory.dataset import MemoryDataset
from dtcore.options import Options
from dtcore.training.dataset import IGNORED, IS_FREQUENCY, IS_TARGET, IS_WEIGHT, NOT_CHOSEN
from dtcore.training.schema import Schema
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


def prepare(table: Table, options: Options, by_position: bool = False) -> MemoryDataset:
    """Give the table's columns and rows their roles. Rows are chosen from the whole table."""
    table, index = selected(table, options), target_index(table, options)
    if index == table.frequency:
        raise DtreeError("The target cannot be its own --frequency. Choose another column.")
    column = table.columns[index]
    regression = outcome.is_regression(table, column, options)
    outcome.check_target(table, column, options, regression)
    algorithm = algorithm_for(options, regression)
    target: Target = Regression(column.name)
    y = column.values
    if not regression:
        labels, y = outcome.classes_of(column)
        target = Classification(column.name, labels)

    notes = selection_notes(table, options)
    if column.missing:
        notes.append(f"Left out {text.plural(column.missing, 'row')} with no {column.name}.")
    usable, roles, row_weight = ~is_missing(y), {index: IS_TARGET}, None
    if table.frequency is not None:
        roles[table.frequency] = IS_FREQUENCY
    if options.weight:
        weights = find(options.weight, table.names)
        if weights == index:
            raise DtreeError("The target cannot be its own --weight. Choose another column.")
        if weights == table.frequency:
            raise DtreeError("--weight and --frequency name one column. Give only one of them.")
        roles[weights], row_weight = IS_WEIGHT, _row_weights(table, weights, usable)
        if weightless := int(np.count_nonzero(usable & (row_weight == 0))):
            notes.append(f"Left out {text.plural(weightless, 'row')} with a weight of 0.")
        usable &= row_weight > 0

    train, holdout = _divide(table, options, y, np.flatnonzero(usable), regression, by_position)
    features, left_out = _features(table, options, roles, train)
    fields = tuple(column.field for column in table.columns)
    has_missing = frozenset(at for at, column in enumerate(table.columns) if column.missing)
    parts = fields, features, target, options, algorithm
    schema = Schema(table.origin, *parts, {}, has_missing, by_position=by_position)
    dataset = MemoryDataset(table, schema, left_out, y, row_weight, train, holdout, tuple(notes))
    return dataset.trained_on(train, holdout)


def _row_weights(table: Table, index: int, usable: Array) -> Array:
    column = table.columns[index]
    subject = f"The weights in '{column.name}'"
    if column.field.kind != "number" or column.problem:
        raise DtreeError(f"{subject} must be numbers. Give --weight another column.")
    bad = usable & ~((column.values >= 0) & (column.values < 1e100))
    if bad.any():
        row = int(bad.argmax())
        raise DtreeError(
            f"{subject} must be numbers from 0 to 1e100, but {table.row_name(row)} has "
            f"{column.field.show(column.values[row]) or 'none'}. Correct it."
        )
    if not column.values[usable].any():
        raise DtreeError(f"{subject} are all zero. Give --weight another column.")
    return column.values


def _divide(
    table: Table, options: Options, y: Array, rows: Array, regression: bool, by_position: bool
) -> tuple[Array, Array]:
    """The rows that train, and those held out."""
    if options.holdout_where:
        in_holdout = meets(options.holdout_where, table)[rows]
        if in_holdout.all() or not in_holdout.any():
            which = "Every" if in_holdout.all() else "No"
            raise DtreeError(
                f"{which} row meets '{options.holdout_where}'. A holdout is only some of them."
            )
    elif options.holdout:
        drawn = rows if by_position else sampling.by_value(table, rows)
        mask = np.zeros(len(y), bool)
        mask[drawn] = sampling.held_out(y[drawn], options.holdout, options.seed, regression)
        in_holdout = mask[rows]
    else:
        return rows, rows[:0]
    return rows[~in_holdout], rows[in_holdout]


def _features(
    table: Table, options: Options, roles: dict[int, str], train: Array
) -> tuple[tuple[int, ...], dict[int, str]]:
    """The columns to split on, in order, and why each of the others is not."""
    named = find_all(options.features, table.names)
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
        elif reason := identifier(column, once):
            left_out[index] = reason
            identifiers.append(index)
    if len(once) < len(train) and len(left_out) == len(table.columns):
        # A table of counts by one column has a row for each of its categories.
        for index in identifiers:
            if not identifier(table.columns[index], train):
                del left_out[index]
    others = len(table.columns) - len(left_out) > 1
    kept = table.selection.kept if table.selection else slice(None)
    if others and not named and 0 not in left_out and counts_rows(table.whole.columns[0], kept):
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
