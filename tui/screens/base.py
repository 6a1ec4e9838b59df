"""What the screens share: background work, a status line, and failures that become messages."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from textual.screen import Screen

from tui.jobs import Jobs, describe
from tui.look import plain
from tui.panel import Panel, Strips, look_of, progress_line
from tui.session import Message
from tui.views.view import wrapped

if TYPE_CHECKING:
    from tui.app import ExplorerApp

MOST_STATUS_LINES = 5


class Base(Screen[None]):
    app: "ExplorerApp"

    def __init__(self) -> None:
        super().__init__()
        self.jobs = Jobs(self.call_later, self.redraw)
        self.head, self.status, self.foot = (Strips(id=name) for name in ("head", "status", "foot"))
        self._message = Message()

    @property
    def message(self) -> Message:
        return self._message

    def say(self, words: str, is_error: bool = False) -> None:
        self._message = Message(words, is_error)

    def on_mount(self) -> None:
        self.set_interval(0.1, lambda: self.draw_status() if self.jobs.running else None)
        self.app.theme_changed_signal.subscribe(self, lambda _: self.call_later(self.redraw))

    def on_unmount(self) -> None:
        self.jobs.cancel()

    def on_resize(self) -> None:
        self.redraw()

    def on_panel_resized(self, _: Panel.Resized) -> None:
        self.redraw()

    def attempt(self, act: Callable[[], object]) -> None:
        try:
            act()
        except Exception as error:
            self.say(describe(error), is_error=True)
        self.redraw()

    def redraw(self) -> None:
        if self.is_attached and self.size.width:
            self.draw()
            self.draw_status()

    def draw(self) -> None:
        raise NotImplementedError

    def draw_status(self) -> None:
        look, (words, is_error) = look_of(self.app), self.message
        lines = (
            wrapped(plain(words, look.warning if is_error else ""), self.size.width - 2)
            if words
            else []
        )
        if running := self.jobs.running:
            lines = [
                *lines[:1],
                progress_line(min(running, key=lambda job: job.key is not None), look),
            ]
        self.status.styles.height = min(max(len(lines), self.status_lines), MOST_STATUS_LINES)
        self.status.show(lines)

    @property
    def status_lines(self) -> int:
        return 2 if self.size.width < 120 else 1
