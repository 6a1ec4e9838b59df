"""Walking a tree of work with no recursion, and little memory."""

from collections import deque
from collections.abc import Callable, Iterator
from itertools import islice
from typing import TypeVar

T = TypeVar("T")
READ_AHEAD = 4


def depth_first(items: Iterator[T], expand: Callable[[T], Iterator[T]]) -> Iterator[None]:
    """Expand each item, and then all that it expands into. It yields once for each.

    An expansion is read a few items ahead. Most end within that, and let go of all that they hold
    before their items are expanded, so a chain of levels needs the memory of two, however long.
    """
    stack: list[tuple[deque[T], Iterator[T]]] = [(deque(), items)]
    del items
    while stack:
        ready, rest = stack.pop()
        ready.extend(islice(rest, READ_AHEAD - len(ready)))
        if ready:
            if len(ready) > 1:  # with fewer than were asked for, the rest is empty
                stack.append((ready, rest))
            stack.append((deque(), expand(ready.popleft())))
            del ready, rest
            yield None
