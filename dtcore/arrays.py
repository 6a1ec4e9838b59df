"""Arrays: runs of elements, arithmetic that is safe at 0, and sharing the work between cores."""

import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

# Array types, and helpers for arrays that are cut into consecutive segments.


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


# Arithmetic on arrays that is safe at 0 and indifferent to rounding.


# Scores closer than this are equal up to rounding. It is compared with gini, with bits, and with
# shares of a node's variance, so that no column's or target's unit matters.
TOLERANCE = 1e-11
ONE = 2.0**60
"""1 in fixed point. Sums of such integers are exact, so they do not depend on their order."""
_TINY = np.finfo(float).tiny


def ratio(numerator: ArrayLike, denominator: ArrayLike) -> Array:
    """The quotient, taken as 0 where the denominator is."""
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


def fixed(values: Array) -> Array:
    """Numbers of about 1 or less, in fixed point."""
    return (values * ONE).astype(np.int64)


def first_best(scores: Array, tolerance: ArrayLike = TOLERANCE, axis: int = -1) -> Array:
    """The index of the first score that equals the highest, up to rounding."""
    return np.asarray((scores >= scores.max(axis, keepdims=True) - tolerance).argmax(axis))


# Sharing work on arrays between cores. numpy lets go of the interpreter while it computes.


T = TypeVar("T")
R = TypeVar("R")

# More threads than this compete for memory bandwidth, and each holds its own scratch arrays.
MAX_THREADS = 4
# Below this many array elements, starting threads costs more than it saves.
THREADED_FROM = 200_000
_NAME = "dtcore-worker"


def thread_count(elements: int) -> int:
    """How many threads this much work is worth. Work within such a thread stays there."""
    if elements < THREADED_FROM or threading.current_thread().name.startswith(_NAME):
        return 1
    return min(os.cpu_count() or 1, MAX_THREADS)


def in_threads(work: Callable[[T], R], items: Sequence[T], elements: int) -> list[R]:
    """`work` on every item, side by side when there are enough `elements` to pay for it."""
    if len(items) < 2 or (threads := thread_count(elements)) < 2:
        return [work(item) for item in items]
    with ThreadPoolExecutor(threads, _NAME) as pool:
        # Each item gets a copy of the caller's context, so that its progress is still heard.
        futures = [pool.submit(copy_context().run, work, item) for item in items]
        try:
            return [future.result() for future in futures]
        finally:
            pool.shutdown(cancel_futures=True)
