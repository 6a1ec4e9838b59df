"""Conditions and values as users type them, such as `age > 30`. They are never run as code."""

import operator
import re
from collections.abc import Sequence
from enum import Enum
from typing import Any, NamedTuple

import numpy as np

from dtcore import text
from dtcore.arrays import Array
from dtcore.errors import DtreeError
from dtcore.options import Options
from dtcore.read import (
    DECIMAL_MARKS,
    PLAIN_NUMBER,
    DistinctCells,
    NameIndex,
    checked_names,
    find_name,
    find_names,
    look_up_name,
    means_missing,
    rejoined_names,
    without_unit,
)
from dtcore.table.ordinal import as_ordinal_option, requested_orders
from dtcore.table.table import Table
from dtcore.tree import Field, is_missing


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


_COMPARISONS = {
    Relation.BELOW: operator.lt,
    Relation.AT_MOST: operator.le,
    Relation.ABOVE: operator.gt,
    Relation.AT_LEAST: operator.ge,
}
_OTHER_OPERATORS = {
    "≤": Relation.AT_MOST,
    "≥": Relation.AT_LEAST,
    "=": Relation.IN,
    "==": Relation.IN,
    "!=": Relation.NOT_IN,
    "≠": Relation.NOT_IN,
}
_OPERATOR = re.compile(
    r"<=|>=|!=|==|[<>=≤≥≠]|\s+(?:not\s+in\b|in\b|is\s+(?:not\s+)?missing\s*$)", re.IGNORECASE
)
_SECOND_CONDITION = re.compile(r"\s(?:and|or|&&?)\s[^,]+[<>=≤≥≠]", re.IGNORECASE)
_FORMS = "COLUMN <= 3, COLUMN > 3, COLUMN = a, COLUMN in a,b or COLUMN is missing"


class Condition(NamedTuple):
    """A test of one column. A missing value meets only `is missing`."""

    column: int
    relation: Relation
    values: tuple[float, ...] = ()
    """Numbers, or the codes of categories."""

    @classmethod
    def parse(cls, typed: str, fields: Sequence[Field], lenient: bool = False) -> "Condition":
        """Parse a typed condition, such as `age > 30` or `job in a,b`, against a table's fields.

        A category that the column lacks is refused. With `lenient` it is accepted after = or `in`
        and their negations, and matches no row.
        """
        column, match = column_and_operator(typed, [field.name for field in fields])
        field = fields[column]
        sign = " ".join(match[0].casefold().split())
        relation = _OTHER_OPERATORS.get(sign) or Relation(sign)
        operand = typed[match.end() :].strip()
        if _SECOND_CONDITION.search(operand) and look_up_name(operand, field.categories) is None:
            raise DtreeError(
                f"'{typed}' is more than one condition. Give --where once for each, and all must "
                "hold; for either of two values, write COLUMN in a,b."
            )
        if relation in (Relation.MISSING, Relation.KNOWN):
            return cls(column, relation)

        pieces = operand.split(",") if sign in ("in", "not in") else [operand]
        if field.kind != "category":
            return cls(column, relation, tuple(parse_value(piece, field) for piece in pieces))
        if relation in _COMPARISONS and not field.ordered:
            raise DtreeError(
                f"'{field.name}' holds categories: use = or in, not {sign}. "
                "--ordinal gives them an order."
            )
        if lenient and relation not in _COMPARISONS:
            return cls(column, relation, _known_codes(pieces, field))
        codes = find_names(pieces, field.categories, f"category of {field.name} called")
        return cls(column, relation, tuple(codes))

    def holds(self, values: Array) -> Array:
        """For each of the column's values, whether it meets the condition."""
        missing = is_missing(values)
        match self.relation:
            case Relation.MISSING:
                return missing
            case Relation.KNOWN:
                return ~missing
            case Relation.IN:
                return np.isin(values, self.values)
            case Relation.NOT_IN:
                return ~np.isin(values, self.values) & ~missing
            case comparison:
                return np.asarray(_COMPARISONS[comparison](values, self.values[0]) & ~missing)


def column_and_operator(typed: str, names: Sequence[str]) -> tuple[int, re.Match[str]]:
    """The index of the column that a typed condition tests, and the match of its operator.

    Names and categories may contain < or =, so the first operator after a column's name is taken.
    """
    signs = list(_OPERATOR.finditer(typed))
    if not signs:
        raise DtreeError(f"'{typed}' is not a condition. Write {_FORMS}.")
    after_names = (sign for sign in signs if look_up_name(typed[: sign.start()], names) is not None)
    sign = next(after_names, signs[0])  # failing that, `find_name` refuses the name
    return find_name(typed[: sign.start()], names), sign


