"""Choosing rows by conditions as users type them, and repeating them by a frequency."""

import operator
import re
from collections.abc import Sequence
from dataclasses import replace
from enum import Enum
from typing import Any, NamedTuple

import numpy as np

from dtcore import text
from dtcore.arrays import Array
from dtcore.errors import DtreeError
from dtcore.options import Options
from dtcore.read.names import NameIndex, find, find_all, look_up, rejoined
from dtcore.read.numbers import only_missing_word
from dtcore.read.source import checked_names
from dtcore.table.cell_formats import typed_value as typed_value
from dtcore.table.ordinal import as_option, typed_orders
from dtcore.table.table import Column, Selection, Table
from dtcore.tree.field import Field, is_missing

# Conditions as users type them. They are parsed, never evaluated as code.


_OPERATOR = re.compile(
    r"<=|>=|!=|==|[<>=≤≥≠]|\s+(?:not\s+in\b|in\b|is\s+(?:not\s+)?missing\s*$)", re.IGNORECASE
)
_JOINED = re.compile(r"\s(?:and|or|&&?)\s[^,]+[<>=≤≥≠]", re.IGNORECASE)
_FORMS = "COLUMN <= 3, COLUMN > 3, COLUMN = a, COLUMN in a,b or COLUMN is missing"


class Relation(Enum):
    """What a condition asks of a value. Each is spelled as it may be typed."""

    BELOW = "<"
    AT_MOST = "<="
    ABOVE = ">"
    AT_LEAST = ">="
    IN = "in"
    NOT_IN = "not in"
    MISSING = "is missing"
    KNOWN = "is not missing"


_ORDERS = {
    Relation.BELOW: operator.lt,
    Relation.AT_MOST: operator.le,
    Relation.ABOVE: operator.gt,
    Relation.AT_LEAST: operator.ge,
}
# These take a single value.
_OTHER_SIGNS = {"≤": Relation.AT_MOST, "≥": Relation.AT_LEAST, "=": Relation.IN, "==": Relation.IN}
_OTHER_SIGNS |= {"!=": Relation.NOT_IN, "≠": Relation.NOT_IN}


class Condition(NamedTuple):
    """A test of one column. A missing value meets only `is missing`."""

    column: int
    relation: Relation
    values: tuple[float, ...] = ()
    """Numbers, or the codes of categories."""

    @classmethod
    def parse(cls, typed: str, fields: Sequence[Field], lenient: bool = False) -> "Condition":
        """If `lenient`, a category that the column lacks is no error: no row has it."""
        column, match = column_and_sign(typed, [field.name for field in fields])
        sign = " ".join(match[0].casefold().split())
        field, operand = fields[column], typed[match.end() :].strip()
        relation = _OTHER_SIGNS.get(sign) or Relation(sign)
        if _JOINED.search(operand) and look_up(operand, field.categories) is None:
            raise DtreeError(
                f"'{typed}' is more than one condition. Give --where once for each, and all must "
                "hold; for either of two values, write COLUMN in a,b."
            )
        if relation in (Relation.MISSING, Relation.KNOWN):
            return cls(column, relation)
        pieces = [operand] if sign in _OTHER_SIGNS or relation in _ORDERS else operand.split(",")
        if field.kind != "category":
            return cls(column, relation, tuple(typed_value(piece, field) for piece in pieces))
        if relation in _ORDERS and not field.ordered:
            raise DtreeError(
                f"'{field.name}' holds categories: use = or in, not {sign}. "
                "--ordinal gives them an order."
            )
        if lenient and relation not in _ORDERS:
            known = NameIndex(field.categories)
            names = rejoined(pieces, field.categories, lambda name: known.look_up(name) is not None)
            found = map(known.look_up, names)
            return cls(column, relation, tuple(code for code in found if code is not None))
        codes = find_all(pieces, field.categories, f"category of {field.name} called")
        return cls(column, relation, tuple(codes))

    def holds(self, values: Array) -> Array:
        """For each of the column's values, whether it meets the condition."""
        if self.relation in _ORDERS:
            return np.asarray(_ORDERS[self.relation](values, self.values[0]) & ~is_missing(values))
        if self.relation is Relation.MISSING:
            return is_missing(values)
        among = np.isin(values, self.values)
        return among if self.relation is Relation.IN else ~among & ~is_missing(values)


def column_and_sign(typed: str, names: Sequence[str]) -> tuple[int, re.Match[str]]:
    """The column that a typed condition tests, and the sign after its name."""
    if not (signs := list(_OPERATOR.finditer(typed))):
        raise DtreeError(f"'{typed}' is not a condition. Write {_FORMS}.")
    # Names and categories may contain signs, so take the first that follows a column's name.
    named = (sign for sign in signs if look_up(typed[: sign.start()], names) is not None)
    match = next(named, signs[0])
    return find(typed[: match.start()], names), match


def meets(typed: str, table: Table) -> Array:
    """A mask of the rows that meet a typed condition. A saved one may name absent categories."""
    at, _ = column_and_sign(typed, table.names)
    column, fields = table.columns[at].finished, [column.field for column in table.columns]
    fields[at] = column.field
    return Condition.parse(typed, fields, typed in table.saved_conditions).holds(column.values)


# Choosing a table's rows by `--where`, and repeating them by `--frequency`.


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


# Keeping the options that name columns true when the columns change.


_ONE = "target", "weight", "frequency"
_SEVERAL = "features", "ignore", "categorical", "numeric", "dates"


def without_columns(options: Options) -> Options:
    """The options less all that name a column."""
    return options.changed(dict.fromkeys((*_ONE, *_SEVERAL, "ordinal", "where", "holdout_where")))


def renamed(options: Options, old: Sequence[str]) -> Options:
    """The options with their `names` in place of the old ones, wherever those are used."""
    if not (new := checked_names(options.names)):
        return without_columns(options)
    if len(new) != len(old):
        raise DtreeError(
            f"The table has {text.plural(len(old), 'column')}, and --names has "
            f"{text.plural(len(new), 'name')}. Give one for each."
        )

    def condition(typed: str) -> str:
        column, sign = column_and_sign(typed, old)
        return f"{new[column]} {typed[sign.start() :].lstrip()}"

    given = vars(options)
    changes: dict[str, Any] = {name: given[name] and new[find(given[name], old)] for name in _ONE}
    changes |= {name: [new[at] for at in find_all(given[name], old)] for name in _SEVERAL}
    changes["ordinal"] = as_option(typed_orders(options, old), new)
    changes["where"] = [*map(condition, options.where)]
    changes["holdout_where"] = options.holdout_where and condition(options.holdout_where)
    return options.changed(changes)
