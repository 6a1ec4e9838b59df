"""Text made safe to show, and fitted into cells."""

import io

from rich.cells import cell_len, chop_cells
from rich.console import Console
from rich.style import Style
from rich.text import Text

from dtcore.text import visible
from tui.widgets.theme import DIM

_WRAPPER = Console(file=io.StringIO())


def plain(words: str, style: Style | str = "") -> Text:
    """Text that is shown as it is: never read as markup, and with no control character."""
    return Text(visible(words), style, end="")


def padded(text: Text, width: int) -> Text:
    text.truncate(max(width, 0), overflow="ellipsis", pad=True)
    return text


def apart(left: Text, right: Text, width: int) -> Text:
    """At the two ends of a line."""
    return Text.assemble(left, " " * (width - left.cell_len - right.cell_len), right)


def shifted(line: Text, cells: int) -> Text:
    """A line without its first cells. Half a wide character leaves a space."""
    if not cells:
        return line
    hidden = chop_cells(line.plain, cells)[0]
    if cell_len(hidden) < cells:
        return Text(" ") + line[len(hidden) + 1 :]
    return line[len(hidden) :]


def wrapped(words: str | Text, width: int) -> list[Text]:
    line = plain(words, DIM) if isinstance(words, str) else words
    return list(line.wrap(_WRAPPER, max(width, 4)))
