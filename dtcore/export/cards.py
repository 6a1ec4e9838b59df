"""What a picture of a tree says: the text of each node's card, and the words around the tree.

A *card* is the box that stands for a node. A *label* is a class's index, which picks its colour.

This is the one place where a node's figures become words. `cell_faces` sets those words in
character cells and `pixel_faces` sets them in pixels, and neither works out a figure of its own.

A `Card` holds all that depends on the node alone. A leaf's number and an edge's condition depend
on where the node stands, so `Cards` gives those separately. Names that came from the user are not
yet escaped or shortened, since each kind of picture does that in its own way.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from dtcore import text
from dtcore.analysis import NodeTable
from dtcore.arrays import Array, ratio
from dtcore.explain import edge_test, share_or_mean, statistic_label
from dtcore.export.layout import Item, Spot, TreeLayout
from dtcore.export.palette import HIGH_LABEL, LOW_LABEL
from dtcore.lazy import lazy
from dtcore.tree import DEVIATION, MEAN, Classification, Node, Path, Schema, leaf_number

HAND_MADE_MARK = "✎"
DISAGREES_MARK = "!"
LISTED_IN_FULL = 4
"""With at most this many classes, a card lists every class, even one with a count of 0."""
LONGEST_NAME = 120
"""The character cells that a name may take in a picture or a report."""
_SCALE_DEVIATIONS = 1.5
"""The scale of colours spans at least this many standard deviations each side of the mean."""
_LONG_DEVIATION = 1000
"""If the root's standard deviation is this large, cards give it in place of the long variance."""


class NamedFigure(NamedTuple):
    """A figure after its name, such as `gini 0.473`."""

    name: str
    value: str

    def __str__(self) -> str:
        return f"{self.name} {self.value}"


class CardCount(NamedTuple):
    """The rows of one class at a node."""

    label: int
    rows: str


@dataclass(frozen=True, kw_only=True)
class Card:
    """The text and the colour of one node. A figure that does not apply is blank."""

    column: str | None
    """The name of the column that the node is split on, or None for a leaf."""
    by_hand: bool
    rows: str
    """Such as `891 rows`."""
    impurity: NamedFigure
    prediction: str
    """A class's name, or a number."""
    label: int = 0
    """The card's colour: the predicted class or, in a regression, `LOW_LABEL` or `HIGH_LABEL`."""
    strength: float = 0
    """From 0 to 1: how clearly the class leads, or how far the mean is from the root's."""

    average: NamedFigure | None = None
    """A regression's prediction after its name, such as `mean 3.2`. None for a class."""

    counts: tuple[CardCount, ...] = ()
    shares: tuple[float, ...] = ()
    """The share of every class, including those that `counts` leaves out."""
    rated_label: int = 0
    """The class of `rate`: the chosen `Cards.label`, else the positive, else the predicted."""
    rate: str = ""
    lift: str = ""
    """Such as `×1.7`. It is blank unless a class is chosen."""

    holdout_rows: str = ""
    holdout_rate: str = ""
    """The rated class's rate in the holdout, or the holdout's mean."""
    holdout_differs: bool = False
    """Whether it is a leaf whose holdout differs from training beyond chance."""

    @property
    def is_leaf(self) -> bool:
        return self.column is None

    @property
    def has_classes(self) -> bool:
        return self.average is None

    @property
    def level(self) -> float:
        """Where a regression's mean lies on the scale of colours, from 0 to 1."""
        return (1 + self.strength) / 2 if self.label == HIGH_LABEL else (1 - self.strength) / 2

    @property
    def counts_by_size(self) -> list[CardCount]:
        """The counts with the largest first."""
        return sorted(self.counts, key=lambda count: -self.shares[count.label])


class Leaf(NamedTuple):
    """A leaf's number, and its name if it has one."""

    number: int
    name: str

    @property
    def mark(self) -> str:
        return f"#{self.number}"

    @property
    def title(self) -> str:
        return f"{self.mark} {self.name}".rstrip()


