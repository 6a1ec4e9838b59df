"""A comparison in words and cells, for the command, Python and the explorer alike."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from dtcore import text
from dtcore.analysis.evaluation import (
    LARGE_SHIFT,
    MODERATE_SHIFT,
    NOW,
    Comparison,
    Period,
    figures_of,
    is_comparable,
)
from dtcore.analysis.scores import MEASURES
from dtcore.explain.blocks import Grid
from dtcore.explain.labels import NOTHING, ROOT, fitted_condition, share_or_mean
from dtcore.table.new_sample import ColumnChange
from dtcore.tree.schema import SEEN_CAVEAT
from dtcore.tree.target import Classification
from dtcore.tree.tree import Tree

PSI_SCALE = f"under {MODERATE_SHIFT} is stable, over {LARGE_SHIFT} a large shift"
EMPTY_LEAF = (
    "An empty leaf counts as half a row, or as its share on the other side if that is less."
)
WITH_COSTS = "cost", "baseline_cost", "cost_per_row", "accuracy", "auc"


class Cells(NamedTuple):
    """A column of the table of nodes."""

    figure: str
    period: str
    cells: list[str]


def scores_grid(comparison: Comparison) -> Grid:
    """A line for each set of rows, the new ones last."""
    schema, scores = comparison.schema, comparison.scores
    figures = {part: figures_of(score) for part, score in scores.items()}
    keys = [key for key in (*MEASURES, "cost_per_row") if any(key in f for f in figures.values())]
    if "cost" in keys:  # The measure that counts comes first, and has the only baseline.
        keys = [key for key in WITH_COSTS if key in keys]

    def cell(part: str, key: str) -> str:
        if key not in figures.get(part, ()):
            return NOTHING
        return scores[part].value(key) if key in MEASURES else text.figure(figures[part][key])

    def line(part: str) -> list[str]:
        score = scores.get(part)
        name = schema.part_name(part) if part == "training" else part
        name += " (weighted)" if score and score.weighted else ""
        rows = score.rows if score else comparison.now.rows[0]
        return [name, text.count(rows), *(cell(part, key) for key in keys)]

    header = ["", "rows", *(MEASURES.get(key, "cost per row") for key in keys)]
    return Grid(header, [line(part) for part in dict.fromkeys([*scores, NOW])])


def psi_headline(comparison: Comparison) -> str:
    return f"PSI {comparison.psi:.3f}: {comparison.psi_reading}"


def rate_name(comparison: Comparison) -> str:
    schema, target = comparison.schema, comparison.schema.target
    if not isinstance(target, Classification):
        return f"mean {target.name}"
    which = "the predicted class" if schema.positive is None else target.names[schema.positive]
    return f"rate of {which}"


def leaves_verdict(comparison: Comparison) -> str:
    """How many leaves differ, if the new rows have a target."""
    if NOW not in comparison.scores:
        return ""
    if not is_comparable(schema := comparison.schema, comparison.sample):
        then = "medians" if schema.statistic == "median" else "weighted figures"
        return f"The tree has {then}, and the new rows do not, so no difference is tested."
    count, leaves = len(comparison.differing_leaves), text.leaves(comparison.root.leaves)
    if not count:
        return f"No leaf's {rate_name(comparison)} differs beyond chance."
    return f"The {rate_name(comparison)} differs beyond chance (!) in {count:,} of {leaves}."


def columns_verdict(comparison: Comparison) -> str:
    columns = comparison.sample.columns
    kinds = {
        "New categories in": [one.name for one in columns if one.new_categories],
        "Values newly missing in": [one.name for one in columns if one.is_newly_missing],
        "Absent, and not needed:": [one.name for one in columns if one.missing is None],
    }
    said = [f"{kind} {text.listed(names, 3)}." for kind, names in kinds.items() if names]
    return " ".join(said) or "No new categories, and no values newly missing."


def remarks(comparison: Comparison, way_out: str) -> Iterator[str]:
    """All that qualifies the figures. `way_out` says how unknown labels are given a class."""
    schema, labels = comparison.schema, comparison.sample.labels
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
    if comparison.psi >= MODERATE_SHIFT <= 2 * comparison.psi_by_chance:
        yield (
            f"With so few rows in a leaf, chance alone gives a PSI of about "
            f"{comparison.psi_by_chance:.2f}."
        )


def node_cells(comparison: Comparison, nodes: Sequence[int]) -> list[Cells]:
    """Some nodes' figures. There are rates now only if the new rows have a target."""
    target, at = comparison.schema.target, np.array(nodes, np.intp)
    periods = {"then": comparison.then, NOW: comparison.now}

    def rates(period: Period) -> list[str]:
        return [share_or_mean(target, rate) for rate in period.rate[at].tolist()]

    def count(rows: float) -> str:
        return text.count(round(rows, 1) if rows >= 1 else rows)

    columns = [Cells("rows", n, [*map(count, p.rows[at].tolist())]) for n, p in periods.items()]
    columns += [Cells("share", n, [*map(text.percent, p.share[at])]) for n, p in periods.items()]
    rate = target.estimate_name
    columns.append(Cells(rate, "then", rates(comparison.then)))
    if comparison.holdout:
        columns.append(Cells(rate, "holdout", rates(comparison.holdout)))
    if NOW in comparison.scores:
        columns.append(Cells(rate, NOW, rates(comparison.now)))
        columns.append(Cells("", "", ["!" if own else "" for own in comparison.differs[at]]))
    parts = zip(comparison.psi_parts[at].tolist(), comparison.leaf[at].tolist(), strict=True)
    return [*columns, Cells("", "PSI", [f"{part:.3f}" if leaf else "" for part, leaf in parts])]


