"""Classes and levels as symbols, bars and legends."""

import numpy as np
from rich.style import Style
from rich.text import Text

from dtcore.tree.node import Node
from dtcore.tree.target import Classification, Target
from dtcore.util.arrays import Array
from tui.widgets.text import plain
from tui.widgets.theme import DIM, foreground, symbol


def class_name(label: int, name: str) -> Text:
    return Text.assemble((symbol(label), foreground(label)), " ", plain(name))


def rate_heading(label: int, width: int) -> Text:
    """The heading over one class's rates."""
    return Text.assemble(
        " " * (width - 5), (symbol(label), foreground(label)), ("rate"[: width - 1], DIM)
    )


def class_bar(shares: Array, width: int) -> Text:
    """Each class's symbol, as often as its share of the width. A second class is never hidden."""
    if not shares.any() or width < 1:
        return Text(" " * width)
    exact = shares * width
    cells = exact.astype(int)
    cells[np.argsort(cells - exact, kind="stable")[: width - cells.sum()]] += 1
    if cells.max() == width > 1 and np.count_nonzero(shares) > 1:
        cells[np.argsort(-shares, kind="stable")[:2]] = width - 1, 1
    present = np.flatnonzero(cells).tolist()
    return Text.assemble(*((symbol(label) * cells[label], foreground(label)) for label in present))


def level_bar(level: float, width: int, style: Style) -> Text:
    filled = round(min(max(level, 0), 1) * width) if level == level else 0
    return Text.assemble(("━" * filled, style), ("─" * (width - filled), DIM))


def _class_names(target: Target, node: Node, most: int) -> Text:
    if not isinstance(target, Classification):
        return Text()
    present = [label for label, weight in enumerate(node.stats[1:].tolist()) if weight][:most]
    return Text("  ").join(class_name(label, target.names[label]) for label in present)


def legend(target: Target, node: Node, width: int) -> Text:
    """A legend of the classes that a node has. It ends in … if they do not all fit."""
    names = _class_names(target, node, width)
    names.truncate(max(width, 1), overflow="ellipsis")
    return names


def whole_legend(target: Target, node: Node, width: int) -> Text | None:
    """The legend, if there is one and all of it fits."""
    names = _class_names(target, node, width)
    return names if 0 < names.cell_len <= width else None
