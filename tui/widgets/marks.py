"""Classes and levels as symbols, bars and legends."""

from functools import cache

import numpy as np
from rich.style import Style
from rich.text import Text

from dtcore.arrays import Array
from dtcore.explain import as_class
from dtcore.export import (
    BarCell,
    class_colour,
    class_symbol,
    plain_bar,
    stacked_bar,
)
from dtcore.tree import Node, Target
from tui.widgets.text import plain
from tui.widgets.theme import Theme, foreground


def class_name(label: int, name: str) -> Text:
    return Text.assemble((class_symbol(label), foreground(label)), " ", plain(name))


@cache
def bar_cell(cell: BarCell, colourful: bool) -> tuple[str, Style]:
    if not colourful:
        return cell.shaded, foreground(cell.left)
    return cell.glyph, Style(color=class_colour(cell.left), bgcolor=class_colour(cell.right))


def class_bar(shares: Array, width: int, theme: Theme) -> Text:
    """The classes side by side, each as long as its share of the width."""
    cells = stacked_bar(shares.tolist(), width)
    bar = Text.assemble(*(bar_cell(cell, theme.colourful) for cell in cells))
    return bar if cells else Text(" " * width)


def level_bar(level: float, width: int, style: Style) -> Text:
    """A bar for a level from 0 to 1."""
    return Text.assemble((plain_bar(level, width), style))


def class_legend(target: Target, root: Node, node: Node, width: int) -> Text:
    """The symbol and the name of every class or, if they do not fit, of a node's largest ones."""

    def entries(labels: list[int]) -> Text:
        names = (class_name(label, as_class(target.names[label])) for label in labels[:width])
        return Text("  ").join(names)

    legend = entries(np.flatnonzero(root.stats[1:]).tolist())
    if legend.cell_len > width:
        weights = node.stats[1:].tolist()
        present = np.flatnonzero(weights).tolist()
        legend = entries(sorted(present, key=lambda label: -weights[label]))
        legend.truncate(max(width, 1), overflow="ellipsis")
    return legend


def level_legend(theme: Theme) -> Text:
    """The tints that stand for a regression's values."""
    if not theme.colourful:
        return Text()
    swatches = ((" ", theme.level_tint(step / 5)) for step in range(6))
    return Text.assemble("low ", *swatches, " high")
