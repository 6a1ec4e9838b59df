"""Ready data for plots: of a column's candidates, of the predictions, and of the scores."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import numpy as np

from dtcore.analysis.scores import RocCurve, roc_curve
from dtcore.arrays import Array
from dtcore.fit.candidates import ColumnCandidates, Groupings
from dtcore.session.rows import actual_and_predicted
from dtcore.state import ModelState
from dtcore.table.sampling import sample
from dtcore.tree.field import Field, is_missing
from dtcore.tree.predict import predictions
from dtcore.tree.route import entries_at, whole_branches
from dtcore.tree.split import Split
from dtcore.tree.target import Classification
from dtcore.tree.tree import Path

SAMPLE_ROWS = 1500
TOP_NODES = 130
FEWEST_IN_FRAME, LEVELS_TO_FRAME = 20, 3
MOST_NUMBERS, ROWS_TO_SPREAD = 10, 10
_EVEN_STEPS = 0.7548777, 0.5698403  # they fill a square evenly, without a pattern


def useful_columns(model: ModelState) -> list[int]:
    """The columns that the top of the tree splits on, by how much impurity they remove."""
    target, criterion, removed = (
        model.schema.target,
        model.schema.algorithm.criterion,
        Counter[int](),
    )
    unit, nodes = target.unit(model.root.stats), [model.root]
    for node in islice(nodes, TOP_NODES):
        if node.split:
            stats = np.array([node.stats, *(child.stats for child in node.children)])
            mass = target.weight(stats) * criterion.impurity(stats, unit)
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
    """The rows to draw around a node: training rows and, for a regression, the holdout's too."""

    rows: Array
    actual: Array
    """Their targets: a class's index, or a number."""
    inside: Array
    """Which of them reach the node."""
    in_holdout: Array
    total: int
    """The number of rows that they are a sample of."""
    held: dict[int, float]
    """A typical value at the node, for every column that is or may be split on."""
    used: list[int]
    frame: Path
    """The node whose rows these are: the root or, for a deep node, an ancestor."""


def _frame(model: ModelState, path: Path) -> Path:
    """The ancestor some levels up, so that the zoom follows the node a level at a time."""
    table = model.data.table
    sizes = [
        own.rows * table.rows / table.size for own in model.root.lineage(path[:-LEVELS_TO_FRAME])
    ]
    depth = max((at for at, rows in enumerate(sizes) if rows >= FEWEST_IN_FRAME), default=0)
    return path[:depth] if sizes[depth] < 0.75 * sizes[0] else ()


def scene(model: ModelState, path: Path) -> Scene:
    dataset, root = model.data.local_rows, model.root
    frame = _frame(model, path)
    training = dataset.entries(root.route(frame)).rows
    holdout = dataset.entries(root.route(frame), True).rows if dataset.regression else training[:0]
    around = np.concatenate((training, holdout))
    values, route = dataset.table.values, root.route(path)[len(frame) :]
    drawn = sample(np.arange(len(around)), SAMPLE_ROWS)
    own, rows = entries_at(route, values, training).rows, around[drawn]
    inside = np.isin(rows, entries_at(route, values, rows).rows)
    own = sample(own if len(own) else training, SAMPLE_ROWS)
    held = {c: typical(values[c][own]) for c in {*dataset.features, *model.columns_used}}
    shown = rows, dataset.y[rows], inside, drawn >= len(training)
    return Scene(*shown, len(around), held, model.columns_used, frame)


@dataclass(frozen=True, eq=False)
class Positions:
    """Where some rows stand along one column. A row that cannot be drawn is at NaN."""

    field: Field
    places: Array
    levels: Array | None = None
    """The categories, or few numbers, that stand at 0, 1, 2… with their rows spread around."""

    @property
    def names(self) -> list[str]:
        """Of the `levels`."""
        if self.levels is None:
            return []
        if self.field.kind == "category" and not self.field.categories:
            return [""]
        return [self.field.show(level) for level in self.levels]


