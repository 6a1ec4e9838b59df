"""The Textual application, as the terminal and the process see it."""

import asyncio
import shutil
import threading
from contextlib import suppress
from contextvars import Context, copy_context
from typing import Any

from textual import events
from textual.app import App
from textual.geometry import Size
from textual.timer import Timer

from dtcore.model import Model
from dtcore.read import Source
from tui.dialogs.leaving import UnsavedQuestion
from tui.runtime.failures import logged
from tui.runtime.process import collect_garbage
from tui.runtime.typeahead import TypeAhead, Typed
from tui.screens.explorer import Explorer
from tui.screens.navigation import Navigation
from tui.screens.setup import SetUp
from tui.widgets.ascii import AsciiFilter
from tui.widgets.curves import load_plotext
from tui.widgets.theme import THEMES

PLOTS_LOAD_AFTER, PAUSE = 0.3, 5.0


class ExplorerApp(App[None]):
    """It sets up the themes and the order of keys. Its `navigation` has the screens."""

    CSS_PATH = "app.tcss"
    TITLE = "dtree-tui"
    ENABLE_COMMAND_PALETTE = False

    def __init__(
        self,
        source: Any = None,
        options: dict[str, Any] | None = None,
        data: Source | None = None,
        ascii: bool = False,
    ) -> None:
        super().__init__()
        self._filters.append(AsciiFilter(ascii, not self.no_color))
        for theme in THEMES:
            self.register_theme(theme)
        self.stylesheet.set_variables(self.get_css_variables())
        self.navigation = Navigation(self, source, options or {}, data)
        self.recovery, self.type_ahead = self.navigation.recovery, TypeAhead(self)
        self.polls_size = False
        """Off the main thread no signal tells of a new size."""
        self._pause: Timer | None = None
        self._own_loop: asyncio.AbstractEventLoop | None = None
        self._own_context: Context | None = None

    @property
    def explorer(self) -> Explorer | None:
        return self.navigation.explorer

    @property
    def model(self) -> Model | None:
        return Model(self.explorer.session.exploration.model) if self.explorer else None

    def on_mount(self) -> None:
        self.animation_level, self._own_loop = "none", asyncio.get_running_loop()
        self._own_context = copy_context()
        self.set_timer(PLOTS_LOAD_AFTER, threading.Thread(target=load_plotext, daemon=True).start)
        self._pause = self.set_interval(PAUSE, collect_garbage)
        if self.polls_size:
            self.set_interval(0.2, self._check_size)
        self.navigation.begin()

    async def on_event(self, event: events.Event) -> None:
        if self._pause and isinstance(event, events.InputEvent):
            self._pause.reset()
        if not isinstance(event, Typed) or event.is_forwarded or self.type_ahead.admits(event):
            await super().on_event(event)

    def _check_size(self) -> None:
        if (size := Size(*shutil.get_terminal_size())) != self.size:
            self.post_message(events.Resize(size, size))

    def _fatal_error(self) -> None:
        """In place of Textual's traceback, which prints variables and so the table's values."""
        self.keep_work()
        kept = (
            " The next start offers your unsaved work." if self.navigation.has_unsaved_work else ""
        )
        cause = logged(self._exception or RuntimeError())
        self.navigation.failure = f"The explorer had to stop. {cause}{kept}"
        self.panic()

    def keep_work(self) -> None:
        self.navigation.keep_work()

    def close_recovery(self) -> None:
        self.navigation.close_recovery()

    def exit_from_thread(self) -> None:
        with suppress(RuntimeError):  # it has ended already
            if self._own_loop:
                self._own_loop.call_soon_threadsafe(self.exit, context=self._own_context)

    async def action_quit(self) -> None:
        if isinstance(self.screen, SetUp) and self.screen.has_changes:
            self.screen.ask_before("quit", self.navigation.leave)
        elif not isinstance(self.screen, UnsavedQuestion):
            self.navigation.leave()
