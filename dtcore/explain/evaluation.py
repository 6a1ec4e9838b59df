"""A comparison of then and now in words and cells, for the command, Python and the explorer alike.

`evaluation_lines` is the command's whole text. The explorer lays out the same pieces in its panels.
"""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from dtcore import text
from dtcore.analysis.evaluation import (
    COST_PER_ROW,
    LARGE_SHIFT,
    MODERATE_SHIFT,
    NOW,
    Comparison,
    Period,
    figures_of,
)
from dtcore.analysis.scores import MEASURES
from dtcore.explain.blocks import Grid
from dtcore.explain.labels import NOTHING, ROOT, fitted_condition, share_or_mean
from dtcore.table.new_sample import ColumnChange
from dtcore.tree.schema import SEEN_CAVEAT
from dtcore.tree.tree import Tree

PSI_SCALE = f"under {MODERATE_SHIFT} is stable, over {LARGE_SHIFT} a large shift"
EMPTY_LEAF = (
    "An empty leaf counts as half a row, or as its share on the other side if that is less."
)
_MEASURES_WITH_COSTS = ("cost", "baseline_cost", COST_PER_ROW, "accuracy", "auc")
"""Where there are costs they come first, and have the only baseline."""
_LABEL_WIDTH = 56
_MOST_CATEGORIES = 5


def evaluation_lines(comparison: Comparison) -> Iterator[str]:
    """The summary, the table of nodes, and the table of any columns that are worth a look."""
    yield from summary_lines(comparison)
    yield ""
    yield from _nodes_grid(comparison).lines()
    notable = [
        column for column in ranked_columns(comparison) if column.has_changed or column.missing
    ]
    if notable:
        yield ""
        yield from _columns_grid(comparison, notable).lines()
    if any(column.new_categories for column in notable):
        yield "At a split, a new category goes where a missing value does."


# The summary


def summary_lines(comparison: Comparison) -> Iterator[str]:
    """The scores, and a verdict each on the shares of the leaves, their rates and the columns."""
    rows = text.plural(comparison.now.rows[0], "row")
    leaves = text.leaves(comparison.root.leaves)
    yield f"{comparison.source}: {rows}, sent down the unchanged tree of {leaves}"
    yield ""
    yield from scores_grid(comparison).lines()
    yield ""
    yield f"{psi_headline(comparison)} ({PSI_SCALE})."
    is_empty_on_one_side = (comparison.then.rows == 0) != (comparison.now.rows == 0)
    if is_empty_on_one_side.any():
        yield EMPTY_LEAF
    if verdict := leaves_verdict(comparison):
        yield verdict
    yield columns_verdict(comparison)


def scores_grid(comparison: Comparison) -> Grid:
    """A line for each set of rows. The new ones come last, even if they have no score."""
    figures = {part: figures_of(score) for part, score in comparison.scores.items()}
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
        lines.append([NOW, text.count(comparison.now.rows[0]), *(NOTHING for _ in keys)])

    names = MEASURES | {COST_PER_ROW: "cost per row"}
    return Grid(["", "rows", *(names[key] for key in keys)], lines)


def psi_headline(comparison: Comparison) -> str:
    return f"PSI {comparison.psi:.3f}: {comparison.psi_reading}"


def rate_name(comparison: Comparison) -> str:
    """What the nodes' rates are rates of."""
    target = comparison.schema.target
    if not target.labels:
        return f"mean {target.name}"
    if target.positive is None:
        return "rate of the predicted class"
    return f"rate of {target.names[target.positive]}"


def leaves_verdict(comparison: Comparison) -> str:
    """How many leaves differ in their rates. It is blank if the new rows have no target."""
    if NOW not in comparison.scores:
        return ""
    if not comparison.is_comparable:
        then = "medians" if comparison.schema.statistic == "median" else "weighted figures"
        return f"The tree has {then}, and the new rows do not, so no difference is tested."
    count = len(comparison.differing_leaves)
    if not count:
        return f"No leaf's {rate_name(comparison)} differs beyond chance."
    leaves = text.leaves(comparison.root.leaves)
    return f"The {rate_name(comparison)} differs beyond chance (!) in {count:,} of {leaves}."


def columns_verdict(comparison: Comparison) -> str:
    """Which columns have changed, and how."""
    columns = comparison.sample.columns
    changes = {
        "New categories in": [column.name for column in columns if column.new_categories],
        "Values newly missing in": [column.name for column in columns if column.is_newly_missing],
        "Absent, and not needed:": [column.name for column in columns if column.missing is None],
    }
    sentences = [f"{how} {text.listed(names, 3)}." for how, names in changes.items() if names]
    return " ".join(sentences) or "No new categories, and no values newly missing."


