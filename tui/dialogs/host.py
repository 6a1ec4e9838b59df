"""What a dialog may ask of the screen that opened it."""

from collections.abc import Callable
from typing import Protocol, runtime_checkable

from textual.screen import ModalScreen

from tui.views.workspace import Workspace


@runtime_checkable
class Asker(Protocol):
    """Any screen that opens dialogs."""

    def attempt(self, act: Callable[[], object]) -> None:
        """Do something, show its failure as a message, and update the screen."""

    def open_dialog(self, dialog: ModalScreen[None]) -> None: ...


class Host(Asker, Protocol):
    """The explorer's screen, as a handler sees it."""

    @property
    def workspace(self) -> Workspace: ...

    def copy_to_clipboard(self, words: str) -> None: ...
