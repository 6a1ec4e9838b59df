"""The first paint: the explorer's empty frame, while the libraries and the first table load.

Nothing that this module imports may import pandas.
"""

from collections.abc import Callable
from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.screen import Screen
from textual.widgets import Static

from dtcore.errors import DtreeError
from dtcore.text import visible
from tui.runtime.jobs import Jobs, T, Work, after

WORKSPACES = "1 Split  2 Tree  3 Predictions  4 Segments  5 Scores"
BAR_CELLS = 30
SECONDS_BETWEEN_REDRAWS = 0.1
SECONDS_BEFORE_BAR = 0.3


class Starting(Screen[None]):
    """The bottom of the stack of screens. Keys that are typed on it wait for the next screen."""

    DEFAULT_CSS = """
    Starting > .bar { height: 1; padding: 0 1; background: $panel; }
    Starting > #workspaces { height: 1; padding: 0 1; color: $foreground 45%; }
    Starting > #starting {
        height: 1fr;
        margin-bottom: 1;
        border: round $foreground 30%;
        content-align: center middle;
        text-align: center;
    }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "cancel"),
        Binding("ctrl+c", "app.quit"),
    ]

    holds_keys = True

    def __init__(self, source_name: str, failed: Callable[[Exception], None]) -> None:
        """`failed` hears why the first table could not be read."""
        super().__init__()
        self.jobs = Jobs(self.call_later, lambda: None)
        self._title = visible(f"Opening {source_name}") if source_name else "Starting"
        self._has_source = bool(source_name)
        self._failed = failed
        self._is_cancelled = False
        self._on_cancel: Callable[[], None] | None = None
        self._middle = Static(Text(f"{self._title}\n\n"), id="starting")

    def compose(self) -> ComposeResult:
        yield Static("[b]dtree-tui[/]", classes="bar")
        yield Static(WORKSPACES if self._has_source else "", id="workspaces")
        yield self._middle
        yield Static(
            "[b $text-accent]Esc[/] cancel   [b $text-accent]Ctrl+C[/] quit", classes="bar"
        )

    @property
    def settled(self) -> bool:
        """It always gives way to another screen, unless the app ends."""
        return not (self.is_active and self.app.is_running)

    def read(self, work: Work[T], then: Callable[[T], None], cancelled: Callable[[], None]) -> None:
        """Read in the background, and hand the result to `then`, unless the user presses Esc."""
        if self._is_cancelled:
            cancelled()
            return

        def result_or_mistake() -> T | Exception:
            try:
                return work()
            except (DtreeError, OSError, MemoryError) as mistake:  # the command words these
                return mistake

        def finish(outcome: T | Exception) -> None:
            if isinstance(outcome, Exception):
                self._failed(outcome)
            else:
                then(outcome)

        def crashed(message: str) -> None:
            self._failed(DtreeError(message))

        self._on_cancel = cancelled
        self.jobs.start("open", "Reading", result_or_mistake, finish, crashed)
        after(SECONDS_BEFORE_BAR, self, self._draw_progress)

    def drop_held_key(self) -> None:
        """No key is acted on here, so none is left half done."""

    def action_cancel(self) -> None:
        self._is_cancelled = True
        if self.jobs.cancel() and self._on_cancel:
            self._on_cancel()

    def on_unmount(self) -> None:
        self.jobs.cancel()

    def _draw_progress(self) -> None:
        if not self.jobs.running:
            return
        job = self.jobs.running[0]
        filled = round(min(max(job.done, 0), 1) * BAR_CELLS)
        lines = Text.assemble(
            f"{self._title}\n",
            ("━" * filled, self.app.current_theme.accent or ""),
            ("─" * (BAR_CELLS - filled), "dim"),
            (f"\n{visible(job.doing)} {job.done:.0%}", "dim"),
        )
        self._middle.update(lines, layout=False)
        after(SECONDS_BETWEEN_REDRAWS, self, self._draw_progress)
