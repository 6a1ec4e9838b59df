"""What a picture of a tree says: the text of each node's card, and the words around the tree.

A *card* is the box that stands for a node. A *label* is a class's index, which picks its colour.

This is the one place where a node's figures become words. `cell_faces` sets those words in
character cells and `pixel_faces` sets them in pixels, and neither works out a figure of its own.

A `Card` holds all that depends on the node alone. A leaf's number and an edge's condition depend
on where the node stands, so `Cards` gives those separately. Names that came from the user are not
yet escaped or shortened, since each kind of picture does that in its own way.
"""

from collections.abc import Sequence
from functools import lru_cache, partial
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


class Card:
    """The text and the colour of one node. A figure that does not apply is blank.

    Each figure is worked out when it is first asked for, since a small card shows few of them. The
    node may be outside the tree, as a previewed branch is.
    """

    def __init__(self, cards: "Cards", node: Node) -> None:
        self._cards = cards
        self._schema = cards.schema
        self._node = node
        self.is_leaf = node.size == 1
        self.has_classes = isinstance(cards.schema.target, Classification)
        self.by_hand = node.by_hand
        self.rows = _rows_label(node.rows)
        """Such as `891 rows`."""

    @property
    def column(self) -> str | None:
        """The name of the column that the node is split on, or None for a leaf."""
        split = self._node.split
        return self._schema.fields[split.column].name if split else None

    @lazy
    def impurity(self) -> NamedFigure:
        criterion = self._schema.algorithm.criterion
        stats = self._node.stats
        if criterion.for_regression and self._cards.root.stats[DEVIATION] >= _LONG_DEVIATION:
            return NamedFigure("std dev", text.measure(float(stats[DEVIATION])))
        impurity = float(criterion.impurity(stats))
        return NamedFigure(criterion.impurity_name, text.figure(impurity) if impurity else "0")

    @lazy
    def prediction(self) -> str:
        """A class's name, or a number."""
        return self._schema.target.describe(self._node.basis)

    @property
    def average(self) -> NamedFigure | None:
        """A regression's prediction after its name, such as `mean 3.2`. None for a class."""
        return None if self.has_classes else NamedFigure(self._schema.statistic, self.prediction)

    # Its colour

    @lazy
    def label(self) -> int:
        """The predicted class or, in a regression, `LOW_LABEL` or `HIGH_LABEL`."""
        target = self._schema.target
        if self.has_classes:
            return int(target.decide(target.value(self._node.basis)))
        return HIGH_LABEL if self._cards.standardised_mean(self._node) > 0 else LOW_LABEL

    @lazy
    def strength(self) -> float:
        """From 0 to 1: how clearly the class leads, or how far the mean is from the root's."""
        target = self._schema.target
        node = self._node
        if isinstance(target, Classification):
            return _lead_over_runner_up(target, node.basis if node.rows else node.stats, self.label)
        distance = self._cards.standardised_mean(node)
        return min(abs(distance / self._cards.ends_of_scale[self.label]), 1)

    @property
    def level(self) -> float:
        """Where a regression's mean lies on the scale of colours, from 0 to 1."""
        return (1 + self.strength) / 2 if self.label == HIGH_LABEL else (1 - self.strength) / 2

    # Its classes

    @lazy
    def counts(self) -> tuple[CardCount, ...]:
        target = self._schema.target
        if not isinstance(target, Classification):
            return ()
        return tuple(
            CardCount(label, rounded_count(rows))
            for label, rows in enumerate(target.counts(self._node.stats).tolist())
            if rows or len(target.labels) <= LISTED_IN_FULL
        )

    @lazy
    def shares(self) -> tuple[float, ...]:
        """The share of every class, including those that `counts` leaves out."""
        target = self._schema.target
        if not isinstance(target, Classification):
            return ()
        return tuple(target.rates(self._node.stats).tolist())

    @property
    def counts_by_size(self) -> list[CardCount]:
        """The counts with the largest first."""
        return sorted(self.counts, key=lambda count: -self.shares[count.label])

    @property
    def rated_label(self) -> int:
        """The class of `rate`: the chosen `Cards.label`, else the positive, else the predicted."""
        return 0 if self._table.classes is None else int(self._table.classes.item())

    @lazy
    def rate(self) -> str:
        if not self.has_classes:
            return ""
        return share_or_mean(self._schema.target, self._table.training.rate.item())

    @lazy
    def lift(self) -> str:
        """Such as `×1.7`. It is blank unless a class is chosen."""
        if not self.has_classes or self._cards.label is None:
            return ""
        return f"×{np.nan_to_num(self._table.training.lift.item()):.1f}"

    # The holdout

    @lazy
    def holdout_rows(self) -> str:
        holdout = self._table.holdout
        return _rows_label(holdout.rows.item()) if holdout else ""

    @lazy
    def holdout_rate(self) -> str:
        """The rated class's rate in the holdout, or the holdout's mean."""
        holdout = self._table.holdout
        return share_or_mean(self._schema.target, holdout.rate.item()) if holdout else ""

    @lazy
    def holdout_differs(self) -> bool:
        """Whether it is a leaf whose holdout differs from training beyond chance."""
        if not self.is_leaf or self._table.holdout_differs is None:
            return False
        return bool(self._table.holdout_differs.item())

    @lazy
    def _table(self) -> NodeTable:
        cards = self._cards
        rated_label = self._schema.positive if cards.label is None else cards.label
        return NodeTable.of_nodes(self._schema, cards.root, [self._node], label=rated_label)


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
        self.of = lru_cache(2048)(partial(Card, self))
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

    def standardised_mean(self, node: Node) -> float:
        """How far a node's mean is above the root's, in the root's standard deviations."""
        mean, deviation = self.root.basis[[MEAN, DEVIATION]].tolist()
        half_difference = node.basis[MEAN] / 2 - mean / 2  # halved so as not to overflow
        return float(half_difference / (deviation or 1) * 2)

    @lazy
    def ends_of_scale(self) -> dict[int, float]:
        """The standardised means at which a regression's two colours have their full strength."""
        distances = [
            -_SCALE_DEVIATIONS,
            _SCALE_DEVIATIONS,
            *map(self.standardised_mean, self._drawn),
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
