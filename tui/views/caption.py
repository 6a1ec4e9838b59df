"""The selected node in words, for when its card or its line cannot say it all."""

from rich.text import Text

from dtcore.explain import node_name
from dtcore.export import Cards, class_symbol
from dtcore.tree import Path
from tui.widgets.text import plain, wrapped
from tui.widgets.theme import BOLD, DIM, foreground

MOST_NAMES = 200


def caption(cards: Cards, path: Path, width: int, lines: int, with_figures: bool) -> list[Text]:
    """Any name, its whole condition, and then as many of its figures as fit in so many lines."""
    said = plain(node_name(cards.schema, cards.root, path, MOST_NAMES), BOLD)
    if (leaf := cards.leaf(path)) and leaf.name:
        said = Text.assemble(plain(leaf.title, BOLD), (" · ", DIM), said)
    lines = max(lines, len(wrapped(said, width)))
    for figure in _figures(cards, path) if with_figures else ():
        longer = Text.assemble(said, figure)
        if len(wrapped(longer, width)) > lines:
            break
        said = longer
    return wrapped(said, width)


def _figures(cards: Cards, path: Path) -> list[Text]:
    node, dot = cards.root.at(path), (" · ", DIM)
    card, leaf = cards.of(node), cards.leaf(path)
    figures = [Text.assemble(dot, card.rows), Text.assemble(dot, str(card.impurity))]
    if card.average:
        figures.insert(1, Text.assemble(dot, str(card.average)))
    counts = [
        Text.assemble(" " if at else dot, (class_symbol(label), foreground(label)), count)
        for at, (label, count) in enumerate(card.counts[:MOST_NAMES])
    ]
    figures += [Text().join(counts)] if counts else []
    if leaf and not leaf.name:
        figures.append(Text.assemble(dot, leaf.mark))
    if card.holdout_rows:
        label = card.rated_label
        mark = (f"{class_symbol(label)} ", foreground(label)) if card.shares else "mean "
        figures.append(
            Text.assemble(dot, f"holdout {card.holdout_rows}, ", mark, card.holdout_rate)
        )
    return figures + ([Text.assemble(dot, node.stop.value)] if node.stop else [])
