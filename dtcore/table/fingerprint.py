"""Digests that tell whether some data is what a saved tree was grown on."""

import hashlib
import json

import numpy as np

from dtcore.arrays import Array
from dtcore.table.column import is_gap
from dtcore.table.sampling import by_value
from dtcore.table.sheet import Sheet

VERSION_1 = "sha256:"


def digest(sheet: Sheet, rows: Array) -> str:
    """Of some rows' values, whatever the file's format and the order of its rows and columns."""
    rows, digest = by_value(sheet, rows), hashlib.sha256()
    for column in sorted(sheet.columns, key=lambda column: column.name):
        values, names = column.values.take(rows), []
        if column.is_category:
            present = np.bincount(values + 1, minlength=2)[1:] > 0
            names = [column.field.categories[code] for code in np.flatnonzero(present).tolist()]
            values = np.where(values < 0, -1, np.cumsum(present)[values])
        digest.update(json.dumps([column.name, names]).encode() + _bytes(values))
    return digest.hexdigest()


def version_1_digest(sheet: Sheet, holdout: Array) -> str:
    """As files of format version 1 have it: of all rows in their order."""
    digest = hashlib.sha256(holdout.astype("<i8").tobytes())
    for column in sheet.columns:
        digest.update(json.dumps([column.name, column.field.categories]).encode())
        digest.update(_bytes(column.values))
    return VERSION_1 + digest.hexdigest()


def _bytes(values: Array) -> bytes:
    return np.where(is_gap(values), np.nan, values + 0.0).astype("<f8", copy=False).tobytes()
