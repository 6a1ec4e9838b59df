"""The part that each of a table's columns plays: target, frequency, weight, feature or none."""

from typing import NamedTuple

import numpy as np

from dtcore import text
from dtcore.arrays import Array
from dtcore.errors import DtreeError
from dtcore.options import OF_CLASSES, Options
from dtcore.read import find_name, find_names, look_up_name
from dtcore.table.identifiers import NUMBERS_THE_ROWS, why_identifier
from dtcore.table.table import Column, Table
from dtcore.tree import (
    ALGORITHMS,
    CRITERIA,
    Classification,
    Label,
    Regression,
    Target,
    free_categories,
    is_missing,
)

# Reasons why a column is not a feature, where that is the user's own choice.
IS_TARGET = "the target"
IS_WEIGHT = "the row weights"
IS_FREQUENCY = "the frequencies"
ROLES = (IS_TARGET, IS_WEIGHT, IS_FREQUENCY)
IGNORED = "ignored"
NOT_CHOSEN = "not among the features"

_FEW_CLASSES = 10
"""Whole numbers with more different values than this are not taken for classes."""
_MOST_CLASSES = 1_000


class Roles(NamedTuple):
    """The indexes of the columns that have another role than that of a feature."""

    target: int
    frequency: int | None
    weight: int | None

    @classmethod
    def of(cls, table: Table, options: Options) -> "Roles":
        target = target_index(table, options)
        frequency = find_name(options.frequency, table.names) if options.frequency else None
        weight = find_name(options.weight, table.names) if options.weight else None
        if target in (frequency, weight):
            flag = "--frequency" if target == frequency else "--weight"
            raise DtreeError(f"The target cannot be its own {flag}. Choose another column.")
        if weight is not None and weight == frequency:
            raise DtreeError("--weight and --frequency name one column. Give only one of them.")
        return cls(target, frequency, weight)

    @property
    def reasons(self) -> dict[int, str]:
        """Why each of these columns is not a feature, by its index."""
        reasons = {self.target: IS_TARGET, self.frequency: IS_FREQUENCY, self.weight: IS_WEIGHT}
        return {column: reason for column, reason in reasons.items() if column is not None}


# The target


def target_index(table: Table, options: Options) -> int:
    """Find the target: the column that the options name, else the one that the data names.

    Failing both, it is the last column, or the one before it if the last has the frequencies.
    """
    if name := options.target or table.origin.target:
        return find_name(name, table.names)
    last = len(table.columns) - 1
    if options.frequency and find_name(options.frequency, table.names) == last:
        return max(last - 1, 0)
    return last


def target_name(table: Table, options: Options) -> str:
    """The column that these options would predict, even if nothing can be grown with them."""
    return table.names[target_index(table, options)]


def keeping_target(options: Options, target: str, table: Table) -> Options:
    """The options that keep `target` as the target after the table was read in another way.

    The target is found by its name. If no column has that name, the target is cleared, together
    with the options that depend on it.
    """
    name = options.target or target
    if look_up_name(name, table.names) is None:
        return options.changed(dict.fromkeys(("target", "task", "criterion", *OF_CLASSES)))
    return options.changed({"target": name})


def as_target(table: Table, index: int, options: Options) -> tuple[Target, Array]:
    """Make a column the target. Return it with each row's number or class, which may be missing."""
    column = table.columns[index]
    is_regression = _is_regression(table, column, options)
    _check_target(table, column, options, is_regression)
    if is_regression:
        return Regression(column.name), column.values
    labels, classes = _classes(column)
    return Classification(column.name, labels), classes


def _is_regression(table: Table, column: Column, options: Options) -> bool:
    """Choose the task. By default, text and a few whole numbers that recur are classes."""
    if options.task:
        return options.task == "regression"
    if column.field.kind != "number":
        return False
    if options.criterion and CRITERIA[options.criterion].for_regression:
        return True
    # The repeats that --frequency makes do not count as a value recurring.
    values = column.values[table.without_repeats(np.flatnonzero(~is_missing(column.values)))]
    if (values != np.floor(values)).any():
        return True
    counts = np.unique_counts(values).counts
    if len(counts) > _FEW_CLASSES:
        return True
    values_recur = len(counts) <= 2 or np.count_nonzero(counts == 1) <= len(values) / 2
    return not (values_recur or _implies_classes(options))


def _implies_classes(options: Options) -> bool:
    """Whether some option makes sense only for classes. A regression criterion was ruled out."""
    return bool(
        options.criterion
        or options.class_weight
        or ALGORITHMS[options.algorithm].only_classifies
        or options.given().keys() & OF_CLASSES
    )


