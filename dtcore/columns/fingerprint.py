"""Digests that tell whether a table is the data that a saved tree was grown on."""

import hashlib
import json

import numpy as np

from dtcore.columns.column import is_missing
from dtcore.columns.sampling import by_value
from dtcore.columns.table import Table
from dtcore.util.arrays import Array

VERSION_1 = "sha256:"


def digest(table: Table, rows: Array) -> str:
    """A digest of some rows' values, whatever the format and the order of rows and columns."""
    rows, digest = by_value(table, rows), hashlib.sha256()
    for column in sorted(table.columns, key=lambda column: column.name):
        column = column.canonical
        values, names = column.values.take(rows), []
        if column.is_category:
            present = np.bincount(values + 1, minlength=2)[1:] > 0
            names = [column.field.categories[code] for code in np.flatnonzero(present).tolist()]
            values = np.where(values < 0, -1, np.cumsum(present)[values])
        digest.update(json.dumps([column.name, names]).encode() + _bytes(values))
    return digest.hexdigest()


def version_1_digest(table: Table, holdout: Array) -> str:
    """The digest that files of format version 1 have: of all rows in their order."""
    digest = hashlib.sha256(holdout.astype("<i8").tobytes())
    for column in table.columns:
        digest.update(json.dumps([column.name, column.field.categories]).encode())
        digest.update(_bytes(column.values))
    return VERSION_1 + digest.hexdigest()


def _bytes(values: Array) -> bytes:
    return np.where(is_missing(values), np.nan, values + 0.0).astype("<f8", copy=False).tobytes()
