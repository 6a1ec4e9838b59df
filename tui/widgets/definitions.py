"""Terms with their meanings, in sections, on a page that scrolls."""

from collections.abc import Mapping, Sequence
from itertools import accumulate, zip_longest
from typing import NamedTuple

from rich.cells import cell_len
from rich.segment import Segment
from rich.style import Style
from rich.text import Text
from textual.geometry import Region, Size
from textual.scroll_view import ScrollView
from textual.strip import Strip

from tui.widgets.text import padded, plain, wrapped
from tui.widgets.theme import BOLD, DIM, Theme, theme_of

WIDEST_COLUMN, TWO_COLUMNS_FROM = 116, 150
GUTTER, GAP = 4, 2


class Term(NamedTuple):
    """A word, a key or a mark, and what it means."""

    name: str
    meaning: str
    formula: str = ""
    chinese: str = ""


Sections = Mapping[str, Sequence[Term]]
"""Terms under their sections' titles."""


class Definitions(ScrollView, can_focus=True):
    """A page of terms. Only the lines in sight are drawn."""

    ALLOW_SELECT = False

    def __init__(self, sections: Sections, id: str) -> None:
        super().__init__(id=id)
        self._sections = sections
        self._lines: list[Text] = []
        self._strips: dict[int, Strip] = {}
        self._style = Style.null()

    def lay_out(self, width: int) -> None:
        """Set the lines. Waiting for Textual to give the size would paint an empty page first."""
        if width != self.virtual_size.width:
            self._lines = definition_lines(self._sections, width, theme_of(self.app))
            self._strips.clear()
            self.virtual_size = Size(width, len(self._lines))
            self.refresh()

    def render_lines(self, crop: Region) -> list[Strip]:
        self._style = self.rich_style  # which is too slow to ask for on each line
        return super().render_lines(crop)

    def render_line(self, y: int) -> Strip:
        index = self.scroll_offset.y + y
        if index not in self._strips:
            line = self._lines[index] if index < len(self._lines) else Text()
            strip = Strip(Segment.apply_style(line.render(self.app.console), self._style))
            self._strips[index] = strip.adjust_cell_length(self.virtual_size.width, self._style)
        return self._strips[index]


def definition_lines(sections: Sections, width: int, theme: Theme) -> list[Text]:
    """The sections in one column or, on a wide screen, in two of about the same length."""
    in_two = width >= TWO_COLUMNS_FROM and len(sections) > 1
    column_width = min((width - GUTTER) // 2 if in_two else width, WIDEST_COLUMN)
    terms = [term for section in sections.values() for term in section]
    widest = max(
        (cell_len(name) for term in terms for name in (term.name, term.chinese)), default=0
    )
    indent = min(widest, column_width // 4) + GAP
    parts = [
        _section(title, terms, width=column_width, indent=indent, theme=theme)
        for title, terms in sections.items()
    ]
    if not in_two:
        return _stacked(parts)
    ends = list(accumulate(map(len, parts)))
    half = min(range(1, len(parts)), key=lambda count: abs(ends[count - 1] - ends[-1] / 2))
    pairs = zip_longest(_stacked(parts[:half]), _stacked(parts[half:]), fillvalue=Text())
    return [padded(left.copy(), column_width + GUTTER) + right for left, right in pairs]


def _stacked(parts: Sequence[list[Text]]) -> list[Text]:
    """The parts one under another, with a blank line between."""
    return [line for part in parts for line in (Text(), *part)][1:]


def _section(
    title: str, terms: Sequence[Term], *, width: int, indent: int, theme: Theme
) -> list[Text]:
    rule = "─" * (width - cell_len(title) - 1)
    lines = [Text.assemble(plain(title, BOLD), (f" {rule}", DIM))]
    has_tall_entries = any(term.formula or term.chinese for term in terms)
    for term in terms:
        if has_tall_entries and term is not terms[0]:
            lines.append(Text())
        names = [plain(term.name, theme.key)]
        if term.chinese and not theme.is_ascii:
            names.append(plain(term.chinese, DIM))
        meaning = wrapped(plain(term.meaning), width - indent)
        if term.formula:
            meaning += wrapped(plain(term.formula, BOLD), width - indent)
        if any(name.cell_len > indent - GAP for name in names):  # they get lines of their own
            lines += names
            names = []
        for name, line in zip_longest(names, meaning, fillvalue=Text()):
            lines.append(Text.assemble(name, " " * (indent - name.cell_len), line))
    return lines
