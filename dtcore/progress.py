"""How long work tells what it is doing, and how it is cancelled.

The work calls `report` or `checkpoint` as it goes. Whoever wants to hear of that runs it inside
`watching(listener)`. The listener is kept in a context variable, so no function has to pass it on.
"""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar

Listener = Callable[[str, float], None]
"""Is called with the activity and the share that is finished. It may raise `Cancelled`, or wait.

The activity is empty at a checkpoint, which moves no progress bar.
"""

_LISTENER: ContextVar[Listener | None] = ContextVar("listener", default=None)


class Cancelled(Exception):
    """Raised by a listener to stop the work that it watches."""


def report(doing: str, done: float) -> None:
    """Say what is being done, such as "Growing", and what share of it is finished."""
    if listener := _LISTENER.get():
        listener(doing, done)


def checkpoint() -> None:
    """Give the listener a chance to pause or cancel the work."""
    report("", 0.0)


@contextmanager
def watching(listener: Listener | None) -> Iterator[None]:
    """Send the reports of the work inside to this listener. Do not yield from inside it."""
    token = _LISTENER.set(listener)
    try:
        yield
    finally:
        _LISTENER.reset(token)


def step(doing: str, overall: Callable[[float], float]) -> AbstractContextManager[None]:
    """Report the work inside as a step of something larger.

    `overall` turns the share of the step that is finished into the share of the whole.
    """
    outer = _LISTENER.get()
    if outer is None:
        return watching(None)

    def pass_on(inner_doing: str, done: float) -> None:
        if inner_doing:
            outer(doing, overall(done))
        else:
            outer("", 0.0)

    return watching(pass_on)


def part(doing: str, index: int, count: int) -> AbstractContextManager[None]:
    """Report the work inside as one of `count` equal steps."""
    return step(doing, overall=lambda done: (index + done) / count)


def quietly() -> AbstractContextManager[None]:
    """Let the work inside be cancelled, but keep it from moving the progress bar."""
    return step("", overall=lambda done: 0.0)
