"""The pieces of an explanation, and how they are written as Markdown.

An explanation is a list of blocks. They hold plain text, which each display lays out and escapes in
its own way: the explorer's Working panel, a page of HTML, or the Markdown at the end of this file.
"""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from rich.cells import cell_len

from dtcore.text import Sum, Term, visible, written


@dataclass(frozen=True)
class Heading:
    """The title of a part of an explanation."""

    text: str
    level: int = 3
    summary: str = ""
    """The part's result in a few words, such as 'adjusted p 0.03'."""


@dataclass(frozen=True)
class Prose:
    """A paragraph."""

    text: str


@dataclass(frozen=True)
class Formula:
    """A calculation, which reads `name = step = step = result`."""

    name: str
    steps: Sequence[Sum]
    result: str
    label: str = ""
    """A short name for the margin. With no label, it is indented under the block before."""
    remark: str = ""
    """A few words to stand beside the result."""
    is_key: bool = False
    """Whether the result is the figure that matters most, which a display may highlight."""

    @property
    def right_sides(self) -> list[str]:
        """The text after each equals sign: the steps, and then the result."""
        return [*map(written, self.steps), self.result]

    @property
    def text(self) -> str:
        return " = ".join([self.name, *self.right_sides])


def formula(name: str, *steps: str | Sum, label: str = "") -> Formula:
    """A formula whose last step is its result. A step that only repeats the result is left out."""
    sums = [[Term(step)] if isinstance(step, str) else step for step in steps]
    *working, result = sums
    return Formula(name, [step for step in working if step != result], written(result), label)


class ClassCount(NamedTuple):
    """A class's index and name, with its count or weight as text."""

    label: int
    name: str
    weight: str


@dataclass(frozen=True)
class Tally:
    """The rows of a node or a branch, counted by class. It heads the formulas of its impurity."""

    title: str
    counts: Sequence[ClassCount]
    size: str
    """The number of rows or their weight, as text. In a regression their mean follows."""

    @property
    def text(self) -> str:
        counts = ", ".join(f"{count.name}: {count.weight}" for count in self.counts)
        return f"{self.title} ({counts or self.size})"


@dataclass(frozen=True)
class Legend:
    """The names of classes, for a display that has shown them by their symbols."""

    counts: Sequence[ClassCount]

    @property
    def text(self) -> str:
        return ", ".join(count.name for count in self.counts)


class CellParts(str):
    """A table's cell that reads `part; part`. A display may instead give each part a line."""

    parts: Sequence[str]

    def __new__(cls, parts: Sequence[str]) -> "CellParts":
        joined = super().__new__(cls, "; ".join(parts))
        joined.parts = parts
        return joined


@dataclass(frozen=True)
class Grid:
    """A table of text."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    labels: int = 1
    """How many of the first columns are text. The others are aligned as numbers."""
    spacing: int = 2

    def lines(self) -> list[str]:
        """The table as plain text. It is made a column at a time, as it may have a million rows."""
        columns = []
        for index, cells in enumerate(self._columns()):
            if not "".join(cells).isprintable():
                cells = [visible(cell) for cell in cells]
            columns.append(self._padded(index, cells))
        gap = " " * self.spacing
        return [gap.join(row).rstrip() for row in zip(*columns, strict=True)]

    def markdown(self) -> str:
        """The table in Markdown. The columns are lined up, since it may be read in a terminal."""
        columns = []
        for index, cells in enumerate(self._columns()):
            # "---" is padded with the cells, since the line below the header is at least that wide.
            padded = self._padded(index, ["---", *map(_escaped, cells)], _WIDEST_IN_MARKDOWN)
            shortest_rule, header, *body = padded
            alignment = "-" if index < self.labels else ":"
            columns.append([header, alignment.rjust(len(shortest_rule), "-"), *body])
        return "\n".join(f"| {' | '.join(row)} |" for row in zip(*columns, strict=True))

    def _columns(self) -> Iterable[Sequence[str]]:
        return zip(self.header, *self.rows, strict=True)

    def _padded(self, index: int, cells: Sequence[str], widest: float = math.inf) -> list[str]:
        """Pad a column's cells to the width of the longest, or at most to `widest`.

        A width counts terminal cells, of which a Chinese character takes two. Control characters
        must have been replaced already.
        """
        joined = "".join(cells)
        is_narrow = joined.isascii() or all(cell_len(character) == 1 for character in set(joined))
        lengths = list(map(len if is_narrow else cell_len, cells))  # `len` is far quicker
        width = int(min(max(lengths), widest))
        justify = str.ljust if index < self.labels else str.rjust
        return [  # `justify` counts characters, and not terminal cells
            justify(cell, width + len(cell) - length)
            for cell, length in zip(cells, lengths, strict=True)
        ]


Block = Heading | Prose | Formula | Tally | Legend | Grid


# Markdown. Names from the user's data are escaped, so that they are never read as markup.


_WIDEST_IN_MARKDOWN = 56
"""A longer cell juts out of its column, so that the others need not be as wide."""

_MAY_BE_MARKUP = re.compile(
    r"""
    [\\`*_\[\]<>|~&$#]                # emphasis, links, tables, HTML and mathematics
    | ^[-+=]                          # a list's bullet, or the line under a heading
    | (?<=\d)[.)](?=[ ])              # a list's number
    | (?<=:)/ | (?<=www)\. | @        # addresses, which would become links
    """,
    re.VERBOSE,
)


def as_markdown(blocks: Iterable[Block]) -> str:
    """The blocks as paragraphs. Formulas that follow each other make one list."""
    pieces = []
    previous = None
    for block in blocks:
        if previous is not None:
            is_one_list = isinstance(block, Formula) and isinstance(previous, Formula)
            pieces.append("\n" if is_one_list else "\n\n")
        pieces.append(_block_markdown(block))
        previous = block
    return "".join(pieces) + "\n"


def _block_markdown(block: Block) -> str:
    if isinstance(block, Grid):
        return block.markdown()
    if isinstance(block, Heading):
        return f"{'#' * block.level} {_escaped(block.text)}"
    if isinstance(block, Formula):
        return f"- {_escaped(block.text)}"
    return _escaped(block.text)


def _escaped(words: str) -> str:
    """Escape text so that Markdown shows it literally, with as few backslashes as possible."""
    return _MAY_BE_MARKUP.sub(
        lambda match: match[0] if _is_harmless(match) else "\\" + match[0], visible(words)
    )


def _is_harmless(match: re.Match[str]) -> bool:
    """Whether a character that may be markup means nothing where it stands."""
    character = match[0]
    before = match.string[: match.start()]
    following = match.string[match.end() : match.end() + 1]
    if character == "_":  # inside a word
        return before[-1:].isalnum() and following.isalnum()
    if character in "<>":  # as a comparison
        return bool(before) and following == " "
    if character in ".)":  # unless it ends a list's number, or is in an address
        return not (before.isdecimal() or before.endswith("www"))
    return False
