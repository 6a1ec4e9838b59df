"""Dividing rows for a holdout and for folds, and the digests that tell which rows those were."""

import hashlib
import json

import numpy as np

from dtcore.arrays import Array
from dtcore.read.names import loose
from dtcore.table.table import Table
from dtcore.tree.field import is_missing

# Seeded, stratified division of rows, for a holdout and for folds.


def by_value(table: Table, rows: Array) -> Array:
    """The rows sorted by their values, so that what is drawn from them ignores the file's order.

    Columns count in the order of their names. Row numbers come last, since sorting a file may
    number its rows anew. Giving categories an order makes no difference here.
    Saved holdouts and fingerprints depend on this order: it must not change.
    """
    columns = sorted(table.columns, key=lambda c: (_numbers_rows(c.values), loose(c.name), c.name))
    if table.frequency is not None:  # last, so that the rows sort as they would without it
        columns.append(columns.pop(columns.index(table.columns[table.frequency])))
    rows, tied, run = rows.copy(), np.arange(len(rows)), np.zeros(len(rows), np.int64)
    for column in columns:  # `tied` are the places still open, and `run` numbers their ties
        if not len(tied):
            break
        column = column.canonical
        values = column.values[rows[tied]]
        if column.is_category:
            rank = np.where(is_missing(values), len(column.field.categories), values)
        else:
            rank = np.unique(values, return_inverse=True)[1]
        key = run * (int(rank.max()) + 1) + rank
        order = np.argsort(key)
        rows[tied], key = rows[tied[order]], key[order]
        same = np.concatenate(([False], key[1:] == key[:-1], [False]))
        still = same[1:] | same[:-1]
        tied, run = tied[still], np.cumsum(~same[:-1])[still]
    return rows


def _numbers_rows(values: Array) -> bool:
    """Whether the values are consecutive numbers, in any order."""
    if values.dtype.kind != "f" or float(values.max()) - float(values.min()) != len(values) - 1:
        return False
    return bool((np.diff(np.sort(values)) == 1).all())


def stable_random(seed: int) -> np.random.RandomState:
    """The one generator whose stream numpy never changes, so a saved tree keeps its holdout."""
    return np.random.RandomState(np.random.MT19937(seed))


def _stratified_order(y: Array, seed: int) -> Array:
    """Positions in the order of their target, shuffled among equals.

    Any evenly spaced selection from this order has every class, or every range of a number, in
    proportion.
    """
    shuffled = stable_random(seed).permutation(len(y))
    return shuffled[np.argsort(y[shuffled], kind="stable")]


def held_out(y: Array, fraction: float, seed: int, regression: bool) -> Array:
    """A mask of that fraction of the rows, rounded to the nearest whole row but not to none."""
    size = min(max(round(fraction * len(y)), 1), len(y) - 1)
    order = _stratified_order(y, seed)
    if regression:  # Few numbers are equal, so the seed must choose within each stretch of them.
        edges = np.linspace(0, len(y), size + 1).astype(int)
        picks = stable_random(seed).randint(edges[:-1], edges[1:])
    else:
        picks = ((np.arange(size) + 0.5) * len(y) / max(size, 1)).astype(int)
    mask = np.zeros(len(y), bool)
    mask[order[picks]] = True
    return mask


def folds(y: Array, count: int, seed: int, stratified: bool) -> Array:
    """Each row's fold."""
    fold = np.empty(len(y), int)
    fold[_stratified_order(y, seed) if stratified else stable_random(seed).permutation(len(y))] = (
        np.arange(len(y)) % count
    )
    return fold


def sample(rows: Array, most: int) -> Array:
    """All of the rows, or always the same `most` of them, in their order."""
    if len(rows) <= most:
        return rows
    return rows[np.sort(np.random.default_rng(0).choice(len(rows), most, replace=False))]


# Digests that tell whether a table is the data that a saved tree was grown on.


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
