"""Pieces of an explanation. They hold plain text; each display escapes it in its own way."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from rich.cells import cell_len

from dtcore.util.terms import Sum, Term, written
from dtcore.util.text import visible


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
        rows = [[visible(cell) for cell in row] for row in (self.header, *self.rows)]
        widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
        return [(" " * self.spacing).join(self.padded(row, widths)).rstrip() for row in rows]

    def padded(self, cells: Sequence[str], widths: Sequence[int]) -> Iterator[str]:
        """A row's cells, each filled out to its column's width."""
        for index, (cell, width) in enumerate(zip(cells, widths, strict=True)):
            space = " " * (width - cell_len(cell))
            yield cell + space if index < self.labels else space + cell


Block = Heading | Prose | Formula | Tally | Legend | Grid


def formula(name: str, *steps: str | Sum, label: str = "") -> Formula:
    """The last step is the result. One that only repeats it is left out."""
    *before, last = ([Term(step)] if isinstance(step, str) else step for step in steps)
    return Formula(name, [step for step in before if step != last], written(last), label)
