"""Sharing work on arrays between cores. numpy lets go of the interpreter while it computes."""

import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from typing import TypeVar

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
