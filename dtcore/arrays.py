"""Helpers for numpy: runs of elements, arithmetic that is safe at 0, and work on several cores.

The engine keeps the data of many nodes in one flat array, which is cut into consecutive *runs*,
and beside it the `sizes` of those runs. With sizes [2, 0, 3]:

    starts_of(sizes)             [0, 2, 2]
    owners(sizes)                [0, 0, 2, 2, 2]
    ranges([10, 20, 30], sizes)  [10, 11, 30, 31, 32]
"""

import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]
T = TypeVar("T")
R = TypeVar("R")

TOLERANCE = 1e-11
"""Scores closer than this are equal up to rounding. It is compared with gini, with bits, and with
shares of a node's variance, so that no column's or target's unit matters."""
ONE = 2.0**60
"""1 in fixed point. Sums of such integers are exact, so they do not depend on their order."""
THREADED_FROM = 200_000
"""Below this many array elements, starting threads costs more than it saves."""

# More threads than this compete for memory bandwidth, and each holds its own scratch arrays.
_MOST_THREADS = 4
_THREAD_NAME = "dtcore-worker"
_TINY = np.finfo(float).tiny

# glibc hands freed memory back to the system at once, until it has seen a large block freed. Then
# it keeps up to twice that much, so we free one here. Otherwise every level of a tree faults its
# scratch arrays in again, and a table of 10,000 to 100,000 rows takes 15% to 40% longer to grow.
np.empty(24 << 20, np.uint8)


# Runs


def starts_of(sizes: Array) -> Array:
    """Where each run begins."""
    starts: Array = sizes.cumsum()
    starts -= sizes
    return starts


def owners(sizes: Array) -> Array:
    """The run that each element belongs to."""
    return np.arange(len(sizes)).repeat(sizes)


def ranges(starts: Array | int, sizes: Array) -> Array:
    """`arange(start, start + size)` for every run, joined."""
    positions: Array = (starts - starts_of(sizes)).repeat(sizes)
    positions += np.arange(len(positions))
    return positions


def slices(count: int, step: int) -> list[slice]:
    """Runs of `step` elements that cover `count` of them. The last may be shorter."""
    return [slice(start, start + step) for start in range(0, count, step)]


def run_starts(keys: Array) -> Array:
    """Where each run of equal keys begins."""
    begins = np.ones(len(keys), bool)
    np.not_equal(keys[1:], keys[:-1], out=begins[1:])
    return np.flatnonzero(begins)


def running_sums(values: Array, starts: Array) -> tuple[Array, Array]:
    """Running sums along the last axis that restart with every run, and each run's total.

    The values must be integers, so that one run leaves no rounding error in the next.
    """
    totals = np.add.reduceat(values, starts, axis=-1)
    sums = values.copy()
    sums[..., starts[1:]] -= totals[..., :-1]
    return np.cumsum(sums, axis=-1, out=sums), totals


def smallest_type(count: int) -> np.dtype[Any]:
    """The narrowest type for codes below `count`. numpy sorts 8 and 16 bits in linear time."""
    return np.min_scalar_type(max(count - 1, 0))


def chain_ends(links: Array) -> Array:
    """For each index, the end of its chain of links: an index that links to itself."""
    while True:
        further = links.take(links)  # each pass doubles the stride
        if (further == links).all():
            return links
        links = further


# Arithmetic


def ratio(numerator: ArrayLike, denominator: ArrayLike) -> Array:
    """The quotient, which is taken as 0 where the denominator is 0."""
    denominator = np.asarray(denominator)
    quotient: Array = numerator / np.where(denominator == 0, np.inf, denominator)
    return quotient


def shares(counts: Array) -> Array:
    """Each count over the sum along the last axis."""
    return ratio(counts, counts.sum(axis=-1, keepdims=True))


def plogp(p: Array) -> Array:
    """p·log2 p, which tends to 0 as p does."""
    terms: Array = np.log2(np.maximum(p, _TINY))
    terms *= p
    return terms


def to_fixed_point(values: Array) -> Array:
    """Numbers of about 1 or less, as integers in which `ONE` stands for 1."""
    return (values * ONE).astype(np.int64)


def first_best(scores: Array, tolerance: ArrayLike = TOLERANCE, axis: int = -1) -> Array:
    """The index of the first score that equals the highest, up to rounding."""
    is_best = scores >= scores.max(axis, keepdims=True) - tolerance
    return np.asarray(is_best.argmax(axis))


# Threads. They help because numpy lets go of the interpreter while it computes.


def in_threads(work: Callable[[T], R], items: Sequence[T], elements: int) -> list[R]:
    """The result of `work` on every item, side by side if there are enough `elements` to pay.

    `elements` is the size of all the work, in array elements. A nested call starts no more threads.
    """
    is_nested = threading.current_thread().name.startswith(_THREAD_NAME)
    is_worth_it = len(items) > 1 and elements >= THREADED_FROM and not is_nested
    threads = min(os.cpu_count() or 1, _MOST_THREADS) if is_worth_it else 1
    if threads == 1:
        return [work(item) for item in items]
    with ThreadPoolExecutor(threads, _THREAD_NAME) as pool:
        # Each item gets a copy of the caller's context, so that its progress is still heard.
        futures = [pool.submit(copy_context().run, work, item) for item in items]
        try:
            return [future.result() for future in futures]
        finally:
            pool.shutdown(cancel_futures=True)
