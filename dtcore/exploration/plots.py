"""A tree's predictions over one or two columns, with the others held still, for plotting."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import islice

import numpy as np

from dtcore.columns.column import is_missing
from dtcore.induction.edit import whole_branches
from dtcore.model import Model
from dtcore.tree.descend import entries_at
from dtcore.tree.node import Path
from dtcore.tree.predict import predictions
from dtcore.tree.route import Entries
from dtcore.tree.split import Split
from dtcore.util.arrays import Array

SAMPLE_ROWS = 1500
TOP_NODES = 130
STRETCHES, FEWEST_IN_STRETCH = 16, 10


def sample(rows: Array) -> Array:
    """Few enough rows that drawing them costs the same for any table."""
    if len(rows) <= SAMPLE_ROWS:
        return rows
    return rows[np.sort(np.random.default_rng(0).choice(len(rows), SAMPLE_ROWS, replace=False))]


def useful_columns(model: Model) -> list[int]:
    """The columns that the top of the tree splits on, by how much impurity they remove."""
    target, kind, removed = model.schema.target, model.schema.algorithm.impurity, Counter[int]()
    unit, nodes = target.unit(model.root.stats), [model.root]
    for node in islice(nodes, TOP_NODES):
        if node.split:
            stats = np.array([node.stats, *(child.stats for child in node.children)])
            mass = target.weight(stats) * target.impurity(stats, kind, unit)
            removed[node.split.column] += mass[0] - mass[1:].sum()
            nodes += node.children
    return [column for column, _ in removed.most_common()]


def typical(values: Array) -> float:
    """A value that some row has: the middle number, or the commonest category."""
    known = np.sort(values[~is_missing(values)])
    if values.dtype.kind != "f":
        return int(np.bincount(known).argmax()) if len(known) else -1
    return float(known[(len(known) - 1) // 2]) if len(known) else np.nan


@dataclass(frozen=True, eq=False)
class Scene:
    """The rows to draw around a node."""

    rows: Array
    inside: Array
    """Which of them reach the node."""
    own: Array
    """A sample of the node's rows."""
    held: dict[int, float]
    """A typical value at the node, for every column that is or may be split on."""
    used: list[int]
    frame: Path
    """The node whose rows these are: the root or, for a small node, an ancestor."""


def scene(model: Model, path: Path) -> Scene:
    dataset, root = model.data, model.root
    sizes = [node.rows for node in root.lineage(path)]
    roomy = [depth for depth, rows in enumerate(sizes) if rows >= max(20, 8 * sizes[-1])]
    frame = path[: roomy[-1]] if roomy and sizes[roomy[-1]] <= sizes[0] / 4 else ()
    around = model.data.entries(root, frame).rows
    values, top = dataset.table.values, root.at(frame)
    own, rows = entries_at(top, path[len(frame) :], values, around).rows, sample(around)
    inside = np.isin(rows, entries_at(top, path[len(frame) :], values, rows).rows)
    own = sample(own) if len(own) else rows
    held = {c: typical(values[c][own]) for c in {*dataset.features, *model.columns_used}}
    return Scene(rows, inside, own, held, model.columns_used, frame)


def held_along(model: Model, around: Scene, column: int, points: Array) -> dict[int, Array]:
    """At each point of one column, the others' typical values among the node's rows near it.

    With one value for the whole axis, columns that vary together would give rows that never occur,
    and a line that passes far from the data.
    """
    values = model.data.table.values
    rows = around.own[~is_missing(values[column][around.own])]
    if not len(rows):
        return {}
    ordered = np.sort(values[column][rows])
    stride = max(len(rows) // STRETCHES, FEWEST_IN_STRETCH) if points.dtype.kind == "f" else 1
    starts = np.unique(ordered[: max(len(rows) - stride + 1, 1) : stride])[1:]
    own, wanted = (np.searchsorted(starts, x, "right") for x in (values[column][rows], points))
    stretches, at = np.unique(wanted, return_inverse=True)
    return {
        other: np.array([typical(values[other][rows[own == one]]) for one in stretches])[at]
        for other in around.used
        if other != column
    }


@dataclass(frozen=True, eq=False)
class Plane:
    """Made-up rows: the given values in some columns, and the held ones in all others."""

    values: list[Array]
    predicted: Array
    inside: Array

    def branches(self, split: Split) -> Array:
        """The branch that each point inside the node would take, and −1 for the others."""
        entries = Entries.at_one_node(np.arange(len(self.inside)))
        return np.where(self.inside, whole_branches(split, self.values, entries), -1)


def plane(
    model: Model, path: Path, held: Mapping[int, float], points: Mapping[int, Array]
) -> Plane:
    rows = np.arange(len(next(iter(points.values()))))
    values = [np.empty(0)] * len(model.schema.fields)
    for column, value in held.items():
        values[column] = points.get(column, np.broadcast_to(value, rows.shape))
    inside = np.isin(rows, entries_at(model.root, path, values, rows).rows)
    return Plane(values, predictions(model.root, model.schema.target, values, rows), inside)