def positions(
    model: ModelState, column: int | None, rows: Array, axis: int, cells: int
) -> Positions:
    """No column stands for the target. `axis` is 0 or 1, and the two spread rows differently."""
    dataset = model.data.local_rows
    if column is not None:
        field, values = dataset.fields[column], dataset.table.values[column][rows]
    elif isinstance(target := dataset.target, Classification):
        field, values = target.field, dataset.y[rows]
    else:
        return Positions(Field(target.name, "number"), dataset.y[rows])
    if field.kind == "category":
        counts = np.bincount(values[values >= 0], minlength=max(len(field.categories), 1))
        shown = min(max(np.count_nonzero(counts), 2), cells)
        levels = np.sort(np.argsort(-counts, kind="stable")[:shown])
    else:
        levels = np.unique(values[~np.isnan(values)])
        # Rows that share a few numbers would pile up in a few cells, so they are spread out too.
        if not 2 <= len(levels) <= min(MOST_NUMBERS, cells, len(rows) // ROWS_TO_SPREAD):
            return Positions(field, values)
    spread = (np.arange(len(rows)) * _EVEN_STEPS[axis] % 1 - 0.5) * 0.7
    places = np.where(np.isin(values, levels), np.searchsorted(levels, values) + spread, np.nan)
    return Positions(field, places, levels)


def cell_classes(columns: Array, rows: Array, labels: Array) -> dict[tuple[int, int], int]:
    """One class for each cell that has points, so that every area has its classes in proportion.

    The commonest class of each cell would hide a minority altogether. This is error diffusion:
    going from cell to nearby cell, each class is owed its share of each, and the cell goes to the
    one among its own that is owed most.
    """
    cells: dict[tuple[int, int], Counter[int]] = {}
    order = np.argsort(_z_order(columns, rows), kind="stable")
    for column, row, label in np.column_stack((columns, rows, labels))[order].tolist():
        cells.setdefault((column, row), Counter())[label] += 1
    owed, shown = defaultdict[int, float](float), {}
    for cell, counts in cells.items():
        for label, count in counts.items():
            owed[label] += count / counts.total()
        shown[cell] = max(counts, key=owed.__getitem__)
        owed[shown[cell]] -= 1
    return shown


def _z_order(columns: Array, rows: Array) -> Array:
    """Keys with the two numbers' bits in turn, which finish each square before the next."""
    bits = np.arange(16)
    across, up = ((along[:, None] >> bits & 1) << 2 * bits for along in (columns, rows))
    return np.asarray((across + 2 * up).sum(axis=1))


@dataclass(frozen=True, eq=False)
class Plane:
    """Made-up rows: the given values in some columns, and the held ones in all others."""

    values: list[Array]
    predicted: Array
    inside: Array

    def branches(self, split: Split) -> Array:
        """The branch that each point inside the node would take, and −1 for the others."""
        points = np.arange(len(self.inside))
        return np.where(self.inside, whole_branches(split, self.values, points), -1)


def plane(
    model: ModelState, path: Path, held: Mapping[int, float], points: Mapping[int, Array]
) -> Plane:
    rows = np.arange(len(next(iter(points.values()))))
    values = [np.empty(0)] * len(model.schema.fields)
    for column, value in held.items():
        values[column] = points.get(column, np.broadcast_to(value, rows.shape))
    inside = np.isin(rows, entries_at(model.root.route(path), values, rows).rows)
    return Plane(values, predictions(model.root, model.schema.target, values, rows), inside)


class CategoryStats(NamedTuple):
    """The target's statistics in each category of a column, at one node."""

    codes: list[int | None]
    """`None` stands for the rows where the column is missing."""
    stats: Array


def category_stats(candidates: ColumnCandidates) -> CategoryStats | None:
    """A column of numbers or dates has none."""
    if not isinstance(candidates, Groupings):
        return None
    return CategoryStats(candidates.codes, candidates.stats)


def fit_points(model: ModelState) -> dict[str, tuple[Array, Array]]:
    """The actual and the predicted target, in a sample of the training rows and of the holdout."""
    parts = model.data.local_rows.parts
    return {
        name: actual_and_predicted(model, sample(rows, SAMPLE_ROWS)) for name, rows in parts.items()
    }


def roc_curves(model: ModelState, label: int) -> dict[str, RocCurve]:
    """One class's curves, in training and in the holdout. Each needs rows in and out of it."""
    curves = {
        name: roc_curve(model.data, model.root, name, label) for name in model.data.part_names
    }
    return {name: curve for name, curve in curves.items() if curve}
