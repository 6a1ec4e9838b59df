"""Which of a table's rows count, and how much: `--where`, `--frequency` and `--weight`.

Before anything is grown, the conditions drop rows and the frequencies repeat rows, so growing knows
of neither. A weight is only checked here, and stays a column.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from dtcore import text
from dtcore.arrays import Array
from dtcore.errors import DtreeError
from dtcore.options import Options
from dtcore.read import find_name, find_names, only_missing_word
from dtcore.table.conditions import rows_meeting
from dtcore.table.table import Column, Selection, Table
from dtcore.tree import Field, is_missing

_MOST_REPEATED_ROWS = 10_000_000
_MOST_REPEATED_CELLS = 100_000_000
LARGEST_WEIGHT = "1e100"
"""With this limit, sums of weights and their products stay finite."""


def select_rows(table: Table, options: Options) -> Table:
    """The table of the rows that the options ask for, chosen afresh from all that were read.

    If `table` already has just those rows, it is returned itself, so that its cached results stay.
    """
    whole = _with_needed_columns(table.whole, options)
    frequency = find_name(options.frequency, whole.names) if options.frequency else None
    if not options.where and frequency is None:
        return whole
    kept = np.flatnonzero(rows_meeting(options.where, whole))
    if not len(kept):
        raise no_row_meets(options.where)
    earlier = table.selection
    if earlier and earlier.frequency == frequency and np.array_equal(earlier.kept, kept):
        return table
    if frequency is None and len(kept) == whole.rows:
        return whole
    rows = kept if frequency is None else kept.repeat(_frequencies(whole, frequency, kept))
    columns = tuple(_with_rows(column, rows) for column in whole.columns)
    selection = Selection(whole=whole, kept=kept, rows=rows, frequency=frequency)
    return replace(whole, columns=columns, selection=selection)


def no_row_meets(conditions: Sequence[str]) -> DtreeError:
    return DtreeError(f"No row meets {' and '.join(conditions)}. Change --where.")


def _with_needed_columns(table: Table, options: Options) -> Table:
    """The table with its deferred columns finished, if the options may need one of them."""
    if not any(column.deferred for column in table.columns):
        return table
    target = options.target or table.origin.target or table.names[-1]
    named = [find_name(target, table.names), *find_names(options.features, table.names)]
    chooses_rows = options.where or options.holdout_where or options.frequency
    if chooses_rows or any(table.columns[index].deferred for index in named):
        return table.finished
    return table


def _frequencies(table: Table, index: int, rows: Array) -> Array:
    """The frequencies of the given rows, from the column at `index`. Bad ones are refused."""
    column = table.columns[index]
    subject = f"The frequencies in '{column.name}'"
    if column.field.kind != "number":
        raise DtreeError(f"{subject} must be numbers. Give --frequency another column.")
    counts = column.values[rows]
    is_valid = (counts >= 0) & (counts == np.floor(counts))
    if not is_valid.all():
        row = int(rows[is_valid.argmin()])
        raise DtreeError(
            f"{subject} must be whole numbers from 0 up, but {table.row_name(row)} has "
            f"{column.field.show(column.values[row]) or 'none'}. Correct it, or give fractions "
            "to --weight."
        )
    if not counts.any():
        raise DtreeError(f"{subject} are all zero. Give --frequency another column.")
    most = max(min(_MOST_REPEATED_ROWS, _MOST_REPEATED_CELLS // len(table.columns)), table.rows)
    if np.minimum(counts, most + 1).sum() > most:  # clipped, so that the sum cannot overflow
        raise DtreeError(
            f"{subject} add up to more than {most:,} rows, which is the limit for "
            f"{len(table.columns):,} columns. Give the column to --weight instead."
        )
    return counts.astype(np.intp)


def _with_rows(column: Column, rows: Array) -> Column:
    """The column as a file of only these rows would give it."""
    taken = replace(column, values=column.values.take(rows))
    if column.declared:
        return taken
    if column.is_category:
        taken = taken.in_usual_order()
        word = None if taken.missing else only_missing_word(taken.field.categories)
        return replace(taken, field=taken.field.with_format(missing_category=word))
    if column.labels:
        # A column of numbers has a label for each of its distinct values, in rising order.
        labelled_values = np.unique(column.values[~is_missing(column.values)])
        remaining = np.flatnonzero(np.isin(labelled_values, taken.values)).tolist()
        return replace(taken, labels=tuple(column.labels[index] for index in remaining))
    return taken


def selection_notes(table: Table, options: Options) -> list[str]:
    """The `notes_on_rows` for a table that `select_rows` gave."""
    selection = table.selection
    if selection is None:
        return []
    return notes_on_rows(
        conditions=options.where,
        frequency=None if selection.frequency is None else table.names[selection.frequency],
        read=table.whole.rows,
        kept=len(selection.kept),
        repeated=table.rows,
    )


def notes_on_rows(
    *, conditions: Sequence[str], frequency: str | None, read: int, kept: int, repeated: int
) -> list[str]:
    """Notes on how many rows the conditions left out, and how many the rest stand for."""
    notes = []
    if read > kept:
        rows = text.plural(read - kept, "row that does", "rows that do")
        notes.append(f"Left out {rows} not meet {' and '.join(conditions)}.")
    if frequency:
        rows = text.plural(kept, "row stands", "rows stand")
        notes.append(f"By {frequency}, {rows} for {repeated:,}.")
    return notes


# What a weight may be: in training and in new rows, in memory and in a database


def check_holds_numbers(column: Column, flag: str) -> None:
    """Refuse a column that was given to `--weight` or `--frequency`, unless it has numbers."""
    if column.field.kind != "number" or column.problem:
        raise DtreeError(f"'{column.name}' does not hold numbers. Give {flag} another column.")


def weight_rule(name: str) -> str:
    return f"'{name}' must hold numbers from 0 to {LARGEST_WEIGHT}"


def check_weights(
    field: Field, weights: Array, row_name: Callable[[int], str], used: Array | None = None
) -> None:
    """Refuse the first weight that is missing, negative or too large. `used` masks the rows."""
    is_bad = ~((weights >= 0) & (weights <= float(LARGEST_WEIGHT)))
    if used is not None:
        is_bad &= used
    if is_bad.any():
        row = int(is_bad.argmax())
        raise DtreeError(
            f"{weight_rule(field.name)}, but {row_name(row)} has "
            f"{field.show(weights[row]) or 'none'}. Correct it."
        )
