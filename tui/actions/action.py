"""What an action is, and what it may ask of the screen and the application."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from typing import Protocol

from dtcore.session import PracticeRound
from tui.dialogs.host import Host
from tui.state.session import Session

_SHOWN = {
    "up": "↑", "down": "↓", "left": "←", "right": "→", "enter": "⏎", "escape": "Esc",
    "question_mark": "?", "slash": "/", "plus": "+", "minus": "-", "pageup": "PgUp",
    "pagedown": "PgDn", "left_square_bracket": "[", "right_square_bracket": "]",
    "less_than_sign": "<", "greater_than_sign": ">",
}  # fmt: skip


class Navigator(Protocol):
    """The application's ways out of the explorer."""

    def choose_table(self) -> None: ...

    def set_up_again(self) -> None: ...

    def evaluate(self) -> None: ...

    def practise(self, first: PracticeRound) -> None: ...

    def offer_recovery(self) -> None: ...

    def open_palette(self) -> None: ...

    def leave(self) -> None: ...


class ActionHost(Host, Protocol):
    """The explorer's screen, as an action sees it."""

    @property
    def navigator(self) -> Navigator: ...


Handler = Callable[[Session, ActionHost], object]


class Waits(Enum):
    """What a key that is typed ahead waits for. Each includes those above it."""

    NEVER = auto()
    FOR_SPLIT = auto()
    """A single split that is being applied."""
    FOR_RANKING = auto()
    FOR_CANDIDATES = auto()


@dataclass(frozen=True)
class Action:
    """Something that the user can do in the explorer, with its keys and its line of help."""

    name: str
    keys: str
    """Textual's names for them, between commas."""
    about: str
    run: Handler
    changes: bool = False
    """Whether it is refused during another change, and while a pruning is being previewed."""
    waits: Waits = Waits.FOR_SPLIT
    is_arrow: bool = False
    """Whether it goes to the active view, which may have no use for the candidates."""

    @property
    def shown_keys(self) -> list[str]:
        def shown(key: str) -> str:
            return _SHOWN.get(key, key if len(key) == 1 else key.capitalize())

        combined = (key.split("+") for key in self.keys.split(","))
        return ["+".join(map(shown, parts)) for parts in combined]
