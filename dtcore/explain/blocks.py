"""Pieces of an explanation. They hold plain text; each display escapes it in its own way."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from rich.cells import cell_len

from dtcore.util.text import visible


@dataclass(frozen=True)
class Heading:
    """The title of a part of an explanation."""

    text: str
    level: int = 3


@dataclass(frozen=True)
class Prose:
    """A paragraph."""

    text: str


@dataclass(frozen=True)
class Formula:
    """`name = step = step = result`."""

    name: str
    steps: tuple[str, ...]

    @property
    def text(self) -> str:
        return " = ".join((self.name, *self.steps))


@dataclass(frozen=True)
class Grid:
    """A table."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    labels: int = 1
    """How many of the first columns are text. The others are aligned as numbers."""
    spacing: int = 2
    turns: bool = False
    """Whether it reads as well with its rows as columns."""
    thresholds: Collection[str] = ()
    """The labels that are thresholds, whose digits must not be cut off."""

    def turned(self) -> "Grid":
        header, *rows = zip(self.header, *self.rows, strict=True)
        return Grid(header, rows)

    def lines(self) -> list[str]:
        rows = [[visible(cell) for cell in row] for row in (self.header, *self.rows)]
        widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]

        def padded(index: int, cell: str) -> str:
            space = " " * (widths[index] - cell_len(cell))
            return cell + space if index < self.labels else space + cell

        return [
            (" " * self.spacing).join(padded(*cell) for cell in enumerate(row)).rstrip()
            for row in rows
        ]


Block = Heading | Prose | Formula | Grid


def formula(name: str, *steps: str) -> Formula:
    return Formula(name, tuple(dict.fromkeys(steps)))
