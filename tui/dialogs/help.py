"""The list of keys, and what the marks mean."""

from typing import ClassVar

from rich.table import Table
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.screen import ModalScreen
from textual.widgets import Static

from tui.widgets.theme import BOLD, theme_of

MARKS = {
    "✓": "The split that the node has",
    "4/7": "The fourth of the column's seven thresholds or groupings",
    "tie": "Scores the same as another column; the earlier one goes first",
    "low gain": "Too little gain for the algorithm to take it",
    "heuristic": "A good grouping, which may not be the best",
    "grid": "The lookahead tried only some thresholds",
    "✎": "A hand-made condition: growing and pruning keep it",
    "!": "The leaf's training and holdout rates differ beyond chance",
    "or ?": "Short for: or missing",
    "12h": "Row 12, which is held out",
}


class Help(ModalScreen[None]):
    """The dialog that lists the keys and the marks."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape,q,question_mark,enter", "dismiss"),
        Binding("j", "scroll(1)"),
        Binding("k", "scroll(-1)"),
    ]

    def __init__(self, keys: dict[str, dict[str, str]]) -> None:
        """`keys` has a section for each group of actions, from their keys to what they do."""
        super().__init__()
        self.sections = keys | {"Marks": MARKS}

    def compose(self) -> ComposeResult:
        table = Table.grid(padding=(0, 2))
        for name, lines in self.sections.items():
            table.add_row(Text(f"\n{name}" if table.rows else name, BOLD))
            for keys, about in lines.items():
                table.add_row(Text(keys, theme_of(self.app).key), Text(about))
        with VerticalScroll(classes="dialog") as box:
            box.border_title, box.border_subtitle = "Keys", "↑↓ scroll · Esc closes"
            yield Static(table)

    def action_scroll(self, lines: int) -> None:
        self.query_one(VerticalScroll).scroll_relative(y=lines, animate=False)
