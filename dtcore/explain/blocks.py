"""Pieces of an explanation. They hold plain text; each display escapes it in its own way."""

import math
from collections.abc import Sequence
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
    """What the part comes to."""


@dataclass(frozen=True)
class Prose:
    """A paragraph."""

    text: str


@dataclass(frozen=True)
class Formula:
    """`name = step = step = result`."""

    name: str
    steps: Sequence[Sum]
    result: str
    label: str = ""
    """A short name for a margin. One without it belongs to the block before, and is indented."""
    remark: str = ""
    is_key: bool = False
    """Whether its result is the one figure that matters most."""

    @property
    def text(self) -> str:
        return " = ".join((self.name, *map(written, self.steps), self.result))


class Count(NamedTuple):
    """How much there is of a class."""

    label: int
    name: str
    weight: str


@dataclass(frozen=True)
class Tally:
    """What a node or a branch holds. It heads the formulas of its impurity."""

    title: str
    counts: Sequence[Count]
    size: str
    """Its rows or their weight and, for regression, their mean."""

    @property
    def text(self) -> str:
        counts = ", ".join(f"{count.name}: {count.weight}" for count in self.counts)
        return f"{self.title} ({counts or self.size})"


@dataclass(frozen=True)
class Legend:
    """The names of classes, for a display that has shown them by their symbols."""

    counts: Sequence[Count]

    @property
    def text(self) -> str:
        return ", ".join(count.name for count in self.counts)


class Parts(str):
    """A cell of several parts, each of which a display may give a line of its own."""

    parts: Sequence[str]

    def __new__(cls, parts: Sequence[str]) -> "Parts":
        joined = super().__new__(cls, "; ".join(parts))
        joined.parts = parts
        return joined


@dataclass(frozen=True)
class Grid:
    """A table."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    labels: int = 1
    """How many of the first columns are text. The others are aligned as numbers."""
    spacing: int = 2

    def lines(self) -> list[str]:
        columns = []
        for index, cells in enumerate(zip(self.header, *self.rows, strict=True)):
            shown = cells if "".join(cells).isprintable() else [*map(visible, cells)]
            columns.append(self.padded(index, shown))
        return [(" " * self.spacing).join(row).rstrip() for row in zip(*columns, strict=True)]

    def padded(self, index: int, cells: Sequence[str], widest: float = math.inf) -> list[str]:
        """A column's cells, made visible already, filled out to the longest or the `widest`."""
        joined = "".join(cells)
        is_narrow = joined.isascii() or all(cell_len(character) == 1 for character in {*joined})
        lengths = [*map(len if is_narrow else cell_len, cells)]
        width, fill = (
            int(min(max(lengths), widest)),
            str.ljust if index < self.labels else str.rjust,
        )
        return [
            fill(cell, width + len(cell) - length)
            for cell, length in zip(cells, lengths, strict=True)
        ]


Block = Heading | Prose | Formula | Tally | Legend | Grid


def formula(name: str, *steps: str | Sum, label: str = "") -> Formula:
    """The last step is the result. One that only repeats it is left out."""
    *before, last = ([Term(step)] if isinstance(step, str) else step for step in steps)
    return Formula(name, [step for step in before if step != last], written(last), label)
