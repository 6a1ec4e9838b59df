"""What the screens share: background work, a status line, and failures that become messages."""

import time
from collections.abc import Callable
from functools import partial
from typing import ClassVar

from textual.geometry import Region
from textual.screen import ModalScreen, Screen
from textual.timer import Timer

from tui.dialogs.help import Help
from tui.runtime.failures import describe
from tui.runtime.jobs import Jobs, Priority
from tui.state.open_tree import Message
from tui.widgets.panel import Panel, Strips, progress_line
from tui.widgets.text import plain, wrapped
from tui.widgets.theme import theme_of

MOST_STATUS_LINES = 5
QUIET_FOR = 0.15
TOGETHER = 0.05
"""Longer than a held key takes to repeat, so that its next frame shows the results too."""


class BaseScreen(Screen[None]):
    """A full screen with a header, a status line, a footer and its own background jobs."""

    KEYS: ClassVar[dict[str, dict[str, str]]] = {}
    """The sections of its help."""
    LEAST_STATUS_LINES = 2

    def __init__(self) -> None:
        super().__init__()
        self.jobs = Jobs(self.call_later, self._update_soon, partial(self.say, is_error=True))
        self._due: Timer | None = None
        self._was_drawn = False
        self.head, self.status, self.foot = (Strips(id=name) for name in ("head", "status", "foot"))
        self._message, self._status_lines = Message(), self.LEAST_STATUS_LINES

    @property
    def message(self) -> Message:
        return self._message

    def say(self, words: str, is_error: bool = False) -> None:
        self._message = Message(words, is_error)

    def on_mount(self) -> None:
        self.set_interval(0.1, lambda: self.draw_status() if self.jobs.running else None)
        self.app.theme_changed_signal.subscribe(self, lambda _: self.call_later(self.update))

    def on_unmount(self) -> None:
        self.jobs.cancel()

    def hint_at_pasting(self, pasted: str, key: str) -> None:
        """For a screen that takes no table."""
        if len(pasted.strip().splitlines()) > 1:
            self.attempt(lambda: self.say(f"To open a table, press {key} and paste it there."))

    def on_resize(self) -> None:
        self.update()

    def on_screen_resume(self) -> None:
        self.update()

    def on_panel_resized(self, _: Panel.Resized) -> None:
        self.update()

    def open_dialog(self, dialog: ModalScreen[None]) -> None:
        self.app.push_screen(dialog)

    def action_help(self) -> None:
        self.open_dialog(Help(self.KEYS, marks=False))

    def action_back(self) -> None:
        if self.jobs.cancel():
            self.attempt(lambda: self.say("Cancelled."))
        else:
            self.leave()

    def leave(self) -> None:
        self.app.pop_screen()

    def attempt(self, act: Callable[[], object]) -> None:
        """Do something for the user, show a failure as a message, and update the screen."""
        self._claim()
        self._guarded(act)
        self.update()

    def _guarded(self, act: Callable[[], object]) -> None:
        try:
            act()
        except Exception as error:
            self.say(describe(error), is_error=True)

    def prepare_for(self, key: str) -> bool:
        """Request what the key will act on, and tell whether the key must wait for it."""
        return False

    def say_keys_wait(self) -> None:
        self.attempt(lambda: self.say("One moment: your keys are waiting for this."))

    @property
    def settled(self) -> bool:
        """Whether the screen shows all that it is going to."""
        is_blank = self.is_active and not self._was_drawn
        return not (self.jobs.running or self._due or is_blank)

    def _update_soon(self) -> None:
        """Results that arrive together are drawn together."""
        if not self._due:
            self._due = self.set_timer(TOGETHER, self.update)

    def update(self) -> None:
        """Bring the screen up to date: first all that has effects, and then the drawing."""
        if self._due:
            self._due.stop()
            self._due = None
        if self.is_attached and self.size.width:
            self._claim()
            self._guarded(self.prepare)
            self._guarded(self.draw)
            self.draw_status()
            self._was_drawn = True
            self.call_after_refresh(self.call_later, Priority.release)

    def _claim(self) -> None:
        if not self.jobs.patience:  # a small table's results are waited for
            Priority.claim()

    def prepare(self) -> None:
        """Arrange the panels, and request the results that they will show."""

    def draw(self) -> None:
        """Show the state as it is. This starts, stops and writes nothing."""
        raise NotImplementedError

    def draw_status(self) -> None:
        theme, (words, is_error) = theme_of(self.app), self.message
        lines = (
            wrapped(plain(words, theme.warning if is_error else ""), self.size.width - 2)
            if words
            else []
        )
        if running := [j for j in self.jobs.running if time.monotonic() > j.began + QUIET_FOR]:
            lines = [
                *lines[:1],
                progress_line(min(running, key=lambda job: job.key is not None), theme),
            ]
        self.place_status(min(len(lines), MOST_STATUS_LINES))
        self.status.show(lines)

    def place_status(self, lines: int) -> None:
        self.status.styles.height = lines = max(lines, self.LEAST_STATUS_LINES)
        if lines != self._status_lines:
            self._status_lines = lines
            self._update_soon()

    def room(self, above: int = 0) -> Region:
        """What is left for the panels, if so many lines stand between them and the header."""
        width, height = self.size
        return Region(0, 0, width, max(height - above - self._status_lines - 2, 0))
