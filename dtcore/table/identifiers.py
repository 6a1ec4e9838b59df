"""Finding identifiers: columns that name the rows and do not describe them.

A tree that may split on one fits its training rows perfectly and learns nothing. A column is judged
by its values, and a name such as `id` lowers the bar. Text is an identifier if most of its
categories occur once. Whole numbers are an identifier if their name says so and they hardly repeat.
"""

import math
import re

import numpy as np

from dtcore.arrays import Array
from dtcore.read import ALWAYS_MISSING, DistinctCells
from dtcore.table.table import Column
from dtcore.tree import is_missing

NEARLY_ALL = 0.9
NUMBERS_THE_ROWS = "an identifier: it numbers the rows"

_MANY_CATEGORIES = 24
"""With fewer categories, text is an identifier only by its name or if every row differs."""
_SURELY_MANY = 10_000
_COMMON = 10
"""A category is common if it has at least this many rows."""
_FEWEST_ROWS_TO_COUNT = 10
"""Fewer rows than these may run 1, 2, 3 by chance."""
_COUNTS_START_AT = {0, 1} | {10**power + step for power in range(2, 10) for step in (0, 1)}

_LAST_WORDS = {"id", "key", "index", "idx", "no", "nr", "number", "num", "code"}
_WHOLE_NAMES = {"", "#", "row", "order", "serial", "obs", "pid", "rid", "uid", "rowid"}
_WHOLE_NAMES |= {"rownames", "row.names", "row_names"}
_ENDINGS = ("编号", "序号", "番号", "学号", "unnamed: 0")
_SURE_NAME = re.compile(r"^id(?:\b|code|n[our])|(?:id|key|row ?names|号)$")
"""Names that only identifiers have. Index, No and Number may also name measurements."""
_JOINED_ID = re.compile(r"id(?:code|no|nr|num|number|entifier)|\w*[^aou]id")
"""Such as idcode and custid. After a, o or u, the id is part of a word: paid, thyroid, fluid."""
_WORDS_IN_ID = {"acid", "bid", "covid", "grid", "humid", "hybrid", "invalid", "kid", "lipid", "mid"}
_WORDS_IN_ID |= {"rapid", "rigid", "solid", "valid"}
_TIME_UNITS = {"second", "minute", "hour", "hr", "week", "month", "quarter", "year", "age", "time"}
"""A column with such a name measures time, even if it runs 0, 1, 2.

`day` is left out, since textbooks number their rows by it.
"""
_TIME_UNITS |= {"stunde", "monat", "heure", "mois", "hora", "mes", "小时", "月", "月份", "年龄"}
"""A column of these that counts 0, 1, 2… measures something. Textbooks number rows by `day`."""
_WORD = re.compile(r"[^\W_]+")
_CAMEL_CASE = re.compile(r"(?<=[a-z])(?=[A-Z])")


def why_identifier(column: Column, rows: Array, free_categories: float = math.inf) -> str | None:
    """Why the column is an identifier, judging by the given rows, or None if it is not one.

    Text whose categories mostly occur once fits any target. But with more than `free_categories`
    its drop is charged for chance, so it is kept if it also has common categories to learn from.
    """
    if column.is_category:
        return _why_text_identifier(column, rows, free_categories)
    if column.field.kind == "date" or not _has_identifier_name(column.name):
        return None
    values = _known_values(column, rows)
    if (values != np.floor(values)).any():
        return None
    distinct = len(np.unique(values))
    if distinct > 1 and _hardly_repeats(column.name, distinct, len(values)):
        return NUMBERS_THE_ROWS
    return None


def _why_text_identifier(column: Column, rows: Array, free_categories: float) -> str | None:
    has_name = _has_identifier_name(column.name)
    if not has_name and len(column.field.categories) < min(_MANY_CATEGORIES, len(rows)):
        return None
    codes = _known_values(column, rows)
    counts = np.bincount(codes)
    categories = int(np.count_nonzero(counts))
    singles = int(np.count_nonzero(counts == 1))
    if singles == len(rows) and singles > 2:
        return "an identifier: it differs on every row"

    is_scattered = categories >= _MANY_CATEGORIES and singles > categories / 2
    is_charged = categories > free_categories and not column.field.ordered
    fits_anything = is_scattered and not (is_charged and _has_common_categories(counts))
    names_rows = (
        has_name and categories > 2 and _hardly_repeats(column.name, categories, len(codes))
    )
    if fits_anything or names_rows or column.deferred:
        return f"an identifier: {singles:,} of its {categories:,} categories occur once"
    return None


def are_nearly_all_different(cells: DistinctCells) -> bool:
    """Whether a long column of text is surely free text or an identifier, whatever its name."""
    distinct = len(cells.words)
    if distinct <= _SURELY_MANY or (cells.counts == 1).sum() <= NEARLY_ALL * distinct:
        return False
    return not _has_common_categories(cells.counts[~cells.among(ALWAYS_MISSING)])


def numbers_the_rows(column: Column, rows: Array | slice) -> bool:
    """Whether a column numbers the rows: from 0, 1, 101 or so, with few gaps and no repeats."""
    values = column.values[rows]
    if column.field.kind != "number" or len(values) < _FEWEST_ROWS_TO_COUNT:
        return False
    for word in _words_of(column.name):
        if word in _TIME_UNITS or word.removesuffix("s") in _TIME_UNITS:
            return False
    low, high = float(values.min()), float(values.max())
    if low not in _COUNTS_START_AT:
        return False
    skips_many = len(values) < NEARLY_ALL * (high - low + 1)
    if skips_many or (values % 1).any():
        return False
    times_each = np.bincount((values - low).astype(np.intp))
    return bool(times_each.max() == 1)


def _known_values(column: Column, rows: Array) -> Array:
    values: Array = column.values[rows]
    return values.compress(~is_missing(values))


def _hardly_repeats(name: str, distinct: int, rows: int) -> bool:
    """Whether all rows differ. Under a name that only identifiers have, nearly all will do."""
    is_sure = _SURE_NAME.search(" ".join(_words_of(name)))
    return distinct >= (NEARLY_ALL * rows if is_sure else rows)


def _has_common_categories(counts: Array) -> bool:
    """Whether over a tenth of the rows are in common categories, given each one's rows."""
    return bool(counts[counts < _COMMON].sum() < NEARLY_ALL * counts.sum())


def _has_identifier_name(name: str) -> bool:
    if name.lower() in _WHOLE_NAMES or name.lower().endswith(_ENDINGS):
        return True
    words = _words_of(name)
    if not words:
        return False
    if words[0] == "id" or words[-1] in _LAST_WORDS:
        return True
    return _JOINED_ID.fullmatch(words[-1]) is not None and words[-1] not in _WORDS_IN_ID


def _words_of(name: str) -> list[str]:
    """A name's words in lower case: CustomerID and customer_id both give `customer` and `id`."""
    return _WORD.findall(_CAMEL_CASE.sub(" ", name).lower())
