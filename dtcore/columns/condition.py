"""Conditions as users type them. They are parsed, never evaluated as code."""

import operator
import re
from collections.abc import Sequence
from enum import Enum
from typing import NamedTuple

import numpy as np

from dtcore.columns.column import Field, find, find_all, is_missing, look_up, rejoined
from dtcore.columns.table import Table
from dtcore.columns.typed import typed_value
from dtcore.errors import DtreeError
from dtcore.read.names import NameIndex
from dtcore.util.arrays import Array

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
