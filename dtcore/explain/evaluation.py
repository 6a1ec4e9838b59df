"""A tree's evaluation on new rows, as sentences and tables for the command, Python and the
explorer.

*Then* is the training rows, and *now* is the new rows. The PSI, or population stability index,
measures how far the leaves' shares of the rows have moved between the two.
"""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from dtcore import text
from dtcore.analysis import (
    COST_PER_ROW,
    LARGE_SHIFT,
    MEASURES,
    MODERATE_SHIFT,
    NOW,
    Comparison,
    Period,
    comparable_figures,
)
from dtcore.explain.blocks import Grid
from dtcore.explain.labels import NO_FIGURE, ROOT_NAME, fitted_condition, share_or_mean
from dtcore.table import ColumnChange
from dtcore.tree import SEEN_CAVEAT, Branch, Tree

PSI_SCALE = f"under {MODERATE_SHIFT} is stable, over {LARGE_SHIFT} a large shift"
EMPTY_LEAF_RULE = (
    "An empty leaf counts as half a row, or as its share on the other side if that is less."
)
_MEASURES_WITH_COSTS = ("cost", "baseline_cost", COST_PER_ROW, "accuracy", "auc")
"""The measures that are shown if there are costs. The cost then has the only baseline."""
_LABEL_WIDTH = 56
_MOST_CATEGORIES = 5


class FigureColumn(NamedTuple):
    """A column of the table of nodes, with the two lines of its heading."""

    figure: str
    period: str
    cells: list[str]


