"""Classes and levels as symbols, bars and legends."""

from collections.abc import Sequence
from functools import cache

import numpy as np
from rich.style import Style
from rich.text import Text
from textual.color import Color, lab_to_rgb, rgb_to_lab

from dtcore.arrays import Array
from dtcore.explain import as_class
from dtcore.export import (
    CLASS_SHADES,
    BarCell,
    class_colour,
    class_shade,
    class_symbol,
    stacked_bar,
)
from dtcore.tree import Node, Target
from tui.widgets.legend import GAP, Meaning, legend_lines
from tui.widgets.text import plain
from tui.widgets.theme import Theme, foreground

LEAST_LIGHTNESS_ON_DARK, MOST_LIGHTNESS_ON_LIGHT = 74, 54
"""From 0 to 100. On a light background, darker marks would lose their hues."""


@cache
def ink(theme: Theme, label: int) -> Style:
    """A class's colour, made lighter or darker for digits and for marks on its own tint."""
    colour = rgb_to_lab(Color.parse(class_colour(label)))
    if theme.is_light:
        lightness = min(colour.L, MOST_LIGHTNESS_ON_LIGHT)
    else:
        lightness = max(colour.L, LEAST_LIGHTNESS_ON_DARK)
    return Style(color=lab_to_rgb(colour._replace(L=lightness)).clamped.hex6)


def filling(label: int, present: Sequence[int]) -> str:
    """What tells a class from the others that are `present` where there is no colour."""
    shades_differ = len({other % len(CLASS_SHADES) for other in present}) == len(present)
    return class_shade(label) if shades_differ else class_symbol(label)


def class_mark(label: int) -> Text:
    return Text.assemble((class_symbol(label), foreground(label)))


def class_name(label: int, name: str, style: Style | str = "") -> Text:
    """A class's symbol, and its name or other words about it."""
    return Text.assemble(class_mark(label), " ", plain(name, style))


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


def class_meanings(target: Target, labels: Sequence[int], shaded: bool = False) -> list[Meaning]:
    """The classes' symbols and names. Bars that are `shaded` need their shades explained too."""
    meanings = []
    for label in labels:
        mark = class_symbol(label)
        if shaded and (shade := filling(label, labels)) != mark:
            mark = shade + mark
        meanings.append(Meaning(Text(mark, foreground(label)), as_class(target.names[label])))
    return meanings


def largest_classes(node: Node) -> list[int]:
    """The classes that a node has, for a legend that may have to leave out the last."""
    weights = node.stats[1:].tolist()
    return sorted(np.flatnonzero(weights).tolist(), key=lambda label: -weights[label])


def class_legend(target: Target, root: Node, node: Node, width: int) -> Text:
    """The symbol and the name of every class or, if they do not fit, of a node's largest ones."""
    every_class = class_meanings(target, np.flatnonzero(root.stats[1:]).tolist()[:width])
    legend = GAP.join(meaning.shown() for meaning in every_class)
    if legend.cell_len <= width:
        return legend
    return Text().join(legend_lines(class_meanings(target, largest_classes(node)[:width]), width))


def level_legend(theme: Theme) -> Text:
    """The tints that stand for a regression's values."""
    if not theme.colourful:
        return Text()
    swatches = ((" ", theme.level_tint(step / 5)) for step in range(6))
    return Text.assemble("low ", *swatches, " high")
