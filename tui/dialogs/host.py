"""What a dialog may ask of the screen that opened it."""

from collections.abc import Callable
from typing import Protocol, runtime_checkable

from textual.screen import ModalScreen

from tui.views.candidates import CandidatesView
from tui.views.diagram import DiagramView
from tui.views.leaves import LeavesView
from tui.views.predictions import PredictionsView
from tui.views.pruning import StepsView
from tui.views.rows import RowsView
from tui.views.view import View


@runtime_checkable
class Asker(Protocol):
    """Any screen that opens dialogs."""

    def attempt(self, act: Callable[[], object]) -> None:
        """Do something, show its failure as a message, and update the screen."""

    def open_dialog(self, dialog: ModalScreen[None]) -> None: ...


class Host(Asker, Protocol):
    """The explorer's screen, as a handler sees it."""

    candidates: CandidatesView
    diagram: DiagramView
    leaves: LeavesView
    predictions: PredictionsView
    rows: RowsView
    steps: StepsView

    def is_shown(self, view: View) -> bool: ...

    def show_view(self, view: View) -> None:
        """Give a view the keys, in this workspace if that has it."""

    def copy_to_clipboard(self, words: str) -> None: ...