def _check_target(table: Table, column: Column, options: Options, is_regression: bool) -> None:
    """Refuse a column that cannot be predicted."""
    subject = f"The target '{column.name}'"
    way_out = "Choose another with --target"
    if column.missing == len(column.values):
        raise DtreeError(f"{subject} is empty. {way_out}.")
    if column.problem:
        raise DtreeError(f"{subject} cannot be used: {column.problem}.")
    if column.field.kind == "date":
        what = "times of day" if column.field.cell_format.clock else "dates"
        raise DtreeError(f"{subject} holds {what}. {way_out}, or give it to --categorical.")
    if is_regression and column.is_category:
        raise DtreeError(
            f"{subject} holds text such as '{column.samples()[0]}', and regression needs numbers. "
            f"{way_out}, or give --task classification."
        )
    if is_regression and np.isinf(column.values).any():
        row = table.row_name(int(np.isinf(column.values).argmax()))
        raise DtreeError(f"{subject} is infinite in {row}. Correct it or leave it blank.")
    if options.task:
        return
    all_rows = np.arange(table.rows)
    unrepeated = table.without_repeats(all_rows)
    # A short table of frequencies may have one row for each class, which is no identifier.
    judged_rows = unrepeated if len(unrepeated) > _FEW_CLASSES else all_rows
    if reason := why_identifier(column, judged_rows):
        raise DtreeError(f"{subject} is {reason}. {way_out}, or give --task to predict it anyway.")


def _classes(column: Column) -> tuple[tuple[Label, ...], Array]:
    """The classes in order, and each row's index among them, or −1."""
    labels: tuple[Label, ...]
    if column.is_category:
        labels = column.field.categories
        classes = column.values
    else:
        known = ~is_missing(column.values)
        numbers = np.unique(column.values[known])
        are_whole = np.isfinite(numbers).all() and (numbers == np.floor(numbers)).all()
        labels = tuple(map(int if are_whole else float, numbers[: _MOST_CLASSES + 1]))
        classes = np.where(known, numbers.searchsorted(column.values), -1)
    if len(labels) > _MOST_CLASSES:
        raise too_many_classes(column)
    return column.labels or labels, classes.astype(np.int16)


def too_many_classes(column: Column) -> DtreeError:
    way_out = "Choose another --target" if column.is_category else "Give --task regression"
    return DtreeError(
        f"The target '{column.name}' has more than {text.count(_MOST_CLASSES)} classes, "
        f"which is the limit. {way_out}."
    )


# The features


def choose_features(
    table: Table, options: Options, roles: Roles, train: Array, is_numbered: bool
) -> tuple[tuple[int, ...], dict[int, str]]:
    """Return the columns to split on, in order, and why each of the others is left out.

    Identifiers are judged by the rows in `train`. `is_numbered` says that the table's first column
    just numbers the rows.
    """
    named = find_names(options.features, table.names)
    for index in named:
        if problem := roles.reasons.get(index) or table.columns[index].problem:
            raise DtreeError(f"'{table.names[index]}' cannot be in --features: {problem}.")
    left_out = dict.fromkeys(find_names(options.ignore, table.names), IGNORED) | roles.reasons
    remaining = [index for index in range(len(table.columns)) if index not in left_out]

    if named:
        left_out |= dict.fromkeys(sorted({*remaining} - {*named}), NOT_CHOSEN)
        features = [index for index in named if index not in left_out]
    else:
        left_out |= _why_unusable(table, remaining, train, free_categories(options))
        features = [index for index in remaining if index not in left_out]
        if is_numbered and len(features) > 1 and features[0] == 0:
            left_out[features.pop(0)] = NUMBERS_THE_ROWS
    if not features:
        raise _no_features_error(table, left_out)
    return tuple(features), left_out


def _why_unusable(table: Table, columns: list[int], train: Array, free: float) -> dict[int, str]:
    """The reason for each of these columns that is empty, has a `problem` or is an identifier.

    `free` is the number of categories that a column may have before its drop is charged.
    """
    unrepeated = table.without_repeats(train)
    reasons = {}
    identifiers = []
    for index in columns:
        column = table.columns[index]
        if column.missing == table.rows:
            reasons[index] = "empty"
        elif column.problem:
            reasons[index] = column.problem
        elif reason := why_identifier(column, unrepeated, free):
            reasons[index] = reason
            identifiers.append(index)
    if len(reasons) == len(columns) and len(unrepeated) < len(train):
        # A table of frequencies by one column has a row for each category, which makes that column
        # look like an identifier. So if no column is left, judge the rows with their repeats.
        for index in identifiers:
            if not why_identifier(table.columns[index], train, free):
                del reasons[index]
    return reasons


def _no_features_error(table: Table, left_out: dict[int, str]) -> DtreeError:
    reasons = [
        f"{table.names[index]} ({reason})"
        for index, reason in sorted(left_out.items())
        if reason not in ROLES
    ]
    if not reasons:
        return DtreeError(
            "There is no column to split on besides the target. "
            "If the cells were not told apart, give --separator."
        )
    return DtreeError(
        f"No usable column is left: {text.listed(reasons, 5)}. "
        "An identifier is used if --features names it."
    )
