"""Classes and levels as symbols, bars and legends."""

from functools import cache

from rich.style import Style
from rich.text import Text

from dtcore.arrays import Array
from dtcore.export import (
    HIGH_LABEL,
    LOW_LABEL,
    BarCell,
    class_colour,
    class_symbol,
    plain_bar,
    stacked_bar,
)
from dtcore.tree import Classification, Node, Target
from tui.widgets.text import plain
from tui.widgets.theme import DIM, Theme, foreground


def class_name(label: int, name: str) -> Text:
    return Text.assemble((class_symbol(label), foreground(label)), " ", plain(name))


def rate_heading(label: int, width: int) -> Text:
    """The heading over one class's rates."""
    return Text.assemble(
        " " * (width - 5), (class_symbol(label), foreground(label)), ("rate"[: width - 1], DIM)
    )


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


def _class_names(target: Target, node: Node, most: int, by_size: bool = False) -> Text:
    if not isinstance(target, Classification):
        return Text()
    weights = node.stats[1:].tolist()
    present = [label for label, weight in enumerate(weights) if weight]
    present = sorted(present, key=lambda label: -weights[label]) if by_size else present
    return Text("  ").join(class_name(label, target.names[label]) for label in present[:most])


def legend(target: Target, node: Node, width: int) -> Text:
    """A legend of the classes that a node has or, with …, of its largest if not all fit."""
    names = whole_legend(target, node, width) or _class_names(target, node, width, by_size=True)
    names.truncate(max(width, 1), overflow="ellipsis")
    return names


def scale_legend(theme: Theme) -> Text:
    """The colours that stand for a regression's means."""
    steps = [
        (LOW_LABEL, 0.8),
        (LOW_LABEL, 0.5),
        (LOW_LABEL, 0.2),
        (HIGH_LABEL, 0.2),
        (HIGH_LABEL, 0.5),
        (HIGH_LABEL, 0.8),
    ]
    swatches = (("█", theme.ink(*step)) for step in steps)
    return Text.assemble("low ", *swatches, " high") if theme.colourful else Text()


def whole_legend(target: Target, node: Node, width: int) -> Text | None:
    """The legend, if there is one and all of it fits."""
    names = _class_names(target, node, width)
    return names if 0 < names.cell_len <= width else None
