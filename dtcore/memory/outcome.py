"""Making a column the target: choosing the task, checking the column, and coding its classes."""

import numpy as np

from dtcore.algorithm.criteria import CRITERIA
from dtcore.algorithm.presets import ALGORITHMS
from dtcore.columns.column import Column, is_missing
from dtcore.columns.identifiers import identifier
from dtcore.columns.table import Table
from dtcore.errors import DtreeError
from dtcore.options import OF_CLASSES, Options
from dtcore.tree.target import Label
from dtcore.util import text
from dtcore.util.arrays import Array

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