def remarks(comparison: Comparison, way_out: str) -> Iterator[str]:
    """All that qualifies the figures. `way_out` says how unknown labels are given a class."""
    schema = comparison.schema
    labels = comparison.sample.labels
    if labels and labels.unknown and NOW in comparison.scores:
        rows = text.plural(sum(labels.unknown.values()), "such row")
        accuracy = text.percent(comparison.accuracy_with_unknown)
        yield (
            f"{labels.mismatch} The scores leave out {rows}; with them as errors, "
            f"the accuracy is {accuracy}. {way_out}"
        )
    elif labels and labels.unknown:
        yield f"{labels.mismatch} So there are no scores. {way_out}"
    yield from comparison.sample.notes
    if comparison.is_approximate:
        yield (
            "The earlier scores are approximate. Without the tree's data, rows that were shared "
            "out count in part at each leaf."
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


class FigureColumn(NamedTuple):
    """A column of the table of nodes, with the two lines of its heading."""

    figure: str
    period: str
    cells: list[str]


def _nodes_grid(comparison: Comparison) -> Grid:
    nodes = range(comparison.root.size)
    labels = ["".join(node_label(comparison, node, _LABEL_WIDTH)) for node in nodes]
    leaves = [_leaf_title(comparison, leaf) if leaf else "" for leaf in comparison.leaf.tolist()]
    columns = [
        FigureColumn("", "node", labels),
        FigureColumn("", "leaf", leaves),
        *node_cells(comparison, nodes),
    ]
    figures, periods, cells = zip(*columns, strict=True)
    return Grid(figures, [periods, *zip(*cells, strict=True)], labels=2)


def node_cells(comparison: Comparison, nodes: Sequence[int]) -> list[FigureColumn]:
    """Some nodes' figures. There are rates now only if the new rows have a target."""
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
    columns.append(FigureColumn("", "PSI", [f"{term:.3f}" if leaf else "" for term, leaf in terms]))
    return columns


def node_caption(comparison: Comparison, node: int) -> str:
    """A node's number and name if it is a leaf, and its rows then and now."""
    then = _row_count(comparison.then.rows.item(node))
    now = _row_count(comparison.now.rows.item(node))
    rows = f"{then} → {now} rows"
    leaf = comparison.leaf.item(node)
    return f"Leaf {_leaf_title(comparison, leaf)}, {rows}" if leaf else rows


def _row_count(rows: float) -> str:
    return text.count(round(rows, 1) if rows >= 1 else rows)


def _leaf_title(comparison: Comparison, leaf: int) -> str:
    return f"{leaf} {comparison.names.get(leaf, '')}".strip()


def node_label(comparison: Comparison, node: int, width: int) -> tuple[str, str]:
    """The guides that lead to a node, and its condition in what they leave of the width."""
    if node == 0:
        return "", ROOT
    room = max(width * 2 // 5, 4)
    indent = 2 if 2 * comparison.root.height <= room else 1
    guides = _guides(comparison.root.tree, node, room, indent)
    split, branch = comparison.branch_to(node)
    field = comparison.schema.fields[split.column]
    return guides, fitted_condition(split, field, branch, width - len(guides)).words


def _guides(tree: Tree, node: int, room: int, indent: int) -> str:
    """The lines to the left of a node, with `indent` cells for each level above its own.

    If they do not reach the root in the room that there is, the node's depth is written over them.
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


# The table of columns


def _columns_grid(comparison: Comparison, columns: Sequence[ColumnChange]) -> Grid:
    header = ["column", "missing then", "missing now", "new categories (rows)"]
    lines = [
        [
            column.name,
            "some" if column.had_missing else "none",
            missing_now(comparison, column),
            new_categories(column, _MOST_CATEGORIES),
        ]
        for column in columns
    ]
    return Grid(header, lines, labels=len(header))


def ranked_columns(comparison: Comparison) -> list[ColumnChange]:
    """The features: first those that have changed, and of those the ones that are split on."""
    columns = comparison.sample.columns
    return sorted(columns, key=lambda column: (not column.has_changed, not column.is_used))


def missing_now(comparison: Comparison, column: ColumnChange) -> str:
    """How many of the new rows lack a value in a column."""
    if column.missing is None:
        return "absent"
    if not column.missing:
        return "none"
    return f"{text.count(column.missing)} ({text.percent(column.missing / comparison.now.rows[0])})"


def new_categories(column: ColumnChange, most: int) -> str:
    """A column's commonest new categories, each with its rows, and how many others there are."""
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
