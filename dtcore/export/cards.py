"""What a picture says of each node and of the whole tree. Every picture takes its figures from
here.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from dtcore import text
from dtcore.analysis.nodes import NodeTable
from dtcore.arrays import Array, ratio
from dtcore.explain.labels import share_or_mean, statistic_label
from dtcore.export.layout import Layout, Spot
from dtcore.tree.node import Node, leaf_number
from dtcore.tree.schema import Schema
from dtcore.tree.target import DEVIATION, MEAN, Classification
from dtcore.tree.tree import Path

# The symbol, colour and shading of each class, which are the same in every picture.


SYMBOLS = "●▲■◆▼★○△□◇▽☆♠♣♥♦◐◑◒◓ABCDEFGHJKLMNPQRSTUVWXYZ"
SHADES = "█░▒▓"
# The first six tell apart under the common kinds of colour blindness.
COLOURS = (
    "#3d9be0", "#e69500", "#12a87c", "#d073a6", "#e0592a", "#8f7ff0", "#a8a820", "#22b5c4",
    "#b5764a", "#ec5a7c", "#6cb33f", "#8792a3", "#c060e0", "#5f78e8", "#c99a6b", "#4f9c9c",
    "#d9b310", "#a85a7a", "#7aa6d1", "#7f9c5a",
)  # fmt: skip
LOW, HIGH = 0, 1
"""The classes whose colours stand for a mean below and above the overall one."""
GREY = 11
"""The class whose colour is neutral."""


def symbol(label: int) -> str:
    return SYMBOLS[label % len(SYMBOLS)]


def colour(label: int) -> str:
    return COLOURS[label % len(COLOURS)]


def shade(label: int) -> str:
    """What fills a class's part of a bar where there is no colour."""
    return SHADES[label % len(SHADES)]


# What a picture says of each node. Every picture takes its figures from here.


LISTED_IN_FULL = 4
"""With no more classes than this, a card also counts those that it lacks."""
SCALE_DEVIATIONS = 1.5
"""A mean has its full colour at least so many of the root's standard deviations from the root's."""
LONG_DEVIATION = 1000
"""From this one at the root, a variance has too many digits, and cards give its square root."""


