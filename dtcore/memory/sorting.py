"""Sorting one column: its order, with the missing last, and ranks that equal values share."""

import numpy as np

from dtcore.util.arrays import Array

MISSING_RANK = np.iinfo(np.int32).max
_LARGEST = np.finfo(float).max


def sort_numbers(values: Array) -> tuple[Array, Array | None]:
    """There are no ranks if all values differ."""
    missing = np.isnan(values)
    if missing.any():
        present = np.flatnonzero(~missing)
        order, rises = _sort_known(values.take(present))
        order = np.concatenate((present.take(order), np.flatnonzero(missing)))
    else:
        order, rises = _sort_known(values)
        if rises.all():
            return order.astype(np.int32), None
    rank = np.full(len(values), MISSING_RANK, np.int32)
    rank[0] = MISSING_RANK if missing.all() else 0
    np.cumsum(rises, out=rank[1 : len(rises) + 1])
    return order.astype(np.int32), rank


def _sort_known(values: Array) -> tuple[Array, Array]:
    """The order, and whether each value in it is below the next.

    `sort` is three times as fast as `argsort`. So each value's lowest bits give way to its
    position, and the few values that only those bits told apart are put right afterwards.
    """
    low_bits = (1 << len(values).bit_length()) - 1
    keys = np.clip(values, -_LARGEST, _LARGEST)  # infinity has no bits to spare
    bits = keys.view(np.int64)
    bits &= ~low_bits
    bits |= np.arange(len(values))
    keys.sort()
    order = bits & low_bits
    bits ^= order
    rises = keys[1:] != keys[:-1]
    close = np.zeros(len(values), bool)
    close[1:] = ~rises
    close[:-1] |= ~rises
    at = np.flatnonzero(close)
    exact = values.take(order.take(at))
    if (exact[1:] < exact[:-1]).any():
        again = np.argsort(exact)
        order[at], exact = order.take(at).take(again), exact.take(again)
    rises[at[:-1]] = exact[1:] != exact[:-1]
    return order, rises
