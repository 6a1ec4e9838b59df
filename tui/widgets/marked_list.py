"""Textual's `OptionList`, with the look of the explorer's own lists."""

from rich.segment import Segment
from textual.strip import Strip
from textual.widgets import OptionList

from tui.widgets.theme import theme_of


class MarkedList(OptionList):
    """Its cursor has a mark, which shows without colour too. Each option starts with a blank."""

    DEFAULT_CSS = """
    MarkedList, MarkedList:focus {
        max-height: 100%;
        border: none;
        padding: 0;
        background: $background;
        background-tint: transparent;
        text-wrap: nowrap;
        text-overflow: ellipsis;
        scrollbar-size-vertical: 1;
        scrollbar-color: $accent 50%;
        scrollbar-background: $surface;
    }
    MarkedList > .option-list--option-highlighted,
    MarkedList:focus > .option-list--option-highlighted,
    MarkedList > .option-list--option-disabled {
        color: $foreground;
        background: $background;
    }
    """

    def render_line(self, y: int) -> Strip:
        """A list that has lost the focus to another field shows its choice with a tick."""
        line = super().render_line(y)
        if self.scroll_offset.y + y != self.highlighted or not line.cell_length:
            return line
        theme, has_keys = theme_of(self.app), self.has_focus or not self.can_focus
        marked = [Segment("▶" if has_keys else "✓", self.rich_style + theme.key), *line.crop(1)]
        return Strip(Segment.apply_style(marked, post_style=theme.cursor(has_keys)))