class EvaluationText:
    """A comparison as text. The command prints `lines`, and the explorer lays out the pieces."""

    def __init__(self, comparison: Comparison) -> None:
        self.comparison = comparison
        self._branch_to: dict[int, Branch] = {}

    def lines(self) -> Iterator[str]:
        """The summary, the table of nodes, and the table of any columns that are worth a look."""
        yield from self.summary_lines()
        yield ""
        yield from self._nodes_grid().lines()
        notable = [column for column in self.ranked_columns if column.has_changed or column.missing]
        if notable:
            yield ""
            yield from self._columns_grid(notable).lines()
        if any(column.new_categories for column in notable):
            yield "At a split, a new category goes where a missing value does."

    # The summary

    def summary_lines(self) -> Iterator[str]:
        """The scores, and verdicts on the leaves' shares, on their rates and on the columns."""
        comparison = self.comparison
        rows = text.plural(comparison.now.rows[0], "row")
        leaves = text.leaves(comparison.root.leaves)
        yield f"{comparison.source}: {rows}, sent down the unchanged tree of {leaves}"
        yield ""
        yield from self.scores_grid().lines()
        yield ""
        yield f"{self.psi_headline} ({PSI_SCALE})."
        is_empty_on_one_side = (comparison.then.rows == 0) != (comparison.now.rows == 0)
        if is_empty_on_one_side.any():
            yield EMPTY_LEAF_RULE
        if verdict := self.leaves_verdict:
            yield verdict
        yield self.columns_verdict

    def scores_grid(self) -> Grid:
        """The scores, with a line for each set of rows. The new rows come last, even unscored."""
        comparison = self.comparison
        figures = {part: comparable_figures(score) for part, score in comparison.scores.items()}
        present = {key for by_key in figures.values() for key in by_key}
        keys = _MEASURES_WITH_COSTS if "cost" in present else tuple(MEASURES)
        keys = tuple(key for key in keys if key in present)

        lines = []
        for part, score in comparison.scores.items():
            name = comparison.schema.part_name(part) if part == "training" else part
            if score.weighted:
                name += " (weighted)"
            cells = [
                text.figure(figures[part][key]) if key == COST_PER_ROW else score.value(key)
                for key in keys
            ]
            lines.append([name, text.count(score.rows), *cells])
        if NOW not in comparison.scores:
            lines.append([NOW, text.count(comparison.now.rows[0]), *(NO_FIGURE for _ in keys)])

        names = MEASURES | {COST_PER_ROW: "cost per row"}
        return Grid(["", "rows", *(names[key] for key in keys)], lines)

    @property
    def psi_headline(self) -> str:
        return f"PSI {self.comparison.psi:.3f}: {self.comparison.psi_reading}"

    @property
    def rate_name(self) -> str:
        """What a node's rate is called, such as 'rate of yes' or 'mean price'."""
        target = self.comparison.schema.target
        if not target.labels:
            return f"mean {target.name}"
        if target.positive is None:
            return "rate of the predicted class"
        return f"rate of {target.names[target.positive]}"

    @property
    def leaves_verdict(self) -> str:
        """A sentence on how many leaves' rates differ. It is blank if new rows have no target."""
        comparison = self.comparison
        if NOW not in comparison.scores:
            return ""
        if not comparison.is_comparable:
            then = "medians" if comparison.schema.statistic == "median" else "weighted figures"
            return f"The tree has {then}, and the new rows do not, so no difference is tested."
        count = len(comparison.differing_leaves)
        if not count:
            return f"No leaf's {self.rate_name} differs beyond chance."
        leaves = text.leaves(comparison.root.leaves)
        return f"The {self.rate_name} differs beyond chance (!) in {count:,} of {leaves}."

    @property
    def columns_verdict(self) -> str:
        """Sentences on which columns have changed, and how."""
        columns = self.comparison.new_data.columns
        changes = {
            "New categories in": [column for column in columns if column.new_categories],
            "Values newly missing in": [column for column in columns if column.is_newly_missing],
            "Absent, and not needed:": [column for column in columns if column.missing is None],
        }
        sentences = [
            f"{how} {text.listed([column.name for column in changed], 3)}."
            for how, changed in changes.items()
            if changed
        ]
        return " ".join(sentences) or "No new categories, and no values newly missing."

    def remarks(self, way_out: str) -> Iterator[str]:
        """The caveats to the figures.

        `way_out` is a sentence that tells the user how to match unknown labels to the classes.
        """
        comparison = self.comparison
        schema = comparison.schema
        labels = comparison.new_data.labels
        if labels and labels.unknown and NOW in comparison.scores:
            rows = text.plural(sum(labels.unknown.values()), "such row")
            accuracy = text.percent(comparison.accuracy_with_unknown)
            yield (
                f"{labels.mismatch} The scores leave out {rows}; with them as errors, "
                f"the accuracy is {accuracy}. {way_out}"
            )
        elif labels and labels.unknown:
            yield f"{labels.mismatch} So there are no scores. {way_out}"
        yield from comparison.new_data.notes
        if comparison.is_approximate:
            yield (
                "The earlier scores are approximate. Without the tree's data, rows that were "
                "shared out count in part at each leaf."
            )
        if "holdout" in comparison.scores and schema.holdout_seen:
            yield SEEN_CAVEAT
        if schema.statistic == "median":
            yield "The training figures of the nodes are medians, and the new ones are means."
        if comparison.psi >= MODERATE_SHIFT and comparison.psi_by_chance >= MODERATE_SHIFT / 2:
            yield (
                f"With so few rows in a leaf, chance alone gives a PSI of about "
                f"{comparison.psi_by_chance:.2f}."
            )

    # The table of nodes

    def _nodes_grid(self) -> Grid:
        nodes = range(self.comparison.root.size)
        labels = ["".join(self.node_label(node, _LABEL_WIDTH)) for node in nodes]
        leaves = [self._leaf_title(leaf) if leaf else "" for leaf in self.comparison.leaf.tolist()]
        columns = [
            FigureColumn("", "node", labels),
            FigureColumn("", "leaf", leaves),
            *self.node_cells(nodes),
        ]
        figures, periods, cells = zip(*columns, strict=True)
        return Grid(figures, [periods, *zip(*cells, strict=True)], labels=2)

    def node_cells(self, nodes: Sequence[int]) -> list[FigureColumn]:
        """The columns of figures for some nodes. New rows have rates only if they have a target."""
        comparison = self.comparison
        target = comparison.schema.target
        chosen = np.array(nodes, np.intp)

        def rows(period: Period) -> list[str]:
            return [_row_count(count) for count in period.rows[chosen].tolist()]

        def shares(period: Period) -> list[str]:
            return [text.percent(share) for share in period.share[chosen].tolist()]

        def rates(period: Period) -> list[str]:
            return [share_or_mean(target, rate) for rate in period.rate[chosen].tolist()]

        columns = [
            FigureColumn("rows", "then", rows(comparison.then)),
            FigureColumn("rows", NOW, rows(comparison.now)),
            FigureColumn("share", "then", shares(comparison.then)),
            FigureColumn("share", NOW, shares(comparison.now)),
            FigureColumn(target.estimate_name, "then", rates(comparison.then)),
        ]
        if comparison.holdout is not None:
            columns.append(FigureColumn(target.estimate_name, "holdout", rates(comparison.holdout)))
        if NOW in comparison.scores:
            marks = ["!" if differs else "" for differs in comparison.differs[chosen]]
            columns.append(FigureColumn(target.estimate_name, NOW, rates(comparison.now)))
            columns.append(FigureColumn("", "", marks))
        terms = zip(comparison.psi_parts[chosen].tolist(), comparison.leaf[chosen], strict=True)
        psi = [f"{term:.3f}" if leaf else "" for term, leaf in terms]
        return [*columns, FigureColumn("", "PSI", psi)]

    def node_caption(self, node: int) -> str:
        """A node's number and name if it is a leaf, and its rows then and now."""
        comparison = self.comparison
        then = _row_count(comparison.then.rows.item(node))
        now = _row_count(comparison.now.rows.item(node))
        rows = f"{then} rows then and {now} now"
        leaf = comparison.leaf.item(node)
        return f"Leaf {self._leaf_title(leaf)}, {rows}" if leaf else rows

    def node_label(self, node: int, width: int) -> tuple[str, str]:
        """The tree's lines to the left of a node, and its condition, together fitted to a width."""
        comparison = self.comparison
        if node == 0:
            return "", ROOT_NAME
        room = max(width * 2 // 5, 4)
        indent = 2 if 2 * comparison.root.height <= room else 1
        tree = comparison.root.tree
        guides = _guides(tree, node, room, indent)
        if node not in self._branch_to:  # making a wide `Split` is slow, so siblings share it
            parent = tree.parent.item(node)
            parent_split = tree.splits[parent]
            assert parent_split is not None
            for number, child in enumerate(tree.children(parent)):
                self._branch_to[child] = Branch(parent_split, number)
        split, branch = self._branch_to[node]
        field = comparison.schema.fields[split.column]
        return guides, fitted_condition(split, field, branch, width - len(guides)).words

    def _leaf_title(self, leaf: int) -> str:
        return f"{leaf} {self.comparison.names.get(leaf, '')}".strip()

    # The table of columns

    def _columns_grid(self, columns: Sequence[ColumnChange]) -> Grid:
        header = ["column", "missing then", "missing now", "new categories (rows)"]
        lines = [
            [
                column.name,
                "some" if column.had_missing else "none",
                self.missing_now(column),
                self.new_categories(column, _MOST_CATEGORIES),
            ]
            for column in columns
        ]
        return Grid(header, lines, labels=len(header))

    @property
    def ranked_columns(self) -> list[ColumnChange]:
        """The features, with the changed ones first. Within each part, those split on are first."""
        columns = self.comparison.new_data.columns
        return sorted(columns, key=lambda column: (not column.has_changed, not column.is_used))

    def missing_now(self, column: ColumnChange) -> str:
        """How many of the new rows lack a value in a column."""
        if column.missing is None:
            return "absent"
        if not column.missing:
            return "none"
        share = column.missing / self.comparison.now.rows[0]
        return f"{text.count(column.missing)} ({text.percent(share)})"

    def new_categories(self, column: ColumnChange, most: int) -> str:
        """A column's commonest new categories with their rows, and how many others there are."""
        if not column.is_used:
            return "not in the tree"
        commonest = dict(islice(column.new_categories.items(), most))
        listing = ", ".join(
            f"{text.clipped(name, 40)} ({text.count(rows)})" for name, rows in commonest.items()
        )
        others = len(column.new_categories) - len(commonest)
        if others:
            other_rows = sum(column.new_categories.values()) - sum(commonest.values())
            listing += f" and {others:,} more ({text.count(other_rows)})"
        return listing


def _row_count(rows: float) -> str:
    return text.count(round(rows, 1) if rows >= 1 else rows)


def _guides(tree: Tree, node: int, room: int, indent: int) -> str:
    """The tree's lines to the left of a node, such as `│ └ `, with `indent` cells for each level.

    If the node is too deep for the room, the leftmost lines give way to its depth as a number.
    """

    def is_last_child(child: int) -> bool:
        parent = tree.parent.item(child)
        return bool(child + tree.size.item(child) == parent + tree.size.item(parent))

    joint = "└ " if is_last_child(node) else "├ "
    lines = ""
    ancestor = tree.parent.item(node)
    while ancestor != 0 and len(lines) + len(joint) < room:
        line = " " if is_last_child(ancestor) else "│"
        lines = line.ljust(indent) + lines
        ancestor = tree.parent.item(ancestor)
    if ancestor != 0:
        depth = str(tree.depth.item(node))
        lines = depth + lines[len(depth) :]
    return lines + joint