class Cards:
    """The cards of one tree. Each is worded when it is first asked for."""

    def __init__(
        self, schema: Schema, root: Node, label: int | None = None, drawn: Sequence[Node] = ()
    ) -> None:
        """`label` is the class whose rate and lift the cards give, if one is chosen.

        A regression's scale of colours stretches to include the means of the `drawn` nodes.
        """
        self.schema = schema
        self.root = root
        self.label = label
        self._drawn = drawn
        self.of = lru_cache(2048)(self._card)
        self.leaf = lru_cache(2048)(self._leaf)

    def condition(self, item: Item, width: int) -> str:
        """The test on the edge that leads to a card, shortened to a width."""
        split = item.parent.split if item.parent else None
        if split is None or item.hidden_siblings:
            return ""
        field = self.schema.fields[split.column]
        return edge_test(split, field, item.path[-1], width=width)

    @property
    def title(self) -> str:
        return f"{self.schema.target.name} from {self.schema.origin.name}"

    @property
    def subtitle(self) -> str:
        target = self.schema.target
        parts = [self.schema.title, text.leaves(self.root.leaves), *self.notes]
        if target.cutoff is not None:
            parts.append("predicts by a cut-off")
        elif target.costs is not None:
            parts.append("predicts by cost")
        if where := self.schema.options.where:
            parts.append(f"only rows with {' and '.join(where)}")
        return " · ".join(parts)

    @property
    def notes(self) -> list[str]:
        """The ways in which the figures are not plain counts and means of the training rows."""
        schema = self.schema
        notes = ["the fitted rows"] if schema.counts_fitted_rows else []
        if schema.target.labels:
            notes += _weighting_notes(schema)
        elif statistic_label(schema) != "mean":
            notes.append(f"{statistic_label(schema)}s")
        return notes

    def _leaf(self, path: Path) -> Leaf | None:
        """The leaf at a path. It is None for a split, and for a branch of a previewed split."""
        if not self.root.has_path(path) or self.root.at(path).size > 1:
            return None
        return Leaf(leaf_number(self.root, path), self.schema.segment_names.get(path, ""))

    def _card(self, node: Node) -> Card:
        """The card of a node. The node may be outside the tree, as a previewed branch is."""
        schema = self.schema
        rated_label = schema.positive if self.label is None else self.label
        table = NodeTable.of_nodes(schema, self.root, [node], label=rated_label)
        card = Card(
            column=schema.fields[node.split.column].name if node.split else None,
            by_hand=node.by_hand,
            rows=_rows_label(node.rows),
            impurity=self._impurity(node),
            prediction=schema.target.describe(node.basis),
        )
        if isinstance(schema.target, Classification):
            card = self._with_classes(card, schema.target, node, table)
        else:
            card = self._with_average(card, node)
        if table.holdout is None or table.holdout_differs is None:
            return card
        return replace(
            card,
            holdout_rows=_rows_label(table.holdout.rows.item()),
            holdout_rate=share_or_mean(schema.target, table.holdout.rate.item()),
            holdout_differs=card.is_leaf and table.holdout_differs.item(),
        )

    def _impurity(self, node: Node) -> NamedFigure:
        criterion = self.schema.algorithm.criterion
        if criterion.for_regression and self.root.stats[DEVIATION] >= _LONG_DEVIATION:
            return NamedFigure("std dev", text.measure(float(node.stats[DEVIATION])))
        impurity = float(criterion.impurity(node.stats))
        return NamedFigure(criterion.impurity_name, text.figure(impurity) if impurity else "0")

    def _with_classes(
        self, card: Card, target: Classification, node: Node, table: NodeTable
    ) -> Card:
        assert table.classes is not None
        predicted = table.predicted.item()
        counts = [
            CardCount(label, rounded_count(rows))
            for label, rows in enumerate(target.counts(node.stats).tolist())
            if rows or len(target.labels) <= LISTED_IN_FULL
        ]
        lift = ""
        if self.label is not None:
            lift = f"×{np.nan_to_num(table.training.lift.item()):.1f}"
        return replace(
            card,
            label=predicted,
            strength=_lead_over_runner_up(
                target, node.basis if node.rows else node.stats, predicted
            ),
            counts=tuple(counts),
            shares=tuple(target.rates(node.stats).tolist()),
            rated_label=table.classes.item(),
            rate=share_or_mean(target, table.training.rate.item()),
            lift=lift,
        )

    def _with_average(self, card: Card, node: Node) -> Card:
        distance = self._standardised_mean(node)
        label = HIGH_LABEL if distance > 0 else LOW_LABEL
        return replace(
            card,
            label=label,
            strength=min(abs(distance / self._ends_of_scale[label]), 1),
            average=NamedFigure(self.schema.statistic, card.prediction),
        )

    def _standardised_mean(self, node: Node) -> float:
        """How far a node's mean is above the root's, in the root's standard deviations."""
        mean, deviation = self.root.basis[[MEAN, DEVIATION]].tolist()
        half_difference = node.basis[MEAN] / 2 - mean / 2  # halved so as not to overflow
        return float(half_difference / (deviation or 1) * 2)

    @lazy
    def _ends_of_scale(self) -> dict[int, float]:
        """The standardised means at which a regression's two colours have their full strength."""
        distances = [
            -_SCALE_DEVIATIONS,
            _SCALE_DEVIATIONS,
            *map(self._standardised_mean, self._drawn),
        ]
        return {LOW_LABEL: min(distances), HIGH_LABEL: max(distances)}


