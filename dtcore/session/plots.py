"""Data that is ready to be plotted, so that the explorer need not touch the rows.

Most of it is for the map of predictions, a scatter plot of the rows along two columns. `MapRows`
picks the rows, `MapPositions` places them along each axis, and `MapPlane` gives the tree's
predictions that colour the background.
"""

from collections import Counter, defaultdict, deque
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from dtcore.arrays import Array
from dtcore.session.rows import actual_and_predicted
from dtcore.state import ModelState
from dtcore.table import fixed_sample
from dtcore.tree import (
    Classification,
    Field,
    Path,
    Split,
    is_missing,
    node_rows_at,
    predictions,
    whole_branches,
)

_MOST_POINTS = 1500
"""The most rows that a plot draws."""
_TOP_NODES = 130
"""How many nodes, from the top down, are looked at to find the columns worth plotting."""
_FRAME_DEPTH_ABOVE_NODE = 3
_FEWEST_IN_FRAME = 20
_MOST_LEVELS = 10
_ROWS_PER_LEVEL = 10
"""Numbers with few distinct values are drawn like categories, given this many rows for each."""
_JITTER_STEPS = (0.7548777, 0.5698403)
"""The multiples of these, one for each axis, fill a square evenly and without a pattern."""
_JITTER_WIDTH = 0.7


def columns_worth_plotting(model: ModelState) -> list[int]:
    """The columns that the top of the tree splits on, by how much impurity they remove."""
    target = model.schema.target
    criterion = model.schema.algorithm.criterion
    unit = target.unit(model.root.stats)
    removed = Counter[int]()
    waiting = deque([model.root])  # breadth first
    for _ in range(min(_TOP_NODES, model.root.size)):
        node = waiting.popleft()
        if node.split:
            stats = np.array([node.stats, *(child.stats for child in node.children)])
            impurities = target.weight(stats) * criterion.impurity(stats, unit)
            removed[node.split.column] += impurities[0] - impurities[1:].sum()
            waiting += node.children
    return [column for column, _ in removed.most_common()]


@dataclass(frozen=True, eq=False)
class MapRows:
    """The rows to draw around a node: training rows and, for a regression, the holdout's too."""

    rows: Array
    actual: Array
    """Each row's target: a class's index, or a number."""
    inside: Array
    """Whether each row reaches the node."""
    in_holdout: Array
    total: int
    """The number of rows that these are a sample of."""
    held: dict[int, float]
    """Each feature's typical value at the node, at which the map holds it if it is on no axis."""
    frame: Path
    """The node whose rows are drawn: the root or, for a deep node, an ancestor."""

    @classmethod
    def of(cls, model: ModelState, path: Path) -> "MapRows":
        dataset = model.data.local_rows
        values = dataset.table.values
        frame = _frame(model, path)
        route_to_frame = model.root.route(frame)
        route_onwards = model.root.route(path)[len(frame) :]

        training = dataset.entries(route_to_frame).rows
        in_frame = training
        if dataset.regression:
            holdout = dataset.entries(route_to_frame, holdout=True).rows
            in_frame = np.concatenate((training, holdout))
        drawn = fixed_sample(np.arange(len(in_frame)), _MOST_POINTS)
        rows = in_frame[drawn]

        at_node = node_rows_at(route_onwards, values, training).rows
        typical_rows = fixed_sample(at_node if len(at_node) else training, _MOST_POINTS)
        columns = {*dataset.features, *model.columns_used}
        return cls(
            rows=rows,
            actual=dataset.y[rows],
            inside=np.isin(rows, node_rows_at(route_onwards, values, rows).rows),
            in_holdout=drawn >= len(training),
            total=len(in_frame),
            held={column: _typical(values[column][typical_rows]) for column in columns},
            frame=frame,
        )


def _frame(model: ModelState, path: Path) -> Path:
    """The ancestor whose rows are drawn around a node.

    It is a few levels up, so that the zoom follows the node a level at a time, and further up if
    that has too few rows. If the ancestor has most of the rows anyway, the root is taken.
    """
    table = model.data.table
    ancestors = model.root.lineage(path[:-_FRAME_DEPTH_ABOVE_NODE])
    # Of a table in a database, only a sample can be drawn.
    drawable = [node.rows * table.rows / table.size for node in ancestors]
    large_enough = [depth for depth, rows in enumerate(drawable) if rows >= _FEWEST_IN_FRAME]
    depth = max(large_enough, default=0)
    return path[:depth] if drawable[depth] < 0.75 * drawable[0] else ()


