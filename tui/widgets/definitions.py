"""Terms with their meanings, in sections that are set in columns."""

from collections.abc import Mapping
from itertools import zip_longest

from rich.cells import cell_len
from rich.text import Text

from tui.widgets.sections import in_columns
from tui.widgets.text import padded, plain, wrapped
from tui.widgets.theme import BOLD, DIM, Theme

Sections = Mapping[str, Mapping[str, str]]
"""By title, each from its terms to their meanings. A meaning's further lines are formulas."""

GUTTER, GAP = 4, 2


def definitions(sections: Sections, width: int, columns: int, theme: Theme) -> list[Text]:
    """In up to so many columns, as even in length as whole sections allow."""
    columns = max(min(columns, len(sections)), 1)
    own = (width + GUTTER) // columns - GUTTER
    indent = max((cell_len(term) for terms in sections.values() for term in terms), default=0)
    indent = min(indent, own // 4) + GAP
    parts = [_section(title, terms, own, indent, theme) for title, terms in sections.items()]
    best = min(in_columns(parts, columns), key=lambda way: max(map(len, way)))
    return [
        Text(" " * GUTTER).join(padded(cell.copy(), own) for cell in row)
        for row in zip_longest(*best, fillvalue=Text())
    ]


def _section(
    title: str, terms: Mapping[str, str], width: int, indent: int, theme: Theme
) -> list[Text]:
    rule = "─" * (width - cell_len(title) - 1)
    lines = [Text.assemble(plain(title, BOLD), (f" {rule}", DIM))]
    for term, meaning in terms.items():
        words, *formulas = meaning.split("\n")
        paragraphs = [plain(words), *(plain(formula, DIM) for formula in formulas)]
        name = plain(term, theme.key)
        if name.cell_len > indent - GAP:
            lines.append(name)
            name = Text()
        right = [line for one in paragraphs for line in wrapped(one, width - indent)]
        for left, line in zip_longest([name], right, fillvalue=Text()):
            lines.append(Text.assemble(left, " " * (indent - left.cell_len), line))
    return lines
