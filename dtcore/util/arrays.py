"""Array types, and helpers for arrays that are cut into consecutive segments."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
T = TypeVar("T")
R = TypeVar("R")

# More threads than this compete for memory bandwidth, and each holds its own scratch arrays.
MAX_THREADS = 4
# Below this many array elements, starting threads costs more than it saves.
THREADED_FROM = 200_000


def starts_of(sizes: Array) -> Array:
    """Where each segment begins."""
    starts: Array = np.cumsum(sizes) - sizes
    return starts


def ranges(starts: Array, sizes: Array) -> Array:
    """`arange(start, start + size)` for every segment, joined."""
    positions: Array = np.repeat(starts - starts_of(sizes), sizes)
    positions += np.arange(len(positions))
    return positions


def run_starts(keys: Array) -> Array:
    """Where each run of equal keys begins."""
    return np.flatnonzero(np.concatenate(([len(keys) > 0], keys[1:] != keys[:-1])))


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


def in_threads(work: Callable[[T], R], items: Sequence[T], elements: int) -> list[R]:
    """`work` on every item, side by side when there are enough `elements` to pay for it."""
    threads = min(os.cpu_count() or 1, MAX_THREADS, len(items))
    if threads < 2 or elements < THREADED_FROM:
        return [work(item) for item in items]
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(work, items))
