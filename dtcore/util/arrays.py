"""Array types, and helpers for arrays that are cut into consecutive segments."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def starts_of(sizes: Array) -> Array:
    """Where each segment begins."""
    starts: Array = sizes.cumsum()
    starts -= sizes
    return starts


def owners(sizes: Array) -> Array:
    """Each element's segment."""
    return np.arange(len(sizes)).repeat(sizes)


def ranges(starts: Array | int, sizes: Array) -> Array:
    """`arange(start, start + size)` for every segment, joined."""
    positions: Array = (starts - starts_of(sizes)).repeat(sizes)
    positions += np.arange(len(positions))
    return positions


def where(mask: Array) -> Array:
    """`np.flatnonzero`, without its cost per call."""
    return mask.ravel().nonzero()[0]


def run_starts(keys: Array) -> Array:
    """Where each run of equal keys begins."""
    begins = np.ones(len(keys), bool)
    np.not_equal(keys[1:], keys[:-1], out=begins[1:])
    return where(begins)


def running(values: Array, starts: Array) -> tuple[Array, Array]:
    """Sums along the last axis that restart with every segment, and each segment's total.

    The values are integers, so that one segment leaves no rounding error in the next.
    """
    totals = np.add.reduceat(values, starts, axis=-1)
    sums = values.copy()
    sums[..., starts[1:]] -= totals[..., :-1]
    return np.cumsum(sums, axis=-1, out=sums), totals


def smallest_type(count: int) -> np.dtype[Any]:
    """The narrowest type for codes below `count`. numpy sorts 8 and 16 bits in linear time."""
    return np.min_scalar_type(max(count - 1, 0))


def followed(links: Array) -> Array:
    """The end of each chain of indexes, where an index links to itself."""
    while ((further := links.take(links)) != links).any():  # each pass doubles the stride
        links = further
    return links


# glibc hands freed memory back to the system at once, until it has seen a large block freed. Every
# level of a tree would then fault its scratch arrays in again, which can take a third of the time.
np.empty(8 << 20, np.uint8)