@dataclass(frozen=True)
class Card:
    """A node's figures, in words. The user's text in them is not yet escaped."""

    rows: str
    """Such as `891 rows`."""
    impurity: str
    """Such as `gini 0.473`."""
    prediction: str
    """A class's name, or a number."""
    label: int
    """The class that it predicts or, for a number, `LOW` or `HIGH`."""
    strength: float
    """Of its colour, from 0 to 1: the class's lead over the next, or the mean's distance."""
    counts: tuple[tuple[int, str], ...] = ()
    """Classes and their counts. A regression has none."""
    shares: tuple[float, ...] = ()
    rate: str = ""
    """Of the chosen class, or else of the positive one, or else of the predicted one."""
    lift: str = ""
    """Only of a chosen class."""
    holdout_rows: str = ""
    holdout_rate: str = ""
    """That class's rate in the holdout, or the holdout's mean."""
    disagrees: bool = False
    """Whether it is a leaf whose holdout differs from training beyond chance."""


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
    """The cards of one tree. `label` is the class whose rate and lift they give, if one is chosen.

    A regression's colours reach as far as the means of the nodes that are `drawn`.
    """

    def __init__(
        self, schema: Schema, root: Node, label: int | None = None, drawn: Sequence[Node] = ()
    ) -> None:
        self.schema, self.root, self.label, self._drawn = schema, root, label, drawn
        self.rated = schema.positive if label is None else label
        self.of, self.leaf = lru_cache(2048)(self._card), lru_cache(2048)(self._leaf)

    def column(self, node: Node) -> str:
        """The name of the column that a node is split on."""
        return self.schema.fields[node.split.column].name if node.split else ""

    def _distance(self, node: Node) -> float:
        """Of its mean from the root's, in the root's standard deviations."""
        mean, deviation = self.root.basis[[MEAN, DEVIATION]].tolist()
        return float((node.basis[MEAN] / 2 - mean / 2) / (deviation or 1) * 2)

    @cached_property
    def _reach(self) -> dict[int, float]:
        """The distances at the two ends of a regression's colours."""
        distances = [-SCALE_DEVIATIONS, SCALE_DEVIATIONS, *map(self._distance, self._drawn)]
        return {LOW: min(distances), HIGH: max(distances)}

    @property
    def notes(self) -> list[str]:
        """Where the figures are not plain counts of the training rows."""
        schema, target = self.schema, self.schema.target
        said = ["the fitted rows"] if schema.counts_fitted_rows else []
        if isinstance(target, Classification):
            said += ["counts by weight"] if schema.weighted else []
            if target.class_weights:
                given = {"class weight": schema.options.class_weight, "cost": schema.options.cost}
                by = " and ".join(name for name, own in given.items() if own) or "class weight"
                said.append(f"{schema.algorithm.criterion.impurity_name} by {by}")
        elif statistic_label(schema) != "mean":
            said.append(f"{statistic_label(schema)}s")
        return said

    def _leaf(self, path: Path) -> Leaf | None:
        """The leaf at a path. There is none at a split, or below a split that is only tried."""
        if self.root.nearest(path) != path or self.root.at(path).size > 1:
            return None
        return Leaf(leaf_number(self.root, path), self.schema.segment_names.get(path, ""))

    def _impurity(self, node: Node) -> str:
        criterion = self.schema.algorithm.criterion
        if criterion.for_regression and self.root.stats[DEVIATION] >= LONG_DEVIATION:
            return f"std dev {text.measure(float(node.stats[DEVIATION]))}"
        impurity = float(criterion.impurity(node.stats))
        return f"{criterion.impurity_name} {text.figure(impurity) if impurity else 0}"

    def _card(self, node: Node) -> Card:
        target = self.schema.target
        table = NodeTable.of_nodes(self.schema, self.root, [node], self.rated)
        words = (
            text.plural(rounded(node.rows), "row"),
            self._impurity(node),
            target.describe(node.basis),
        )
        if isinstance(target, Classification):
            counts, shares = target.counts(node.stats).tolist(), target.rates(node.stats)
            label, in_full = int(table.predicted[0]), len(counts) <= LISTED_IN_FULL
            card = Card(
                *words,
                label,
                _lead(target, node.basis if node.rows else node.stats, label),
                tuple((at, amount(n)) for at, n in enumerate(counts) if n or in_full),
                tuple(shares.tolist()),
                share_or_mean(target, table.training.rate[0]),
                "" if self.label is None else f"×{np.nan_to_num(table.training.lift[0]):.1f}",
            )
        else:
            distance = self._distance(node)
            side = HIGH if distance > 0 else LOW
            card = Card(*words, side, min(abs(distance / self._reach[side]), 1))
        if table.holdout is None or table.disagrees is None:
            return card
        return replace(
            card,
            holdout_rows=text.plural(rounded(table.holdout.rows.item(0)), "row"),
            holdout_rate=share_or_mean(target, table.holdout.rate.item(0)),
            disagrees=bool(table.disagrees[0]) and node.size == 1,
        )


def _lead(target: Classification, stats: Array, label: int) -> float:
    """How clearly a class is predicted: 0 where it ties with the next, and 1 at the clearest.

    Under costs or a cut-off the tie is not at equal shares, so the shares alone would mislead.
    """
    values = target.value(stats)
    if len(values) < 2:
        return float(values[0])
    second = np.where(np.arange(len(values)) == label, -np.inf, values).argmax()
    worth = target.worth
    most = 1 - values[second] if worth is None else (worth[:, label] - worth[:, second]).max()
    return float(np.clip(ratio(values[label] - values[second], most), 0, 1))


def amount(rows: float) -> str:
    return text.count(rounded(rows))


def rounded(rows: float) -> float:
    """A count of rows that are weighted or shared out, to as many decimals as are worth room."""
    return rows if rows < 0.01 else round(rows, 2 if rows < 10 else 1)


# The words around a picture: its title, and what it leaves out.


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
