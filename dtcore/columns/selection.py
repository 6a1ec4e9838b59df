"""Choosing a table's rows by `--where`, and repeating them by `--frequency`."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from dtcore.columns.column import Column, find, find_all, is_missing
from dtcore.columns.condition import meets
from dtcore.columns.table import Selection, Table
from dtcore.errors import DtreeError
from dtcore.options import Options
from dtcore.read.numbers import only_missing_word
from dtcore.util import text
from dtcore.util.arrays import Array

MAX_REPEATED_ROWS, MAX_REPEATED_CELLS = 10_000_000, 100_000_000


def meeting(conditions: Sequence[str], table: Table) -> Array:
    """A mask of the table's rows that meet all of some typed conditions."""
    mask = np.ones(table.rows, bool)
    for condition in conditions:
        mask &= meets(condition, table)
    return mask


def selected(table: Table, options: Options) -> Table:
    """The rows that the options ask for, chosen from all that were read.

    It is the very table that was given if that has them already.
    """
    whole, before = _with_usable_columns(table.whole, options), table.selection
    frequency = find(options.frequency, whole.names) if options.frequency else None
    if not options.where and frequency is None:
        return whole
    kept = np.flatnonzero(meeting(options.where, whole))
    if not len(kept):
        raise DtreeError(f"No row meets {' and '.join(options.where)}. Change --where.")
    if before and before.frequency == frequency and np.array_equal(before.kept, kept):
        return table
    if frequency is None and len(kept) == whole.rows:
        return whole
    rows = kept if frequency is None else kept.repeat(frequencies(whole, frequency, kept))
    columns = tuple(_of_rows(column, rows) for column in whole.columns)
    return replace(whole, columns=columns, selection=Selection(whole, kept, rows, frequency))


def _with_usable_columns(table: Table, options: Options) -> Table:
    """The table with its deferred columns finished, if the options may need one of them."""
    if not any(column.deferred for column in table.columns):
        return table
    target = options.target or table.origin.target or table.names[-1]
    named = [find(target, table.names), *find_all(options.features, table.names)]
    chooses_rows = options.where or options.holdout_where or options.frequency
    return (
        table.finished if chooses_rows or any(table.columns[i].deferred for i in named) else table
    )


def frequencies(table: Table, index: int, rows: Array) -> Array:
    """How many rows each of some rows stands for, by the table's column at this index."""
    column = table.columns[index]
    subject, counts = f"The frequencies in '{column.name}'", column.values[rows]
    if column.field.kind != "number":
        raise DtreeError(f"{subject} must be numbers. Give --frequency another column.")
    if (bad := ~((counts >= 0) & (counts == np.floor(counts)))).any():
        row = int(rows[bad.argmax()])
        raise DtreeError(
            f"{subject} must be whole numbers from 0 up, but {table.row_name(row)} has "
            f"{column.field.show(column.values[row]) or 'none'}. Correct it, or give fractions "
            "to --weight."
        )
    if not counts.any():
        raise DtreeError(f"{subject} are all zero. Give --frequency another column.")
    most = max(min(MAX_REPEATED_ROWS, MAX_REPEATED_CELLS // len(table.columns)), table.rows)
    if np.minimum(counts, most + 1).sum() > most:
        raise DtreeError(
            f"{subject} add up to more than {most:,} rows, which is the limit for "
            f"{len(table.columns):,} columns. Give the column to --weight instead."
        )
    return counts.astype(np.intp)


def _of_rows(column: Column, rows: Array) -> Column:
    """The column as a file of only these rows would give it."""
    own = replace(column, values=column.values.take(rows))
    if column.declared:
        return own
    if column.is_category:
        own = own.as_text_is_read()
        word = None if own.missing else only_missing_word(own.field.categories)
        cell_format = replace(own.field.cell_format, missing_category=word)
        return replace(own, field=replace(own.field, cell_format=cell_format))
    if column.labels:
        every = np.unique(column.values[~is_missing(column.values)])
        left = np.flatnonzero(np.isin(every, own.values)).tolist()
        return replace(own, labels=tuple(column.labels[at] for at in left))
    return own


def selection_notes(table: Table, options: Options) -> list[str]:
    """How many rows were left out, and how many the others stand for."""
    if (selection := table.selection) is None:
        return []
    frequency = None if selection.frequency is None else table.names[selection.frequency]
    return notes_on_rows(
        table.whole.rows, len(selection.kept), options.where, frequency, table.rows
    )


def notes_on_rows(
    read: int, kept: int, conditions: Sequence[str], frequency: str | None, repeated: int
) -> list[str]:
    notes = []
    if read > kept:
        rows = text.plural(read - kept, "row that does", "rows that do")
        notes.append(f"Left out {rows} not meet {' and '.join(conditions)}.")
    if frequency:
        rows = text.plural(kept, "row stands", "rows stand")
        notes.append(f"By {frequency}, {rows} for {repeated:,}.")
    return notes
