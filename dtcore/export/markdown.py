"""An explanation's blocks as Markdown, in which the user's text stays text."""

import re
from collections.abc import Iterable

from dtcore.explain.blocks import Block, Formula, Grid, Heading
from dtcore.util import text

WIDEST_PADDED = 56
"""A longer cell juts out of its column, so that the others need not be as wide."""
_MARKDOWN = re.compile(r"[\\`*_\[\]<>|~&$#]|^[-+=]|(?<=\d)[.)](?= )|(?<=:)/|(?<=www)\.|@")


class Markdown(str):
    """Text that a notebook shows formatted."""

    def _repr_markdown_(self) -> str:
        return str(self)


def escaped(words: str) -> str:
    """Text that Markdown shows as it is."""

    def escape(match: re.Match[str]) -> str:
        before, after = words[: match.start()], words[match.end() :]
        harmless = (
            (match[0] == "_" and before[-1:].isalnum() and after[:1].isalnum())
            or (match[0] in "<>" and after[:1] == " " and bool(before))
            or (match[0] in ".)" and not (before.isdecimal() or before.endswith("www")))
        )
        return match[0] if harmless else "\\" + match[0]

    words = text.visible(words)
    return _MARKDOWN.sub(escape, words)


def markdown(blocks: Iterable[Block]) -> str:
    parts, previous = [], None
    for block in blocks:
        if isinstance(block, Heading):
            part = f"{'#' * block.level} {escaped(block.text)}"
        elif isinstance(block, Grid):
            part = _table(block)
        else:
            part = ("- " if isinstance(block, Formula) else "") + escaped(block.text)
        together = isinstance(block, Formula) and isinstance(previous, Formula)
        parts += ["\n" if together else "\n\n", part]
        previous = block
    return "".join(parts[1:]) + "\n"


def _table(grid: Grid) -> str:
    """Lined up, since it is also read in a terminal."""
    columns = []
    for index, cells in enumerate(zip(grid.header, *grid.rows, strict=True)):
        # The rule below the header has three characters at least.
        rule, header, *own = grid.padded(index, ["---", *map(escaped, cells)], WIDEST_PADDED)
        columns.append([header, "-" * (len(rule) - 1) + "-:"[index >= grid.labels], *own])
    return "\n".join(f"| {' | '.join(row)} |" for row in zip(*columns, strict=True))
