"""Ordered categories: reading `--ordinal`, and putting a column's codes in that order."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from dtcore.columns.categories import as_it_looks
from dtcore.columns.column import Column, Field, find_all, rejoined
from dtcore.errors import DtreeError
from dtcore.options import Options
from dtcore.read.names import comma_line, comma_separated
from dtcore.read.numbers import ALWAYS_MISSING
from dtcore.util import text

_NUMBER = re.compile(r"(?:(?<![\w.])-)?\d+(?:,\d{3})*(?:\.\d+)?")
_BELOW = re.compile(r"(?i)\s*(?:[<≤]|under\b|below\b|less\b|up to\b)")


def typed_orders(options: Options, names: Sequence[str]) -> dict[int, str]:
    """The typed levels of each column that `--ordinal` names. Of two lists, the last counts."""
    orders: dict[int, str] = {}
    for typed in options.ordinal:
        columns, levels = _sides(typed, names)
        orders |= dict.fromkeys(columns, levels)
    return orders


def _sides(typed: str, names: Sequence[str]) -> tuple[list[int], str]:
    """Names and levels may hold = themselves, so the sign is the last that follows names."""
    found, errors = [], []
    for sign in re.finditer("=", typed):
        try:
            columns = find_all(typed[: sign.start()].split(","), names)
        except DtreeError as error:
            errors.append(error)
        else:
            found.append((columns, typed[sign.end() :]))
    if found and found[-1][1].strip(", "):
        return found[-1]
    if errors and not found:
        raise errors[0]
    raise DtreeError(f"--ordinal needs a column and its order, as in size=S,M,L, not '{typed}'.")


def with_order(
    options: Options, names: Sequence[str], columns: Sequence[int], levels: Sequence[str] | None
) -> Options:
    """The options with these levels for some columns, or with no order for them."""
    before = typed_orders(options, names)
    orders = {at: typed for at, typed in before.items() if at not in columns}
    if levels is not None:
        orders |= dict.fromkeys(columns, comma_line(levels))
    return options if orders == before else replace(options, ordinal=as_option(orders, names))


def as_option(orders: dict[int, str], names: Sequence[str]) -> tuple[str, ...]:
    """The value of `--ordinal` that gives columns their typed levels."""
    return tuple(f"{names[at]}={typed}" for at, typed in orders.items())


def in_typed_order(column: Column, typed: str, is_strict: bool) -> Column:
    """The column in the order of typed levels. Unless `is_strict`, others count as missing."""
    field, present = column.field, column.present_categories
    missing = {*ALWAYS_MISSING, *field.cell_format.missing_words} - field.codes.keys()
    readings = [
        [level for level in reading if level.strip() not in missing]
        for reading in _readings(typed, field)
    ]
    levels = min(readings, key=lambda own: len({*present} - {*_matched(own, field)}))
    if twice := [level for level, times in Counter(levels).items() if times > 1]:
        raise DtreeError(
            f"--ordinal lists '{twice[0]}' twice for {field.name}. List each category once, "
            "and put one that holds a comma in double quotes."
        )
    levels = _matched(levels, field)
    listed = set(levels)
    if is_strict and (others := [name for name in present if name not in listed]):
        raise DtreeError(
            f"{field.name} has {_quoted(others)}, which --ordinal does not list. Add "
            f"{'it' if len(others) == 1 else 'them'} to the order, or give --gaps for a word that "
            "means missing."
        )
    return _in_order(column, levels)


def in_trained_order(column: Column, trained: Field) -> Column:
    """The column with the order that a saved tree had for it, or with none if that had none."""
    if not trained.ordered:
        return without_order(column)
    if not trained.categories:
        return column
    return _in_order(column, _matched(trained.categories, column.field))


def without_order(column: Column) -> Column:
    if not column.field.ordered:
        return column
    return replace(column, field=replace(column.field, ordered=False))


def _in_order(column: Column, levels: Sequence[str]) -> Column:
    listed, notes = set(levels), column.notes
    if others := [name for name in column.present_categories if name not in listed]:
        notes += (
            f"{column.name} has {_quoted(others)}, with no place in its order. "
            "Such cells are taken as missing.",
        )
    column = column.with_categories(levels)
    return replace(column, field=replace(column.field, ordered=True), notes=notes, declared=True)


def _quoted(names: Sequence[str]) -> str:
    return text.listed([f"'{name}'" for name in names], 5)


def _readings(typed: str, field: Field) -> Iterator[list[str]]:
    """The typed text as a line of CSV, and with the commas that categories hold left in them."""
    try:
        cells = comma_separated(typed)
    except csv.Error:
        cells = typed.split(",")
    loose = set(map(_loose, field.categories))
    joined = rejoined(typed.split(","), field.categories, lambda name: _loose(name) in loose)
    for levels in (cells, joined):
        yield [level if level in field.codes else level.strip() for level in levels]


def _loose(name: str) -> str:
    return "".join(as_it_looks(name).split()).casefold()


def _matched(levels: Sequence[str], field: Field) -> list[str]:
    """The levels, each spelled as the category that it means, if the column has one."""
    taken = {level for level in levels if level in field.codes}
    alike: dict[str, list[str]] = {}
    for name in field.categories:
        alike.setdefault(_loose(name), []).append(name)

    def category(level: str) -> str:
        if level in field.codes:
            return level
        code = field.code_of(level)
        meant = [field.categories[code]] if code >= 0 else alike.get(_loose(level), [])
        if len(meant) != 1 or meant[0] in taken:
            return level
        taken.add(meant[0])
        return meant[0]

    return [*map(category, levels)]


def likely_order(field: Field, others: Sequence[Field]) -> list[str]:
    """An order to start from: its own, another column's that nearly fits, or by the numbers.

    Categories with no place in it, such as NA, come first.
    """
    for known in (one for one in (field, *others) if one.ordered):
        unplaced = [name for name in field.categories if name not in known.codes]
        if 2 * len(unplaced) < len(field.categories):
            return [*unplaced, *known.categories]

    def place(name: str) -> tuple[bool, float, bool]:
        found = _NUMBER.search(name)
        return bool(found), float(found[0].replace(",", "")) if found else 0, not _BELOW.match(name)

    return sorted(field.categories, key=place)
