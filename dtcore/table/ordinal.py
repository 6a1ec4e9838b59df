"""Ordered categories: reading `--ordinal`, and putting a column's codes in that order.

The option is typed as `size=S,M,L`. Names may hold `=`, categories may hold commas, and a user
need not spell either exactly, so the text is interpreted against the table that it is meant for.
The categories of an order are called its levels.
"""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from dtcore import text
from dtcore.errors import DtreeError
from dtcore.options import Options
from dtcore.read import (
    ALWAYS_MISSING,
    as_it_looks,
    comma_line,
    comma_separated,
    find_names,
    rejoined_names,
)
from dtcore.table.table import Column
from dtcore.tree import Field

_NUMBER = re.compile(r"(?:(?<![\w.])-)?\d+(?:,\d{3})*(?:\.\d+)?")
_BELOW = re.compile(r"(?i)\s*(?:[<≤]|under\b|below\b|less\b|up to\b)")


# The option.


def requested_orders(options: Options, names: Sequence[str]) -> dict[int, str]:
    """The text of the levels for each column that `--ordinal` names. A later list wins."""
    orders: dict[int, str] = {}
    for typed in options.ordinal:
        columns, levels = _columns_and_levels(typed, names)
        orders |= dict.fromkeys(columns, levels)
    return orders


def as_ordinal_option(orders: dict[int, str], names: Sequence[str]) -> tuple[str, ...]:
    """The inverse of `requested_orders`: the value of `--ordinal` that gives these orders."""
    return tuple(f"{names[column]}={levels}" for column, levels in orders.items())


def with_order(
    options: Options, names: Sequence[str], columns: Sequence[int], levels: Sequence[str] | None
) -> Options:
    """The options with `levels` as the order of these columns. None takes their order away."""
    before = requested_orders(options, names)
    orders = {column: typed for column, typed in before.items() if column not in columns}
    if levels is not None:
        orders |= dict.fromkeys(columns, comma_line(levels))
    if orders == before:
        return options
    return replace(options, ordinal=as_ordinal_option(orders, names))


def _columns_and_levels(typed: str, names: Sequence[str]) -> tuple[list[int], str]:
    """Split `a,b=S,M,L` into the indexes of the columns and the text of the levels.

    Either side may hold an =, so the cut is at the last = that has only column names before it.
    """
    cuts = []
    errors = []
    for sign in re.finditer("=", typed):
        try:
            columns = find_names(typed[: sign.start()].split(","), names)
        except DtreeError as error:
            errors.append(error)
        else:
            cuts.append((columns, typed[sign.end() :]))
    if cuts:
        columns, levels = cuts[-1]
        if levels.strip(", "):
            return columns, levels
    elif errors:
        raise errors[0]
    raise DtreeError(f"--ordinal needs a column and its order, as in size=S,M,L, not '{typed}'.")


# Putting a column in order.


def in_requested_order(column: Column, typed: str, refuse_others: bool) -> Column:
    """The column with its categories in the order that the user typed.

    A category that is not listed is refused if `refuse_others`, and else becomes missing.
    """
    field = column.field
    present = column.present_categories

    def unlisted(levels: list[str]) -> list[str]:
        listed = set(_as_categories(levels, field))
        return [name for name in present if name not in listed]

    # Take the reading of the text that leaves the fewest categories unlisted.
    levels = min(_ways_to_split(typed, field), key=lambda levels: len(unlisted(levels)))
    repeated = [level for level, times in Counter(levels).items() if times > 1]
    if repeated:
        raise DtreeError(
            f"--ordinal lists '{repeated[0]}' twice for {field.name}. List each category once, "
            "and put one that holds a comma in double quotes."
        )
    others = unlisted(levels)
    if others and refuse_others:
        raise DtreeError(
            f"{field.name} has {_quoted(others)}, which --ordinal does not list. Add "
            f"{'it' if len(others) == 1 else 'them'} to the order, or give --gaps for a word that "
            "means missing."
        )
    return _in_order(column, _as_categories(levels, field))


def in_trained_order(column: Column, trained: Field) -> Column:
    """The column with the order that a saved tree had for it, or with none if that had none."""
    if not trained.ordered:
        return without_order(column)
    if not trained.categories:  # a tree saves no categories for a column that it does not use
        return column
    return _in_order(column, _as_categories(trained.categories, column.field))


def without_order(column: Column) -> Column:
    if not column.field.ordered:
        return column
    return replace(column, field=replace(column.field, ordered=False))


def _in_order(column: Column, levels: Sequence[str]) -> Column:
    listed = set(levels)
    others = [name for name in column.present_categories if name not in listed]
    notes = list(column.notes)
    if others:
        notes.append(
            f"{column.name} has {_quoted(others)}, with no place in its order. "
            "Such cells are taken as missing."
        )
    column = column.with_categories(levels)
    field = replace(column.field, ordered=True)
    return replace(column, field=field, notes=tuple(notes), declared=True)


def _ways_to_split(typed: str, field: Field) -> list[list[str]]:
    """Two readings of the typed levels, without any words that mean a missing value.

    The first takes the text as a line of CSV. The second cuts at every comma, and then joins the
    pieces of any category that holds a comma.
    """
    try:
        as_csv = comma_separated(typed)
    except csv.Error:
        as_csv = typed.split(",")
    keys = set(map(_loose_key, field.categories))
    unquoted = rejoined_names(
        typed.split(","), field.categories, lambda name: _loose_key(name) in keys
    )

    missing = {*ALWAYS_MISSING, *field.cell_format.missing_words} - field.codes.keys()
    ways = []
    for pieces in (as_csv, unquoted):
        levels = [piece if piece in field.codes else piece.strip() for piece in pieces]
        ways.append([level for level in levels if level.strip() not in missing])
    return ways


def _as_categories(levels: Sequence[str], field: Field) -> list[str]:
    """The levels, each respelled as the field's category that it matches, if just one does."""
    by_loose_key: dict[str, list[str]] = {}
    for name in field.categories:
        by_loose_key.setdefault(_loose_key(name), []).append(name)
    taken = {level for level in levels if level in field.codes}

    spelled = list(levels)
    for position, level in enumerate(levels):
        if level in field.codes:
            continue
        code = field.code_of(level)
        meant = [field.categories[code]] if code >= 0 else by_loose_key.get(_loose_key(level), [])
        if len(meant) == 1 and meant[0] not in taken:
            taken.add(meant[0])
            spelled[position] = meant[0]
    return spelled


def _loose_key(name: str) -> str:
    """A name with no blanks at all, and no letter case."""
    return as_it_looks(name).replace(" ", "").casefold()


def _quoted(names: Sequence[str]) -> str:
    return text.listed([f"'{name}'" for name in names], 5)


# Suggesting an order.


def likely_order(field: Field, others: Sequence[Field]) -> list[str]:
    """Suggest an order for a field's categories, for the user to start from.

    It is the field's own order, or else that of another field which has most of the categories, or
    else by the first number in each name. Categories with no place in it, such as NA, come first.
    """
    for candidate in (field, *others):
        if candidate.ordered:
            unplaced = [name for name in field.categories if name not in candidate.codes]
            if len(unplaced) < len(field.categories) / 2:
                return [*unplaced, *candidate.categories]
    return sorted(field.categories, key=_by_first_number)


def _by_first_number(name: str) -> tuple[bool, float, bool]:
    """A key that sorts `none`, `under 5`, `5 to 9` and `10+` in that order."""
    number = _NUMBER.search(name)
    value = float(number[0].replace(",", "")) if number else 0.0
    return number is not None, value, not _BELOW.match(name)
