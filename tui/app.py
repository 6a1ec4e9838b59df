"""The Textual application, as the terminal and the process see it.

It paints its first frame before pandas is imported, so the screens are imported only on use.
"""

import asyncio
import shutil
import threading
from collections.abc import Sequence
from contextlib import suppress
from contextvars import Context, copy_context
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from textual import events
from textual.app import App
from textual.filter import LineFilter
from textual.geometry import Size
from textual.theme import BUILTIN_THEMES
from textual.timer import Timer
from textual.worker import WorkerFailed

from dtcore.errors import DtreeError
from dtcore.files import Input
from dtcore.options import Options
from dtcore.passwords import without_passwords
from tui.runtime.failures import logged
from tui.runtime.jobs import after
from tui.runtime.process import collect_garbage, import_for_good
from tui.runtime.typeahead import TypeAhead, Typed
from tui.screens.starting import Starting
from tui.widgets.ascii import AsciiFilter

if TYPE_CHECKING:
    from dtcore.model import Model
    from dtcore.read import Source
    from tui.runtime.recovery import Recovery
    from tui.screens.explorer import Explorer
    from tui.screens.navigation import Navigation

# Textual's own accent is an orange, which would be taken for the second class.
THEMES = [
    replace(BUILTIN_THEMES["textual-dark"], accent="#a48fff", primary="#7560d8", panel="#262338"),
    replace(
        BUILTIN_THEMES["textual-light"],
        accent="#5a3fd0",
        primary="#5a3fd0",
        foreground="#0c0c12",
        background="#ffffff",
        surface="#f1eff9",
        panel="#e6e1fa",
    ),
]
SCREENS_MODULE = "tui.screens.navigation"
"""Importing it brings in every screen, most of dtcore, and pandas."""
PLOTS_LOAD_AFTER = 0.3
PAUSE = 5.0
"""After so many seconds without a key, garbage may be collected."""


class ExplorerApp(App[None]):
    """It sets up the themes and the order of keys. Its `navigation` has the screens."""

    CSS_PATH = "app.tcss"
    TITLE = "dtree-tui"
    ENABLE_COMMAND_PALETTE = False

    def __init__(
        self,
        source: Any = None,
        options: dict[str, Any] | None = None,
        data: "Source | None" = None,
        ascii: bool = False,
        *,
        piped: Input = None,
        returns_model: bool = False,
        paints_first: bool = False,
    ) -> None:
        """Small data is read here, so that a mistake is raised before the screen changes.

        With `paints_first` nothing is imported or read until a frame is on show, and a mistake
        ends the app with a `failure`. `piped` and `returns_model` are for the `Navigation`.
        """
        super().__init__()
        self._ascii_filter = AsciiFilter(ascii, colourful=not self.no_color)
        for theme in THEMES:
            self.register_theme(theme)
        self.stylesheet.set_variables(self.get_css_variables())
        self.type_ahead = TypeAhead(self)
        self.failure: Exception | None = None
        """Why the app ended, if the user did not end it."""
        self.polls_size = False
        """Off the main thread no signal tells of a new size."""
        self._source = source
        self._given = options or {}
        self._data = data
        self._piped = piped
        self._returns_model = returns_model
        self._navigation: Navigation | None = None
        self._starting = Starting(_name_of(source), failed=self._fail)
        self._pause: Timer | None = None
        self._event_loop: asyncio.AbstractEventLoop | None = None
        self._event_context: Context | None = None

        Options().changed(self._given)
        if not paints_first:
            self.navigation.read_if_small()

    @property
    def navigation(self) -> "Navigation":
        """It is made on first use."""
        if self._navigation is None:
            from tui.screens.navigation import Navigation

            self._navigation = Navigation(self, self._source, self._given, self._data)
            self._navigation.piped = self._piped
            self._navigation.returns_model = self._returns_model
        return self._navigation

    @property
    def recovery(self) -> "Recovery":
        return self.navigation.recovery

    @property
    def explorer(self) -> "Explorer | None":
        return self._navigation.explorer if self._navigation else None

    @property
    def model(self) -> "Model | None":
        if self.explorer is None:
            return None
        from dtcore.model import Model

        return Model(self.explorer.session.exploration.model)

    # Starting

    def get_default_screen(self) -> Starting:
        return self._starting

    def on_mount(self) -> None:
        self.animation_level = "none"
        self._event_loop = asyncio.get_running_loop()
        self._event_context = copy_context()
        self._pause = self.set_interval(PAUSE, collect_garbage)
        if self.polls_size:
            self.set_interval(0.2, self._check_size)
        if self._navigation:
            self._begin()
        else:
            self._starting.call_after_refresh(self.run_worker, self._import_and_begin)

    async def _import_and_begin(self) -> None:
        await asyncio.to_thread(import_for_good, SCREENS_MODULE)
        self._begin()

    def _begin(self) -> None:
        self.navigation.begin(self._starting)
        load_plots = threading.Thread(target=import_module, args=["plotext"], daemon=True)
        after(PLOTS_LOAD_AFTER, self, load_plots.start)

    # The terminal

    def get_line_filters(self) -> Sequence[LineFilter]:
        filters = super().get_line_filters()
        return [*filters, self._ascii_filter] if self._ascii_filter.enabled else filters

    async def on_event(self, event: events.Event) -> None:
        if self._pause and isinstance(event, events.InputEvent):
            self._pause.reset()
        if not isinstance(event, Typed) or event.is_forwarded or self.type_ahead.admits(event):
            await super().on_event(event)

    def _check_size(self) -> None:
        size = Size(*shutil.get_terminal_size())
        if size != self.size:
            self.post_message(events.Resize(size, size))

    # Ending

    async def action_quit(self) -> None:
        if self._navigation:
            self._navigation.quit()
        else:
            self.exit()

    def exit_from_thread(self) -> None:
        with suppress(RuntimeError):  # it has ended already
            if self._event_loop:
                self._event_loop.call_soon_threadsafe(self.exit, context=self._event_context)

    def keep_work(self) -> None:
        if self._navigation:
            self._navigation.keep_work()

    def close_recovery(self) -> None:
        if self._navigation:
            self._navigation.close_recovery()

    def _fail(self, failure: Exception) -> None:
        self.failure = failure
        self.exit()

    def _fatal_error(self) -> None:
        """In place of Textual's traceback, which prints variables and so the table's values.

        Textual has no public hook for this, nor a public name for the exception.
        """
        self.keep_work()
        error: BaseException = self._exception or RuntimeError()
        if isinstance(error, WorkerFailed):
            error = error.error
        message = f"The explorer had to stop. {logged(error)}"
        if self._navigation and self._navigation.has_unsaved_work:
            message += " The next start offers your unsaved work."
        self.failure = DtreeError(message)
        self.panic()


def _name_of(source: Any) -> str:
    """What to call a source while it is opened. A DataFrame or a model has no name."""
    return without_passwords(str(source)) if isinstance(source, str | Path) else ""
