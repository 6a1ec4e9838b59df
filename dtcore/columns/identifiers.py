"""Finding identifiers: columns that name the rows and do not describe them."""

import re

import numpy as np

from dtcore.columns.column import Column, is_missing
from dtcore.columns.words import Words
from dtcore.util.arrays import Array

MANY_CATEGORIES, FEWEST_COUNTED, NEARLY_ALL = 24, 10, 0.9
SURELY_MANY = 10_000
NUMBERS_THE_ROWS = "an identifier: it numbers the rows"
_LAST_WORDS = {"id", "key", "index", "idx", "no", "nr", "number", "num"}
_WHOLE_NAMES = {"", "#", "row", "order", "serial", "obs", "pid", "rid", "uid", "rowid"}
_WHOLE_NAMES |= {"rownames", "row.names", "row_names"}
_ID = re.compile(r"^id\b|(?:id|key|row ?names|号)$")
_WORD, _CAMEL_CASE = re.compile(r"[^\W_]+"), re.compile(r"(?<=[a-z])(?=[A-Z])")
_ENDINGS = ("编号", "序号", "番号", "学号", "userid", "customerid", "passengerid", "unnamed: 0")


def identifier(column: Column, rows: Array) -> str | None:
    """Why the column is an identifier, judging by the given rows, if it is one."""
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
    if many or column.deferred or (named and 2 < categories >= enough):
        return f"an identifier: {lone:,} of its {categories:,} categories occur once"
    return None


def are_nearly_all_different(words: Words) -> bool:
    """Whether a long column of text is surely free text or an identifier."""
    different = len(words.words)
    return different > SURELY_MANY and int((words.counts == 1).sum()) > NEARLY_ALL * different


def counts_rows(column: Column, rows: Array | slice) -> bool:
    """Whether a column counts from 0, 1, 101, 1001… and skips hardly a number, in any row order."""
    values = column.values[rows]
    if column.field.kind != "number" or len(values) < FEWEST_COUNTED:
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
        or name.lower() in _WHOLE_NAMES
        or name.lower().endswith(_ENDINGS)
    )
