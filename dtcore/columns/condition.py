"""Conditions as users type them. They are parsed, never evaluated as code."""

import operator
import re
from collections.abc import Callable
from typing import Any

import numpy as np

from dtcore.columns.column import Column, find, find_all, is_missing, look_up
from dtcore.columns.table import Table
from dtcore.columns.typed import typed_value
from dtcore.errors import DtreeError
from dtcore.util.arrays import Array

_OPERATOR = re.compile(
    r"<=|>=|!=|==|[<>=≤≥≠]|\s+(?:not\s+in\b|in\b|is\s+(?:not\s+)?missing\s*$)", re.IGNORECASE
)
_ORDERS: dict[str, Callable[[Any, Any], Any]] = {
    "<=": operator.le,
    "≤": operator.le,
    "<": operator.lt,
    ">=": operator.ge,
    "≥": operator.ge,
    ">": operator.gt,
}
_FORMS = "COLUMN <= 3, COLUMN > 3, COLUMN = a, COLUMN in a,b or COLUMN is missing"


def meets(condition: str, table: Table) -> Array:
    """A mask of the rows that meet the condition. A missing value meets only `is missing`."""
    operators = list(_OPERATOR.finditer(condition))
    if not operators:
        raise DtreeError(f"'{condition}' is not a condition. Write {_FORMS}.")
    # Names and categories may contain operators, so take the first that follows a column's name.
    named = (o for o in operators if look_up(condition[: o.start()], table.names) is not None)
    match = next(named, operators[0])
    column = table.columns[find(condition[: match.start()], table.names)]
    return _test(column, " ".join(match[0].lower().split()), condition[match.end() :].strip())


def _test(column: Column, relation: str, operand: str) -> Array:
    missing = is_missing(column.values)
    if relation.endswith("missing"):
        return ~missing if "not" in relation else missing
    if relation in _ORDERS:
        if column.is_category:
            raise DtreeError(f"'{column.name}' holds categories: use = or in, not {relation}.")
        return np.asarray(_ORDERS[relation](column.values, typed_value(operand, column.field)))
    pieces = operand.split(",") if relation.endswith("in") else [operand]
    wanted: list[int] | list[float]
    if column.is_category:
        wanted = find_all(pieces, column.field.categories, f"category of {column.name} called")
    else:
        wanted = [typed_value(piece, column.field) for piece in pieces]
    inside = np.isin(column.values, wanted)
    return ~inside & ~missing if relation in ("!=", "≠", "not in") else inside