def _typical(values: Array) -> float:
    """A value that some row has: the middle number, or the commonest category."""
    known = np.sort(values[~is_missing(values)])
    if values.dtype.kind != "f":  # the codes of categories
        return int(np.bincount(known).argmax()) if len(known) else -1
    return float(known[(len(known) - 1) // 2]) if len(known) else np.nan


@dataclass(frozen=True, eq=False)
class MapPositions:
    """Where some rows stand along one column. A row that cannot be drawn is at NaN."""

    field: Field
    places: Array
    extent: Array
    """The values that the axis covers."""
    levels: Array | None
    """The codes of the categories, or the few numbers, that stand at the places 0, 1, 2…

    Each level's rows are jittered around its place. It is None for an ordinary axis of numbers.
    """

    @classmethod
    def of(
        cls,
        model: ModelState,
        column: int | None,
        rows: Array,
        *,
        axis: int,
        most_levels: int,
        like: "MapPositions | None" = None,
    ) -> "MapPositions":
        """Where some rows stand along a column, or along the target if `column` is None.

        `axis` is 0 or 1. Each axis has its own jitter, or the rows would lie along diagonals.
        With `like`, the rows go on the axis that was made for other rows.
        """
        dataset = model.data.local_rows
        target = dataset.target
        if column is not None:
            field, values = dataset.fields[column], dataset.table.values[column][rows]
        elif isinstance(target, Classification):
            field, values = target.field, dataset.y[rows]
        else:
            field, values = Field(target.name, "number"), dataset.y[rows]

        if like is not None:
            levels = like.levels
        elif field.kind == "category":
            levels = _commonest_categories(field, values, most_levels)
        elif column is not None:
            levels = _few_numbers(values, most_levels)
        else:
            levels = None

        places = values
        if levels is not None:
            jitter = (np.arange(len(rows)) * _JITTER_STEPS[axis] % 1 - 0.5) * _JITTER_WIDTH
            places = np.where(np.isin(values, levels), levels.searchsorted(values) + jitter, np.nan)
        extent = places if like is None else like.extent
        return cls(field=field, places=places, extent=extent, levels=levels)

    @property
    def names(self) -> list[str]:
        """The names of the `levels`."""
        if self.levels is None:
            return []
        if self.field.kind == "category" and not self.field.categories:
            return [""]
        return [self.field.show(level) for level in self.levels]


def _few_numbers(values: Array, most: int) -> Array | None:
    """The distinct numbers, if they are so few that their rows would pile up."""
    levels = np.unique(values[~np.isnan(values)])
    are_few = 2 <= len(levels) <= min(_MOST_LEVELS, most, len(values) // _ROWS_PER_LEVEL)
    return levels if are_few else None


def _commonest_categories(field: Field, codes: Array, most: int) -> Array:
    """The codes of the commonest categories, ascending. An axis gets two even if fewer occur."""
    counts = np.bincount(codes[codes >= 0], minlength=max(len(field.categories), 1))
    shown = min(max(np.count_nonzero(counts), 2), most)
    return np.sort(np.argsort(-counts, kind="stable")[:shown])


def cell_classes(across: Array, up: Array, labels: Array, shape: tuple[int, int]) -> Array:
    """Choose the class to draw in each terminal cell, so that every area shows a fair mix.

    The arrays give each point's position in cells, and its class. The result has the `shape`
    (rows, columns), with −1 for an empty cell. Drawing each cell's commonest class would hide a
    minority altogether, so this uses error diffusion. The cells are visited from neighbour to
    neighbour. Each class is owed its share of each cell's points, and a cell goes to whichever of
    its classes is owed most so far.
    """
    columns, rows = across.astype(int), up.astype(int)
    order = np.argsort(_z_order(columns, rows), kind="stable")
    labels_by_cell = defaultdict[tuple[int, int], list[int]](list)
    for row, column, label in np.column_stack((rows, columns, labels))[order].tolist():
        labels_by_cell[row, column].append(label)

    owed = defaultdict[int, float](float)
    shown = np.full(shape, -1)
    for cell, in_cell in labels_by_cell.items():
        for label in in_cell:
            owed[label] += 1 / len(in_cell)
        shown[cell] = chosen = max(in_cell, key=owed.__getitem__)
        owed[chosen] -= 1
    return shown


def _z_order(columns: Array, rows: Array) -> Array:
    """Morton codes, which interleave two numbers' bits. Sorting by them keeps neighbours near."""
    keys = np.zeros(len(columns), np.int64)
    for bit in range(16):
        keys |= ((columns >> bit) & 1) << (2 * bit)
        keys |= ((rows >> bit) & 1) << (2 * bit + 1)
    return keys


@dataclass(frozen=True, eq=False)
class MapPlane:
    """Made-up rows that cover a plot, and what the tree predicts for each."""

    values: list[Array]
    predicted: Array
    inside: Array
    """Whether each of the made-up rows reaches the selected node."""

    @classmethod
    def of(
        cls, model: ModelState, path: Path, held: Mapping[int, float], points: Mapping[int, Array]
    ) -> "MapPlane":
        """Rows with the values of `points` in some columns, and the `held` ones in all others."""
        count = len(next(iter(points.values())))
        values = [np.empty(0)] * len(model.schema.fields)
        for column, value in held.items():
            values[column] = points.get(column, np.broadcast_to(value, count))
        rows = np.arange(count)
        return cls(
            values=values,
            predicted=predictions(model.root, model.schema.target, values, rows),
            inside=np.isin(rows, node_rows_at(model.root.route(path), values, rows).rows),
        )

    def branches(self, split: Split) -> Array:
        """The branch that each point inside the node would take, and −1 for the others."""
        points = np.arange(len(self.inside))
        return np.where(self.inside, whole_branches(split, self.values, points), -1)


def fit_points(model: ModelState) -> dict[str, tuple[Array, Array]]:
    """The actual and the predicted target, in a sample of the training rows and of the holdout."""
    return {
        part: actual_and_predicted(model, fixed_sample(rows, _MOST_POINTS))
        for part, rows in model.data.local_rows.parts.items()
    }
