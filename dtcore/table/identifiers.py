"""Finding identifiers: columns that name the rows and do not describe them."""

import math
import re

import numpy as np

from dtcore.arrays import Array
from dtcore.read.numbers import ALWAYS_MISSING
from dtcore.table.cells import DistinctCells
from dtcore.table.table import Column
from dtcore.tree.field import is_missing

MANY_CATEGORIES, FEWEST_COUNTED, NEARLY_ALL = 24, 10, 0.9
SURELY_MANY = 10_000
COMMON = 10
"""The rows that make a category common."""
NUMBERS_THE_ROWS = "an identifier: it numbers the rows"
_LAST_WORDS = {"id", "key", "index", "idx", "no", "nr", "number", "num", "code"}
_WHOLE_NAMES = {"", "#", "row", "order", "serial", "obs", "pid", "rid", "uid", "rowid"}
_WHOLE_NAMES |= {"rownames", "row.names", "row_names"}
_ID = re.compile(r"^id(?:\b|code|n[our])|(?:id|key|row ?names|号)$")
_JOINED_ID = re.compile(r"id(?:code|no|nr|num|number|entifier)|\w*[^aou]id")
"""Such as idcode and custid. After those vowels it is a word: paid, fluid, thyroid."""
_WORDS_IN_ID = {"acid", "bid", "covid", "grid", "humid", "hybrid", "invalid", "kid", "lipid", "mid"}
_WORDS_IN_ID |= {"rapid", "rigid", "solid", "valid"}
_TIME_UNITS = {"second", "minute", "hour", "hr", "week", "month", "quarter", "year", "age", "time"}
_TIME_UNITS |= {"stunde", "monat", "heure", "mois", "hora", "mes", "小时", "月", "月份", "年龄"}
"""A column of these that counts 0, 1, 2… measures something. Textbooks number rows by `day`."""
_WORD, _CAMEL_CASE = re.compile(r"[^\W_]+"), re.compile(r"(?<=[a-z])(?=[A-Z])")
_ENDINGS = ("编号", "序号", "番号", "学号", "unnamed: 0")


def identifier(column: Column, rows: Array, free_categories: float = math.inf) -> str | None:
    """Why the column is an identifier, judging by the given rows, if it is one.

    Text whose categories mostly occur once fits any target. With more than `free_categories` it
    is charged for that, and so it is kept if it also has common categories to learn from.
    """
    named = _named_so(column.name)
    # With no such name, it takes many categories, or one for each row.
    varied = column.is_category and len(column.field.categories) >= min(MANY_CATEGORIES, len(rows))
    if column.field.kind == "date" or not (named or varied):
        return None
    values = column.values[rows]
    values = values[~is_missing(values)]
    # Index, No and Number also name measurements, so those must differ on every row.
    enough = len(values) * (NEARLY_ALL if _ID.search(_spaced(column.name)) else 1)
    if not column.is_category:
        whole = (values == np.floor(values)).all()
        return NUMBERS_THE_ROWS if whole and 1 < len(np.unique(values)) >= enough else None
    counts = np.bincount(values)
    categories, lone = int(np.count_nonzero(counts)), np.count_nonzero(counts == 1)
    if lone == len(rows) > 2:
        return "an identifier: it differs on every row"
    many = categories >= MANY_CATEGORIES and lone > categories / 2
    if categories > free_categories and not column.field.ordered and _has_common(counts):
        many = False
    if many or column.deferred or (named and 2 < categories >= enough):
        return f"an identifier: {lone:,} of its {categories:,} categories occur once"
    return None


def are_nearly_all_different(words: DistinctCells) -> bool:
    """Whether a long column of text is surely free text or an identifier."""
    different = len(words.words)
    if different <= SURELY_MANY or (words.counts == 1).sum() <= NEARLY_ALL * different:
        return False
    return not _has_common(words.counts[~words.among(ALWAYS_MISSING)])


def _has_common(counts: Array) -> bool:
    """Whether more than a few of the rows are in categories that are not rare."""
    return bool(counts[counts < COMMON].sum() < NEARLY_ALL * counts.sum())


def counts_rows(column: Column, rows: Array | slice) -> bool:
    """Whether a column counts from 0, 1, 101, 1001… and skips hardly a number, in any row order."""
    values = column.values[rows]
    if column.field.kind != "number" or len(values) < FEWEST_COUNTED:
        return False
    if any({word, word.removesuffix("s")} & _TIME_UNITS for word in _spaced(column.name).split()):
        return False
    low, high = float(values.min()), float(values.max())
    starts = low in (0, 1) or any(low - 10**power in (0, 1) for power in range(2, 10))
    if not (starts and len(values) >= NEARLY_ALL * (high - low + 1) and not (values % 1).any()):
        return False
    return bool(np.bincount((values - low).astype(np.intp)).max() == 1)


def _spaced(name: str) -> str:
    """A name's words in lower case: CustomerID and customer_id give `customer id`."""
    return " ".join(_WORD.findall(_CAMEL_CASE.sub(" ", name).lower()))


def _named_so(name: str) -> bool:
    """Whether a column's name is that of an identifier."""
    words = _spaced(name).split() or [""]
    return (
        words[-1] in _LAST_WORDS
        or words[0] == "id"
        or (_JOINED_ID.fullmatch(words[-1]) is not None and words[-1] not in _WORDS_IN_ID)
        or name.lower() in _WHOLE_NAMES
        or name.lower().endswith(_ENDINGS)
    )
