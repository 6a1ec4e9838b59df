"""Which columns name rows and do not describe them."""

import re

import numpy as np

from dtcore.arrays import Array
from dtcore.table.column import Column, is_gap

MANY_CATEGORIES = 24
_LAST_WORDS = {"id", "key", "index", "idx", "no", "nr", "number", "num"}
_WHOLE_NAMES = {"", "#", "row", "order", "serial", "obs", "pid", "uid", "rowid", "rownames"}
_ENDINGS = ("编号", "序号", "番号", "学号", "userid", "customerid", "passengerid", "unnamed: 0")


def identifier(column: Column, rows: Array) -> str | None:
    """Why the column is an identifier, judging by the given rows, if it is one."""
    if column.field.kind == "date" or not (column.is_category or _named_so(column.name)):
        return None
    values = column.values[rows]
    values = values[~is_gap(values)]
    if not column.is_category:
        whole = (values == np.floor(values)).all()
        distinct = whole and len(np.unique(values)) == len(values) > 1
        return "an identifier: it numbers the rows" if distinct else None
    counts = np.bincount(values)
    categories, lone = np.count_nonzero(counts), np.count_nonzero(counts == 1)
    if lone == len(rows) > 2:
        return "an identifier: it differs on every row"
    if categories >= MANY_CATEGORIES and lone > categories / 2:
        return f"an identifier: {lone:,} of its {categories:,} categories occur once"
    return None


def _named_so(name: str) -> bool:
    words = re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()) or [""]
    return (
        words[-1] in _LAST_WORDS
        or words[0] == "id"
        or name.lower() in _WHOLE_NAMES
        or name.lower().endswith(_ENDINGS)
    )
