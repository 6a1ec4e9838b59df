"""The words around a picture: its title, and what it leaves out."""

from dtcore.diagram.cards import Cards
from dtcore.diagram.layout import Layout
from dtcore.tree.target import Classification
from dtcore.util import text


def title(cards: Cards) -> str:
    schema = cards.schema
    return f"{schema.target.name} from {schema.origin.name}"


def subtitle(cards: Cards) -> str:
    said = [cards.schema.title, text.leaves(cards.root.leaves), *cards.notes]
    if isinstance(target := cards.schema.target, Classification) and target.worth is not None:
        said.append("predicts by cost" if target.cutoff is None else "predicts by a cut-off")
    return " · ".join(said)


def fold_note(layout: Layout, max_depth: int | None) -> str:
    """What a picture says if it shows only a part of the tree."""
    if layout.is_whole:
        return ""
    drawn = [spot.item for spot in layout.spots if not spot.item.siblings]
    at_depth = len(drawn) == len(layout.spots) and all(
        len(item.path) == max_depth for item in drawn if item.is_folded
    )
    why = f"at depth {max_depth}" if at_depth else "to fit"
    return f"Folded {why}: {len(drawn):,} of {drawn[0].node.size:,} nodes are drawn."
