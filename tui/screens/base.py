"""What the screens share: background work, the status line, the footer and the palette."""

import time
from asyncio import TimerHandle
from collections.abc import Callable, Iterable
from functools import partial
from typing import ClassVar

from rich.text import Text
from textual.app import SystemCommand
from textual.binding import ActiveBinding, Binding, BindingType
from textual.geometry import Size
from textual.screen import ModalScreen, Screen

from tui.dialogs.help import Help
from tui.dialogs.palette import Palette, theme_command
from tui.runtime.failures import describe
from tui.runtime.jobs import Jobs, Pending, Priority, after
from tui.state.open_tree import Message
from tui.widgets.keys import footer, progress_line
from tui.widgets.lines import Lines
from tui.widgets.panel import Panel, Strips, measure_panels
from tui.widgets.text import plain, wrapped
from tui.widgets.theme import theme_of

Act = Callable[[], object]
MOST_STATUS_LINES = 5
QUIET_FOR = 0.15
"""How long work runs before its progress is shown."""
TOGETHER = 0.05
"""Longer than a held key takes to repeat, so that its next frame shows the results too."""
TRY_AGAIN = 0.01


class BaseScreen(Screen[None]):
    """A full screen with a header, a status line, a footer and its own background jobs."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("ctrl+p,colon", "palette", show=False)]
    KEYS: ClassVar[dict[str, dict[str, str]]] = {}
    """The sections of its help."""

    def __init__(self) -> None:
        super().__init__()
        self.jobs = Jobs(self.call_later, self._update_soon, partial(self.say, is_error=True))
        self.head, self.status, self.foot = (Strips(id=name) for name in ("head", "status", "foot"))
        self._message = Message()
        self._status_height = 1
        self._due: TimerHandle | None = None
        self._held: TimerHandle | None = None
        """It tries an action again that is waiting for a result."""
        self._drawn_size: Size | None = None
        """The size at which it was last drawn, if it has been drawn."""

    @property
    def message(self) -> Message:
        return self._message

    def say(self, words: str, is_error: bool = False) -> None:
        self._message = Message(words, is_error)

    def hint_at_pasting(self, pasted: str, key: str) -> None:
        """For a screen that takes no table."""
        if len(pasted.strip().splitlines()) > 1:
            self.attempt(lambda: self.say(f"To open a table, press {key} and paste it there."))

    def open_dialog(self, dialog: ModalScreen[None]) -> None:
        self.app.push_screen(dialog)

    def commands(self) -> Iterable[SystemCommand]:
        """The screen's entries in the palette. The `help` of each is its key, if it has one."""
        return ()

    def leave(self) -> None:
        self.app.pop_screen()

    # Events

    def on_mount(self) -> None:
        self.set_interval(0.1, lambda: self.draw_footer() if self.jobs.running else None)
        self.app.theme_changed_signal.subscribe(self, lambda _: self.call_later(self.update))

    def on_unmount(self) -> None:
        self.jobs.cancel()

    def on_resize(self) -> None:
        if self.size != self._drawn_size:
            self.update()

    def on_screen_resume(self) -> None:
        self.update()

    # Actions

    def action_help(self) -> None:
        self.open_dialog(Help(self.KEYS, marks=False))

    def action_palette(self) -> None:
        self.open_dialog(Palette("Commands", [*self.commands(), theme_command(self.app)]))

    def action_back(self) -> None:
        if self.jobs.cancel():
            self.attempt(lambda: self.say("Cancelled."))
        else:
            self.leave()

    def action_move(self, lines: int) -> None:
        self._in_focused_view(lambda view: view.move(lines))

    def action_page(self, pages: int) -> None:
        self._in_focused_view(lambda view: view.move(pages * view.height))

    def action_sideways(self, steps: int, far: bool = False) -> None:
        self._in_focused_view(lambda view: view.sideways(steps, far))

    def _in_focused_view(self, act: Callable[[Lines], object]) -> None:
        if isinstance(panel := self.focused, Panel):
            self.perform(partial(act, panel.view))

    def perform(self, act: Act) -> None:
        """Do what a key or a click asks for, after which the last message no longer holds."""
        self.say("")
        self.attempt(act)

    def attempt(self, act: Act) -> None:
        """Do something for the user, show a failure as a message, and update the screen.

        If it needs a result that has not arrived, it is done later, and later keys wait for it.
        """
        self._claim()
        self._do_or_hold(act)
        self.update()

    def _do_or_hold(self, act: Act) -> bool:
        """Tell whether the action is over."""
        try:
            act()
        except Pending:
            self._held = after(TRY_AGAIN, self, partial(self._try_again, act))
            return False
        except Exception as error:
            self.say(describe(error), is_error=True)
        return True

    def _try_again(self, act: Act) -> None:
        if self._held:
            self._held = None
            if self._do_or_hold(act):
                self.update()

    @property
    def holds_keys(self) -> bool:
        return self._held is not None or self._drawn_size is None

    def drop_held_key(self) -> None:
        if self._held:
            self._held.cancel()
            self._held = None

    # Updating

    @property
    def settled(self) -> bool:
        """Whether the screen shows all that it is going to."""
        is_blank = self.is_active and self._drawn_size is None
        return not (self.jobs.running or self._due or self._held or is_blank)

    def _update_soon(self) -> None:
        """Results that arrive together are drawn together."""
        if not self._due:
            self._due = after(TOGETHER, self, self.update)

    def update(self) -> None:
        """Bring the screen up to date: first all that has effects, and then the drawing."""
        if self._due:
            self._due.cancel()
            self._due = None
        if not (self.is_attached and self.is_active and self.size.width):
            return  # a covered screen is updated when it is uncovered
        self._claim()
        self._fit_status()
        for step in (self.arrange_panels, partial(measure_panels, self), self.prepare, self.draw):
            try:
                step()
            except Exception as error:
                self.say(describe(error), is_error=True)
        self.draw_status()
        self.draw_footer()
        self._drawn_size = self.size
        self.call_after_refresh(self.call_later, Priority.release)

    def _claim(self) -> None:
        if not self.jobs.patience:  # a small table's results are waited for
            Priority.claim()

    def arrange_panels(self) -> None:
        """Show and hide panels, and set the classes by which the stylesheet lays them out."""

    def prepare(self) -> None:
        """Request the results that the panels will show. Each knows its `room` by now."""

    def draw(self) -> None:
        """Show the state as it is. This starts, stops and writes nothing."""
        raise NotImplementedError

    def _status_lines(self) -> list[Text]:
        words, is_error = self.message
        said = plain(words, theme_of(self.app).warning if is_error else "")
        return wrapped(said, self.size.width - 2)[:MOST_STATUS_LINES]

    def _fit_status(self) -> bool:
        """Give the message its lines, and tell whether that changes the panels' room."""
        height = max(len(self._status_lines()), 1)
        if height == self._status_height:
            return False
        self.status.styles.height = self._status_height = height
        return True

    def draw_status(self) -> None:
        self.status.show(self._status_lines())
        if self._fit_status():
            self._update_soon()

    def footer_keys(self) -> list[ActiveBinding]:
        """The keys of the focused widget, and then those of the screen."""
        return [active for active in self.active_bindings.values() if active.binding.show]

    def draw_footer(self) -> None:
        """The keys or, while work takes long, its progress."""
        theme, now = theme_of(self.app), time.monotonic()
        if slow := [job for job in self.jobs.running if now > job.began + QUIET_FOR]:
            foremost = min(slow, key=lambda job: job.key is not None)
            self.foot.show([progress_line(foremost, self.holds_keys, theme)])
        else:
            self.foot.show([footer(self.footer_keys(), self.size.width, theme)])
