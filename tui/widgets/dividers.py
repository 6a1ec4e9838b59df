"""Lines across a panel."""

from rich.style import Style
from rich.text import Text

from tui.widgets.theme import DIM


def ruled(words: Text, width: int, style: Style = DIM, stroke: str = "─") -> Text:
    """A line of so many cells that bears some words near its start."""
    rest = stroke * (width - words.cell_len - 3)
    return Text.assemble((f"{stroke} ", style), words, (f" {rest}" if rest else "", style))