def node_label(comparison: Comparison, node: int, width: int) -> tuple[str, str]:
    """The guides that lead to a node, and its condition in what they leave of the width."""
    tree = comparison.root.tree
    if not node:
        return "", ROOT
    room = max(width * 2 // 5, 4)
    guides = _guides(tree, node, room, 2 if 2 * comparison.root.height <= room else 1)
    split, branch = comparison.branch_to(node)
    field = comparison.schema.fields[split.column]
    return guides, fitted_condition(split, field, branch, width - len(guides)).words


def _guides(tree: Tree, node: int, room: int, step: int) -> str:
    """`step` cells for each level. A node that is too deep for the room gives its depth."""
    depth, guides = tree.depth.item(node), ""
    while node and len(guides) < room:
        parent = tree.parent.item(node)
        is_last = node + tree.size.item(node) == parent + tree.size.item(parent)
        own = ("  " if is_last else "│ ")[:step] if guides else ("└ " if is_last else "├ ")
        guides, node = own + guides, parent
    return f"{depth}{guides[:-2][len(str(depth)) :]}{guides[-2:]}" if node else guides


def ranked_columns(comparison: Comparison) -> list[ColumnChange]:
    """Those that have changed come first, and of those the ones that the tree splits on."""
    return sorted(comparison.sample.columns, key=lambda one: (not one.has_changed, not one.is_used))


def missing_now(comparison: Comparison, column: ColumnChange) -> str:
    if not column.missing:
        return "absent" if column.missing is None else "none"
    return f"{text.count(column.missing)} ({text.percent(column.missing / comparison.now.rows[0])})"


def new_categories(column: ColumnChange, most: int) -> str:
    """The commonest, each with its rows, and how many others there are."""
    if not column.is_used:
        return "not in the tree"
    new = column.new_categories
    first = dict(islice(new.items(), most))
    said = ", ".join(f"{text.clipped(n, 40)} ({text.count(rows)})" for n, rows in first.items())
    if len(new) > most:
        rows = text.count(sum(new.values()) - sum(first.values()))
        said += f" and {len(new) - most:,} more ({rows})"
    return said


def node_caption(comparison: Comparison, node: int) -> str:
    """A node's number and name if it is a leaf, and its rows then and now."""
    leaf, (then, now, *_) = comparison.leaf.item(node), node_cells(comparison, [node])
    rows = f"{then.cells[0]} → {now.cells[0]} rows"
    return f"Leaf {leaf} {comparison.names.get(leaf, '')}".strip() + f", {rows}" if leaf else rows
