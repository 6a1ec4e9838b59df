"""Giving a table's columns and rows their roles: target, features, weights and holdout."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from dtcore import text
from dtcore.arrays import Array
from dtcore.errors import DtreeError
from dtcore.options import OF_CLASSES, Options
from dtcore.read.names import find, find_all
from dtcore.table import sampling
from dtcore.table.conditions import column_and_sign, meets
from dtcore.table.identifiers import NUMBERS_THE_ROWS, identifier
from dtcore.table.table import Column, Table
from dtcore.tree.algorithms import ALGORITHMS, algorithm_for, free_categories
from dtcore.tree.criteria import CRITERIA
from dtcore.tree.field import Field, is_missing
from dtcore.tree.schema import Schema, UnusedRows
from dtcore.tree.target import Classification, Label, Regression, Target

# Reasons for a column to be left out that the user gave.
ROLES = IS_TARGET, IS_WEIGHT, IS_FREQUENCY = "the target", "the row weights", "the frequencies"
IGNORED, NOT_CHOSEN = "ignored", "not among the features"


# What a row's weight may be, in training and in new rows, in memory and in a database.


LARGEST = "1e100"
"""So that sums of weights, and their products, stay finite."""


def weight_rule(name: str) -> str:
    return f"'{name}' must hold numbers from 0 to {LARGEST}"


def is_weight(value: str) -> str:
    """The rule in SQL. It is NULL for a missing value."""
    return f"{value} BETWEEN 0 AND {LARGEST}"


def check_weights(
    field: Field, values: Array, row_name: Callable[[int], str], used: Array | bool = True
) -> None:
    """Refuse the first of the `used` rows that breaks the rule."""
    if (bad := used & ~((values >= 0) & (values <= float(LARGEST)))).any():
        row = int(bad.argmax())
        raise DtreeError(
            f"{weight_rule(field.name)}, but {row_name(row)} has "
            f"{field.show(values[row]) or 'none'}. Correct it."
        )


# Making a column the target: choosing the task, checking the column, and coding its classes.


FEW_CLASSES = 10
MAX_CLASSES = 1_000


def is_regression(table: Table, column: Column, options: Options) -> bool:
    """Whether the task is regression. By default text and a few repeated integers are classes.

    A value does not count as repeated because its row is.
    """
    if options.task:
        return options.task == "regression"
    if column.field.kind != "number":
        return False
    if options.criterion and CRITERIA[options.criterion].for_regression:
        return True
    values = column.values[table.without_repeats(np.flatnonzero(~is_missing(column.values)))]
    if (values != np.floor(values)).any():
        return True
    counts = np.unique_counts(values).counts
    only_classifies = ALGORITHMS[options.algorithm].only_classifies
    needs_classes = options.criterion or options.class_weight or only_classifies
    needs_classes = needs_classes or not options.given().keys().isdisjoint(OF_CLASSES)
    repeat = len(counts) <= 2 or np.count_nonzero(counts == 1) <= len(values) / 2
    return len(counts) > FEW_CLASSES or not (repeat or needs_classes)


def check_target(table: Table, column: Column, options: Options, regression: bool) -> None:
    """Refuse a column that cannot be predicted."""
    subject, other = f"The target '{column.name}'", "Choose another with --target"
    if column.missing == len(column.values):
        raise DtreeError(f"{subject} is empty. {other}.")
    if column.problem:
        raise DtreeError(f"{subject} cannot be used: {column.problem}.")
    if column.field.kind == "date":
        what = "times of day" if column.field.cell_format.clock else "dates"
        raise DtreeError(f"{subject} holds {what}. {other}, or give it to --categorical.")
    if regression and column.is_category:
        raise DtreeError(
            f"{subject} holds text such as '{column.samples()[0]}', and regression needs numbers. "
            f"{other}, or give --task classification."
        )
    if regression and np.isinf(column.values).any():
        row = table.row_name(int(np.isinf(column.values).argmax()))
        raise DtreeError(f"{subject} is infinite in {row}. Correct it or leave it blank.")
    rows = np.arange(table.rows)
    if len(once := table.without_repeats(rows)) > FEW_CLASSES:  # fewer may be a row for each class
        rows = once
    if not options.task and (reason := identifier(column, rows)):
        raise DtreeError(f"{subject} is {reason}. {other}, or give --task to predict it anyway.")


def classes_of(column: Column) -> tuple[tuple[Label, ...], Array]:
    """The classes in order, and each row's index among them (−1 for none)."""
    labels: tuple[Label, ...] = column.field.categories
    codes = column.values
    if not column.is_category:
        known = ~is_missing(codes)
        numbers = np.unique(codes[known])
        codes = np.where(known, np.searchsorted(numbers, codes), -1)
        whole = np.isfinite(numbers).all() and (numbers == np.floor(numbers)).all()
        labels = tuple(map(int if whole else float, numbers[: MAX_CLASSES + 1]))
    if len(labels) > MAX_CLASSES:
        raise too_many_classes(column)
    return column.labels or labels, codes.astype(np.int16)


def too_many_classes(column: Column) -> DtreeError:
    way_out = "Choose another --target" if column.is_category else "Give --task regression"
    return DtreeError(
        f"The target '{column.name}' has more than {text.count(MAX_CLASSES)} classes, "
        f"which is the limit. {way_out}."
    )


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
    regression = is_regression(table, column, options)
    check_target(table, column, options, regression)
    if regression:
        return Regression(column.name), column.values
    labels, y = classes_of(column)
    return Classification(column.name, labels), y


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


def divide_rows(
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
