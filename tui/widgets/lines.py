"""The contents of a panel: lines that scroll, and lists with a cursor."""

import re
import sys
from collections.abc import Callable, Sequence

from rich.text import Text

from tui.widgets.text import padded
from tui.widgets.theme import PLAIN

FAR = 10**9
"""The lines to move by to reach an end."""
_BAR = re.compile("[█-▏░-▓]")


class Lines:
    """The content of a panel. It is asked only for the lines that fit."""

    name = ""
    theme = PLAIN
    focused = False
    top = 0
    """The first line on show."""
    position = ""
    """Where that is, for the border."""
    key = Text()
    """What its symbols mean, for the border, if the lines do not say."""
    height = 1
    width = 80
    """Of its panel."""
    _made: tuple[object, list[Text]] | None = None

    @property
    def caveat(self) -> str:
        """A few words for the border, which are the last to give way."""
        return ""

    @property
    def title(self) -> str:
        return self.name

    @property
    def tab(self) -> str:
        """Its title while another tab is open."""
        return self.name

    @property
    def wanted_height(self) -> int:
        """Its lines in a panel whose height is `auto`."""
        return 1

    def request(self, width: int, height: int) -> None:
        """Start the background work whose results `lines` will read."""

    def lines(self, width: int, height: int) -> list[Text]:
        """The lines, from the results that are there. This starts nothing and never waits."""
        raise NotImplementedError

    def move(self, lines: int) -> None:
        """Move down by so many lines, or up."""
        self.top += lines

    def sideways(self, steps: int, far: bool = False) -> None:
        """Move right by so many steps, or left."""

    @property
    def can_switch(self) -> bool:
        return True

    def switch(self) -> None:
        """Show the view's other picture. Space does this."""

    def click(self, line: int, column: int) -> None: ...

    def scroll(self, lines: int) -> None:
        """Follow the mouse's wheel."""
        self.move(lines)

    def remembered(self, key: object, make: Callable[[], list[Text]]) -> list[Text]:
        """The lines as last time, if the key says that nothing they depend on has changed."""
        if self._made is None or self._made[0] != (key, self.theme):
            self._made = (key, self.theme), make()
        return self._made[1]

    def window(self, count: int, height: int, cursor: int | None = None) -> range:
        """The lines to show, scrolled so that the cursor has a line in sight on each side."""
        self.height = height = max(height, 1)
        if cursor is not None:
            margin = 1 if height > 3 else 0
            self.top = min(max(self.top, cursor + margin + 1 - height), cursor - margin)
        self.top = max(min(self.top, count - height), 0)
        shown = range(self.top, min(self.top + height, count))
        self.position = f"{shown.start + 1:,}–{shown.stop:,} of {count:,}" if count > height else ""
        return shown

    def in_sight(self, lines: Sequence[Text], height: int) -> list[Text]:
        return [lines[at] for at in self.window(len(lines), height)]

    def marked(self, line: Text, width: int, is_cursor: bool) -> Text:
        """A line of a list, after a cell that holds the cursor's mark."""
        line = padded(Text.assemble(("▶" if is_cursor else " ", self.theme.key), line), width)
        if is_cursor:
            # Without colour the cursor is in reverse, which would turn a bar into a gap.
            bar = None if self.theme.colourful else _BAR.search(line.plain)
            line.stylize_before(
                self.theme.cursor(self.focused), 0, bar.start() - 1 if bar else None
            )
        return line


class CursorList(Lines):
    """A list with a cursor of its own."""

    cursor = 0
    first_line = 1
    """The lines of heading above the list."""
    _about: object = None

    @property
    def length(self) -> int | None:
        """Of the list, if that is known before it is drawn."""
        return None

    def move(self, lines: int) -> None:
        self.cursor = max(min(self.cursor + lines, (self.length or sys.maxsize) - 1), 0)

    def click(self, line: int, column: int) -> None:
        self.move(self.top + max(line - self.first_line, 0) - self.cursor)

    def about(self, subject: object) -> None:
        """Start from the top when the list is of something else."""
        if subject != self._about:
            self._about, self.cursor = subject, 0

    def listed(self, count: int, height: int) -> range:
        self.cursor = max(min(self.cursor, count - 1), 0)
        return self.window(count, height, self.cursor)
