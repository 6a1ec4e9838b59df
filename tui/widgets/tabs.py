"""A row of tabs that fits in a panel's border."""

from collections.abc import Sequence

from rich.cells import cell_len
from rich.style import Style
from rich.text import Text

from tui.widgets.panel import clickable
from tui.widgets.text import plain
from tui.widgets.theme import DIM


def tab_titles(tabs: Sequence[tuple[str, str]], at: int, room: int, open_style: Style) -> Text:
    """As many tabs as fit, from a little before the open one. Each is a name and its action."""

    def length(start: int, stop: int) -> int:
        names = sum(cell_len(name) + 3 for name, _ in tabs[start:stop]) - 1
        return names + 2 if start else names

    start = next((s for s in range(at) if length(s, at + 2) <= room), at)
    stop = max(
        (s for s in range(at + 1, len(tabs) + 1) if length(start, s) <= room), default=at + 1
    )
    names = [
        plain(name, (open_style if index == at else DIM) + clickable(action))
        for index, (name, action) in enumerate(tabs[start:stop], start)
    ]
    before, after = "‹ " if start else "", " ›" if stop < len(tabs) else ""
    return Text.assemble(before, Text(" │ ").join(names), after)