def _known_codes(pieces: Sequence[str], field: Field) -> tuple[int, ...]:
    """The codes of the typed categories that the field has. `pieces` were cut at every comma."""
    categories = NameIndex(field.categories)
    names = rejoined_names(
        pieces, field.categories, lambda name: categories.look_up(name) is not None
    )
    codes = map(categories.look_up, names)
    return tuple(code for code in codes if code is not None)


def rows_meeting(conditions: Sequence[str], table: Table) -> Array:
    """A mask of the rows that meet every one of the typed conditions.

    A condition that comes from a saved tree may name a category that the table lacks.
    """
    mask = np.ones(table.rows, bool)
    for typed in conditions:
        index, _ = column_and_operator(typed, table.names)
        tested = table.columns[index].finished  # a deferred column lacks its final categories
        fields = [column.field for column in table.columns]
        fields[index] = tested.field
        condition = Condition.parse(typed, fields, lenient=typed in table.saved_conditions)
        mask &= condition.holds(tested.values)
    return mask


# A single value that a user types. It need not be written as the column's cells were.


def parse_cell(typed: str, field: Field) -> float:
    """Parse a row's number or date. It is NaN where `predict` would take the cell as missing."""
    cell_format = field.cell_format
    if means_missing(without_unit(typed, cell_format.unit)):
        return np.nan
    try:
        value = parse_value(typed, field)
    except DtreeError:
        had_stray_words = cell_format.lenient
        if had_stray_words or typed in cell_format.missing_words:
            return np.nan
        raise
    return np.nan if value in field.missing_sentinels else value


def parse_value(typed: str, field: Field) -> float:
    """Parse a number or date to compare a column with. What `Field.show` writes always parses."""
    cell = DistinctCells.of_words([typed]).without_unit(field.cell_format.unit)
    # Here even a word of --gaps, or shorthand such as 5K, is taken for its value.
    field = field.with_format(missing_words=(), no_shorthand=False)
    if field.kind == "date":
        return _parse_date(cell, field)
    return _parse_number(cell, field)


def _parse_number(cell: DistinctCells, field: Field) -> float:
    """Parse a number. A plain 1.5 has a decimal point, and others try the column's mark first."""
    typed = cell.words[0]
    if PLAIN_NUMBER.fullmatch(typed):
        marks = ["point"]
    else:
        marks = [field.cell_format.decimal or "point", *DECIMAL_MARKS]
    for decimal in marks:
        value = float(field.with_format(decimal=decimal).read(cell)[0])
        if not np.isnan(value):
            return value
    raise DtreeError(f"{field.name} needs a number, not '{typed}'.")


def _parse_date(cell: DistinctCells, field: Field) -> float:
    """Parse a date. If the column's order of day and month is unknown, 01/02/2024 is refused."""
    order = field.cell_format.date_order
    orders = [order] if order else ["dmy", "mdy"]
    values = {float(field.with_format(date_order=order).read(cell)[0]) for order in orders}
    meanings = [value for value in values if not np.isnan(value)]
    if len(meanings) == 1:
        return meanings[0]
    if field.cell_format.clock:
        raise DtreeError(f"{field.name} needs a time of day such as 14:30, not '{cell.words[0]}'.")
    raise DtreeError(f"{field.name} needs a date such as 2024-01-31, not '{cell.words[0]}'.")


# Updating conditions, and the other options that name columns, when the columns are renamed

_NAMING_ONE_COLUMN = ("target", "weight", "frequency")
_NAMING_COLUMNS = ("features", "ignore", "categorical", "numeric", "dates")


def without_columns(options: Options) -> Options:
    """The options with every option that names a column cleared, such as target and filters."""
    naming = (*_NAMING_ONE_COLUMN, *_NAMING_COLUMNS, "ordinal", "where", "holdout_where")
    return options.changed(dict.fromkeys(naming))


def with_renamed_columns(options: Options, old: Sequence[str]) -> Options:
    """The options with each `old` column name replaced by its new name in `options.names`.

    If there are no new names, the target, the filters and all else that names a column are cleared.
    """
    new = checked_names(options.names)
    if not new:
        return without_columns(options)
    if len(new) != len(old):
        raise DtreeError(
            f"The table has {text.plural(len(old), 'column')}, and --names has "
            f"{text.plural(len(new), 'name')}. Give one for each."
        )

    def with_new_name(condition: str) -> str:
        column, sign = column_and_operator(condition, old)
        return f"{new[column]} {condition[sign.start() :].lstrip()}"

    changes: dict[str, Any] = {}
    for option in _NAMING_ONE_COLUMN:
        if name := getattr(options, option):
            changes[option] = new[find_name(name, old)]
    for option in _NAMING_COLUMNS:
        changes[option] = [new[index] for index in find_names(getattr(options, option), old)]
    changes["ordinal"] = as_ordinal_option(requested_orders(options, old), new)
    changes["where"] = [with_new_name(condition) for condition in options.where]
    if options.holdout_where:
        changes["holdout_where"] = with_new_name(options.holdout_where)
    return options.changed(changes)
