"""What an action is, and what it may ask of the screen and the application."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from dtcore.session import PracticeRound
from tui.dialogs.host import Host
from tui.state.session import Session
from tui.widgets.keys import key_label


class Navigator(Protocol):
    """The application's ways out of the explorer."""

    def choose_table(self) -> None: ...
    def set_up_again(self) -> None: ...
    def evaluate(self) -> None: ...
    def practise(self, first: PracticeRound) -> None: ...
    def offer_recovery(self) -> None: ...
    def leave(self) -> None: ...


class ActionHost(Host, Protocol):
    """The explorer's screen, as an action sees it."""

    is_zoomed: bool

    @property
    def navigator(self) -> Navigator: ...

    def open_workspace(self, name: str) -> None: ...
    def focus_next_panel(self, steps: int) -> None: ...
    def toggle_working(self) -> None: ...
    def action_palette(self) -> None: ...


Handler = Callable[[Session, ActionHost], object]


@dataclass(frozen=True)
class Action:
    """Something that the user can do in the explorer."""

    name: str
    keys: str
    """Textual's names for them, between commas. An action with none is only in the palette."""
    title: str
    """Its line in the palette and in the help."""
    run: Handler
    changes: bool = False
    """Whether it is refused during another change, and while another tree is being previewed."""

    @property
    def shown_keys(self) -> str:
        return " ".join(key_label(key) for key in self.keys.split(",") if key)
