"""Keys take effect in the order in which they were typed, however fast they arrive.

Textual sends a key to the focused widget and on up to the app, through a queue for each, so a
later key can overtake it, or miss a dialog that it opens. Here each waits for the one before.
"""

import asyncio
from collections import deque
from contextlib import suppress
from typing import Protocol, runtime_checkable

from textual import events
from textual.app import App
from textual.message_pump import MessagePump

from tui.runtime.failures import logged

Typed = events.Key | events.Paste
INTERRUPTS = ("escape", "ctrl+c")
LONGEST_FLUSH, LOOK_AGAIN = 0.5, 0.01


@runtime_checkable
class HoldsKeys(Protocol):
    """A screen on which the last key may still be waiting for background work."""

    @property
    def holds_keys(self) -> bool: ...

    def drop_held_key(self) -> None: ...


class TypeAhead:
    """The queue of keys that have been typed and not yet handled."""

    def __init__(self, app: App[None]) -> None:
        self._app = app
        self._waiting: deque[Typed] = deque()
        self._next: Typed | None = None
        self._task: asyncio.Task[None] | None = None

    @property
    def idle(self) -> bool:
        return self._task is None or self._task.done()

    def admits(self, typed: Typed) -> bool:
        """Whether it may be handled now. If not, it is posted to the app again in its turn."""
        if typed is self._next:
            return True
        is_interrupt = isinstance(typed, events.Key) and typed.key in INTERRUPTS
        if is_interrupt and self._is_held:
            self._waiting.clear()
            if isinstance(screen := self._app.screen, HoldsKeys):
                screen.drop_held_key()
            return True
        at_once = self.idle and not self._is_held
        if not at_once:
            self._waiting.append(typed)
        if self.idle:
            self._task = asyncio.create_task(self._feed())
            self._task.add_done_callback(_log_failure)
        return at_once

    @property
    def _is_held(self) -> bool:
        screens = self._app.screen_stack
        return bool(screens) and isinstance(screens[-1], HoldsKeys) and screens[-1].holds_keys

    async def _feed(self) -> None:
        await self._digest()
        while self._waiting and self._app.is_running:
            if self._is_held:
                while self._is_held:
                    await asyncio.sleep(LOOK_AGAIN)
            else:
                self._next = self._waiting.popleft()
                self._app.post_message(self._next)
            await self._digest()

    async def _digest(self) -> None:
        """Follow the last key from the focus up to the app, and then into any screen it opened."""
        app, seen = self._app, None
        await _flush(app)
        while app.screen_stack and app.screen is not seen:
            seen = app.screen
            if seen.focused is None:
                await _flush(seen)
            for node in (seen.focused or seen).ancestors_with_self:
                await _flush(node)


def _log_failure(task: asyncio.Task[None]) -> None:
    """Nothing awaits the task, so its traceback would otherwise be lost."""
    if not task.cancelled() and (error := task.exception()):
        logged(error)


async def _flush(node: MessagePump) -> None:
    """Wait until it has handled the messages that it has now."""
    reached = asyncio.Event()
    if node.call_later(reached.set):
        with suppress(TimeoutError):
            await asyncio.wait_for(reached.wait(), LONGEST_FLUSH)
