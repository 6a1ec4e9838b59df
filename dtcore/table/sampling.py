"""Dividing rows for a holdout and for folds, and the digests that tell which rows those were.

A saved tree holds no rows. It draws its holdout again, and knows its data by a digest. So every
function here, other than `fixed_sample`, must give the same results in all future versions.
"""

import hashlib
import json

import numpy as np

from dtcore.arrays import Array
from dtcore.read import loose_name
from dtcore.table.table import Column, Table
from dtcore.tree import is_missing

VERSION_1_PREFIX = "sha256:"
"""How the digest in a file of format version 1 begins."""


# Drawing rows


def stable_random(seed: int) -> np.random.RandomState:
    """A seeded `RandomState`, which is the only generator whose stream numpy never changes."""
    return np.random.RandomState(np.random.MT19937(seed))


def draw_holdout(y: Array, fraction: float, seed: int, regression: bool) -> Array:
    """A mask of a stratified `fraction` of the rows, to the nearest row, but never none or all."""
    size = min(max(round(fraction * len(y)), 1), len(y) - 1)
    # Pick one row from each of `size` equal stretches of the stratified order. That order shuffles
    # only equal targets, which a regression seldom has, so there the pick is random.
    if regression:
        edges = np.linspace(0, len(y), size + 1).astype(int)
        picks = stable_random(seed).randint(edges[:-1], edges[1:])
    else:
        picks = ((np.arange(size) + 0.5) * len(y) / max(size, 1)).astype(int)
    mask = np.zeros(len(y), bool)
    mask[_stratified_order(y, seed)[picks]] = True
    return mask


def deal_folds(y: Array, count: int, seed: int, stratified: bool) -> Array:
    """Deal the rows into `count` folds, and return each row's fold."""
    order = _stratified_order(y, seed) if stratified else stable_random(seed).permutation(len(y))
    fold = np.empty(len(y), int)
    fold[order] = np.arange(len(y)) % count
    return fold


def _stratified_order(y: Array, seed: int) -> Array:
    """Positions in the order of their target, shuffled among equals.

    Any evenly spaced selection from this order has every class, or every range of a number, in
    proportion.
    """
    shuffled = stable_random(seed).permutation(len(y))
    return shuffled[np.argsort(y[shuffled], kind="stable")]


def fixed_sample(rows: Array, most: int) -> Array:
    """At most `most` of the rows, in their order. The choice is random, but always the same."""
    if len(rows) <= most:
        return rows
    picks = np.random.default_rng(0).choice(len(rows), most, replace=False)
    return rows[np.sort(picks)]


# An order of the rows that does not depend on the file's


def sorted_by_value(table: Table, rows: Array) -> Array:
    """The rows sorted by their values, so that what is drawn from them ignores the file's order.

    Each column sorts only the rows that the earlier ones left tied, so most are never looked at.
    """
    rows = rows.copy()
    tied = np.arange(len(rows))  # the positions in `rows` that are not yet final
    tie_group = np.zeros(len(rows), np.int64)  # for each, a number that its equals share
    for column in _sorting_columns(table):
        if not len(tied):
            break
        rank = _ranks(column.canonical, rows[tied])
        key = tie_group * (int(rank.max()) + 1) + rank
        order = np.argsort(key)
        rows[tied] = rows[tied[order]]
        key = key[order]

        equals_next = np.append(key[:-1] == key[1:], False)
        equals_previous = np.append(False, equals_next[:-1])
        is_still_tied = equals_previous | equals_next
        tied = tied[is_still_tied]
        tie_group = np.cumsum(~equals_previous)[is_still_tied]
    return rows


def _sorting_columns(table: Table) -> list[Column]:
    """The columns in the order in which they sort rows, which is that of their names.

    Row numbers come after the others, since sorting a file may number its rows anew. Frequencies
    come last, so that the rows sort as they would without them.
    """

    def precedence(column: Column) -> tuple[bool, bool, str, str]:
        is_frequency = table.frequency is not None and column is table.columns[table.frequency]
        return is_frequency, _are_consecutive(column.values), loose_name(column.name), column.name

    return sorted(table.columns, key=precedence)


def _are_consecutive(values: Array) -> bool:
    """Whether the values are consecutive numbers, in any order."""
    if values.dtype.kind != "f" or float(values.max()) - float(values.min()) != len(values) - 1:
        return False
    return bool((np.diff(np.sort(values)) == 1).all())


def _ranks(column: Column, rows: Array) -> Array:
    """Small whole numbers that sort as the values of these rows do, with missing values last."""
    values = column.values[rows]
    if column.is_category:
        return np.where(is_missing(values), len(column.field.categories), values)
    return np.unique(values, return_inverse=True)[1]


# Digests, which tell whether a table is the data that a saved tree was grown on


def rows_digest(table: Table, rows: Array) -> str:
    """A digest of some rows' values, whatever the format and the order of rows and columns."""
    rows = sorted_by_value(table, rows)
    hashed = hashlib.sha256()
    for column in sorted(table.columns, key=lambda column: column.name):
        categories, values = _recoded_for_rows(column.canonical, rows)
        hashed.update(json.dumps([column.name, categories]).encode())
        hashed.update(_bytes(values))
    return hashed.hexdigest()


def _recoded_for_rows(column: Column, rows: Array) -> tuple[list[str], Array]:
    """The categories and the values that a column would have if there were only these rows."""
    values = column.values.take(rows)
    if not column.is_category:
        return [], values
    is_present = np.bincount(values + 1, minlength=2)[1:] > 0
    categories = [column.field.categories[code] for code in np.flatnonzero(is_present).tolist()]
    new_codes = np.cumsum(is_present)  # from 1, as the saved digests have them
    return categories, np.where(values < 0, -1, new_codes[values])


def version_1_digest(table: Table, holdout: Array) -> str:
    """The digest that files of format version 1 have, which is of all rows in their order."""
    hashed = hashlib.sha256(holdout.astype("<i8").tobytes())
    for column in table.columns:
        hashed.update(json.dumps([column.name, column.field.categories]).encode())
        hashed.update(_bytes(column.values))
    return VERSION_1_PREFIX + hashed.hexdigest()


def _bytes(values: Array) -> bytes:
    """The values as doubles, with one spelling for zero and one for a missing value."""
    doubles = np.where(is_missing(values), np.nan, values + 0.0)
    return doubles.astype("<f8", copy=False).tobytes()