def _lead_over_runner_up(target: Classification, stats: Array, label: int) -> float:
    """How clearly a class is predicted: 0 for a tie with the runner-up, and 1 for the widest lead.

    It compares the classes' votes, since under costs or a cut-off a tie is not at equal shares.
    """
    values = target.value(stats)
    if len(values) < 2:
        return float(values[0])
    runner_up = np.where(np.arange(len(values)) == label, -np.inf, values).argmax()
    if target.worth is None:
        widest_lead = 1 - values[runner_up]
    else:
        widest_lead = (target.worth[:, label] - target.worth[:, runner_up]).max()
    return float(np.clip(ratio(values[label] - values[runner_up], widest_lead), 0, 1))


def _weighting_notes(schema: Schema) -> list[str]:
    """What a classification's counts and impurities are weighted by."""
    notes = ["counts by weight"] if schema.weighted else []
    if schema.target.class_weights:
        if not schema.options.cost:
            weights = "class weight"
        elif schema.options.class_weight:
            weights = "class weight and cost"
        else:
            weights = "cost"
        notes.append(f"{schema.algorithm.criterion.impurity_name} by {weights}")
    return notes


def _rows_label(rows: float) -> str:
    return text.plural(rounded(rows), "row")


def rounded_count(rows: float) -> str:
    """A count of rows as a bare number, rounded as on a card."""
    return text.count(rounded(rows))


def rounded(rows: float) -> float:
    """A fractional count of rows to one decimal, or two below 10. A tiny count is left as it is."""
    if rows < 0.01:
        return rows
    return round(rows, 2 if rows < 10 else 1)


def shown(words: str, cells: int = LONGEST_NAME) -> str:
    """The user's text with control characters spelled out, and cut to so many character cells."""
    if len(words) > 4 * cells:  # combining marks take no cells, so the length needs a limit too
        words = words[: 4 * cells] + "…"
    return text.clipped(words, cells)


# What a picture leaves out


def folded_leaves(node: Node) -> str:
    """What the card of a folded node says in place of its branches."""
    return f"▸ {text.leaves(node.leaves)}"


def fold_note(layout: TreeLayout, max_depth: int | None) -> str:
    """How much of the tree is drawn, and why not more. Blank if all of it is."""
    if layout.is_whole:
        return ""
    drawn = len(layout.nodes)
    has_every_sibling = drawn == len(layout.spots)
    folded = [spot for spot in layout.spots if spot.item.is_folded]
    if has_every_sibling and all(spot.depth == max_depth for spot in folded):
        reason = f"at depth {max_depth}"
    else:
        reason = "to fit"
    return f"Folded {reason}: {drawn:,} of {layout.top.item.node.size:,} nodes are drawn."


def category_note(schema: Schema, layout: TreeLayout) -> str:
    """A note on where a category goes if no edge of a split names it. Blank if none is unnamed."""
    ways = {
        _where_missing_goes(spot.item.node)
        for spot in layout.spots
        if _omits_categories(schema, spot)
    }
    if not ways:
        return ""
    note = "A category on none of a split's edges goes where a missing value does"
    if "" in ways:
        return f"{note}."
    return f"{note}: {', or else '.join(sorted(ways))}."


def _omits_categories(schema: Schema, spot: Spot) -> bool:
    """Whether a split's edges are drawn, and omit a category that can reach the split."""
    split = spot.item.node.split
    if not (spot.children and split and split.groups) or split.known_branches == 1:
        return False
    accounted_for = {code for group in split.groups for code in group}
    while spot.parent:  # what an earlier split sent elsewhere cannot come here
        earlier = spot.parent.item.node.split
        if earlier and earlier.column == split.column:
            for branch, group in enumerate(earlier.groups):
                if branch != spot.item.path[-1]:
                    accounted_for.update(group)
        spot = spot.parent
    return len(accounted_for) < len(schema.fields[split.column].categories)


def _where_missing_goes(node: Node) -> str:
    """Where a split sends a missing value. Blank if that cannot be told from the picture."""
    assert node.split
    branch = node.split.missing_branch
    if branch is None:
        return "down all branches, in shares"
    if node.split.placed or branch >= node.split.known_branches:
        return "along the edge that says missing"
    rows = [child.rows for child in node.children]
    rows_in_branch = rows.pop(branch)
    return "to the branch with the most rows" if rows_in_branch > max(rows) else ""
