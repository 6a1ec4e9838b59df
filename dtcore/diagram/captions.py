"""The words around a picture: its title, and what it leaves out."""

from dtcore.diagram.cards import Cards
from dtcore.diagram.layout import Layout, Spot
from dtcore.training.schema import Schema
from dtcore.tree.node import Node
from dtcore.tree.target import Classification
from dtcore.util import text


def title(cards: Cards) -> str:
    schema = cards.schema
    return f"{schema.target.name} from {schema.origin.name}"


def subtitle(cards: Cards) -> str:
    said = [cards.schema.title, text.leaves(cards.root.leaves), *cards.notes]
    if isinstance(target := cards.schema.target, Classification) and target.worth is not None:
        said.append("predicts by cost" if target.cutoff is None else "predicts by a cut-off")
    if where := cards.schema.options.where:
        said.append(f"only rows with {' and '.join(where)}")
    return " · ".join(said)


def category_note(schema: Schema, layout: Layout) -> str:
    """Where the categories go that can reach a split, but are on none of its edges."""
    nodes = [spot.item.node for spot in layout.spots if _leaves_some_out(schema, spot)]
    if not nodes:
        return ""
    note, ways = (
        "A category on none of a split's edges goes where a missing value does",
        set(map(_way_of_missing, nodes)),
    )
    return f"{note}." if "" in ways else f"{note}: {', or else '.join(sorted(ways))}."


def _leaves_some_out(schema: Schema, spot: Spot) -> bool:
    split = spot.item.node.split
    if not (spot.children and split and split.groups) or split.known_branches == 1:
        return False
    placed = {code for group in split.groups for code in group}
    while above := spot.parent:  # what an earlier split sent elsewhere cannot come here
        if (earlier := above.item.node.split) and earlier.column == split.column:
            taken = spot.item.path[-1]
            placed.update(*(group for at, group in enumerate(earlier.groups) if at != taken))
        spot = above
    return len(placed) < len(schema.fields[split.column].categories)


def _way_of_missing(node: Node) -> str:
    """Blank if it cannot be told from the picture."""
    assert node.split
    if (branch := node.split.missing_branch) is None:
        return "down all branches, in shares"
    if node.split.placed or branch >= node.split.known_branches:
        return "along the edge that says missing"
    others = (child.rows for at, child in enumerate(node.children) if at != branch)
    return "to the branch with the most rows" if node.children[branch].rows > max(others) else ""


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
