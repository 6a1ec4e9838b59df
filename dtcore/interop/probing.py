"""A fitted tree's splits in the table's own columns and units.

Made-up values are sent through the real steps, to see on which side of each split they come out.
So no formula is inverted, and each threshold is exact to the last bit.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from dtcore.errors import DtreeError
from dtcore.interop.preprocessing import Preprocessing
from dtcore.util.arrays import Array, where

FAR = 3e38
"""Nearly the largest number that scikit-learn's 32 bits hold."""
PROBE_ROWS = 2048
_MAGNITUDE = np.int64(2**63 - 1)


class Cuts(NamedTuple):
    """The splits on a column of numbers. Each array has an element for each of the `nodes`."""

    nodes: Array
    cut: Array
    """The largest number on the low side. It is infinite if all numbers go one way."""
    low_is_left: Array
    missing_is_left: Array


class Sides(NamedTuple):
    """The splits on a column of categories: whether each kind of value goes left at each node."""

    nodes: Array
    categories: Array
    """(nodes, categories)."""
    missing: Array
    unseen: Array


class Prober:
    """Finds the sides that values take at a fitted tree's splits."""

    def __init__(self, steps: Preprocessing, column_of: Array) -> None:
        """`column_of` has the table's column for each feature."""
        self.steps, self.fitted = steps, steps.tree.estimator.tree_
        inner = where(self.fitted.children_left >= 0)
        self._feature = steps.tree.features[self.fitted.feature.clip(0)]
        self._threshold, self._native = self.fitted.threshold, steps.tree.categories()
        self._missing_left = self.fitted.missing_go_to_left.astype(bool)
        self.column = column_of[self._feature]
        """Of each node."""
        order = inner[self.column[inner].argsort(kind="stable")]
        columns, starts = np.unique(self.column[order], return_index=True)
        self.nodes = dict(zip(columns.tolist(), np.split(order, starts[1:]), strict=False))
        """The nodes that split on each column."""

    def _outputs(self, values: Mapping[int, Array]) -> dict[int, Array]:
        """By feature. A column that is an added output is its own feature."""
        width = self.steps.inputs.shape[1]
        inputs = {at: own for at, own in values.items() if at < width}
        added = {at: values[c] for c, at in enumerate(self.steps.added, width) if c in values}
        return added | (self.steps.outputs(inputs) if inputs else {})

    def _go_left(self, nodes: Array, outputs: Array) -> Array:
        """`outputs` is (nodes, values). scikit-learn compares each as a 32-bit number."""
        with np.errstate(over="ignore"):
            outputs = outputs.astype(np.float32)
        is_missing, below = np.isnan(outputs), outputs <= self._threshold[nodes, None]
        return np.asarray(np.where(is_missing, self._missing_left[nodes, None], below))

    def _sides_of(self, nodes: Array, outputs: Mapping[int, Array]) -> Array:
        """(nodes, values), where every node is asked about the same values."""
        features, which = np.unique(self._feature[nodes], return_inverse=True)
        if (feature := features.item(0)) not in self._native:
            return self._go_left(nodes, np.array([outputs[at] for at in features.tolist()])[which])
        known = self._native[feature]
        codes = pd.Index(known, dtype=object).get_indexer(pd.Index(outputs[feature], dtype=object))
        sides = [self.steps.tree.category_sides(node, len(known)) for node in nodes.tolist()]
        return np.column_stack((sides, self._missing_left[nodes]))[:, codes]

    def _tried(self, values: Mapping[int, Array]) -> dict[int, Array]:
        """By column, (nodes, values). A column is left out if a step refuses its values."""
        try:
            outputs = self._outputs(values)
            return {at: self._sides_of(self.nodes[at], outputs) for at in values}
        except (DtreeError, ValueError):
            alone = (self._tried({at: own}) for at, own in values.items() if len(values) > 1)
            return {at: sides for found in alone for at, sides in found.items()}

    def _heavier_is_left(self, nodes: Array) -> Array:
        weight, tree = self.fitted.weighted_n_node_samples, self.fitted
        return np.asarray(weight[tree.children_left[nodes]] >= weight[tree.children_right[nodes]])

    # Categories

    def sides(
        self, categories: Mapping[int, Sequence[Any]], missing: Mapping[int, Any]
    ) -> dict[int, Sides]:
        """`missing` has the value by which each column says so.

        What the pipeline refuses goes with the other of the two, or else to the heavier branch.
        """
        known = {at: np.array(own, object) for at, own in categories.items() if at in self.nodes}
        found = self._tried(known)
        absent = self._tried({at: np.array([missing[at]], object) for at in known})
        unseen = self._tried({at: np.array([_unseen(own)], object) for at, own in known.items()})
        result = {}
        for at in known:
            if at not in found:
                name = self.steps.inputs.columns[at]
                raise DtreeError(f"The model cannot predict every category of '{name}' in X.")
            otherwise = self._heavier_is_left(self.nodes[at])[:, None]
            ways = (
                absent.get(at, unseen.get(at, otherwise)),
                unseen.get(at, absent.get(at, otherwise)),
            )
            result[at] = Sides(self.nodes[at], found[at], *(way[:, 0] for way in ways))
        return result

    # Numbers

    def cuts(self, columns: Mapping[int, pd.Series]) -> dict[int, Cuts]:
        """`columns` has the numbers of the rows given, in the type that the steps were given."""
        columns = {at: cells for at, cells in columns.items() if at in self.nodes}
        types = {at: np.float32 if c.dtype == np.float32 else float for at, c in columns.items()}
        ends, ends_left = self._brackets(columns, types)
        searched = {at: where(left[:, 0] != left[:, 1]) for at, left in ends_left.items()}
        found = self._bisected(
            {at: own for at, own in searched.items() if len(own)}, ends, ends_left, types
        )
        absent = self._tried({at: np.array([np.nan], types[at]) for at in columns})
        result = {}
        for at in columns:
            nodes, cut = self.nodes[at], np.full(len(self.nodes[at]), np.inf)
            cut[searched[at]] = found.get(at, ())
            missing = absent[at][:, 0] if at in absent else self._heavier_is_left(nodes)
            result[at] = Cuts(nodes, cut, ends_left[at][:, 0], missing)
        return result

    def _brackets(
        self, columns: Mapping[int, pd.Series], types: Mapping[int, Any]
    ) -> tuple[dict[int, Array], dict[int, Array]]:
        """For each node, a number on each side of its split if there are such, and their sides.

        The rows' own range is tried first, since a step such as a logarithm has a domain.
        """
        ranges = {
            at: _ranges(cells.to_numpy(float, na_value=np.nan)) for at, cells in columns.items()
        }
        ends = {at: np.zeros((len(self.nodes[at]), 2)) for at in columns}
        left = {at: np.ones(own.shape, bool) for at, own in ends.items()}
        for attempt in range(4):
            waiting = [at for at in columns if (left[at][:, 0] == left[at][:, 1]).any()]
            tried = {at: np.array(ranges[at][attempt], types[at]) for at in waiting}
            for at, sides in self._tried(tried).items() if tried else ():
                is_better = (left[at][:, 0] == left[at][:, 1]) & (sides[:, 0] != sides[:, 1])
                is_better |= not attempt
                ends[at][is_better], left[at][is_better] = tried[at], sides[is_better]
        return ends, left

    def _bisected(
        self,
        searched: Mapping[int, Array],
        ends: Mapping[int, Array],
        ends_left: Mapping[int, Array],
        types: Mapping[int, Any],
    ) -> dict[int, Array]:
        """The last number on the low side of each searched node. A round tries several for each."""
        if not searched:
            return {}
        parts = min(max(PROBE_ROWS // max(map(len, searched.values())), 2), 256)
        bounds = {at: _in_order(ends[at][own].view(np.int64)) for at, own in searched.items()}
        while any((own[:, 1] > own[:, 0] + 1).any() for own in bounds.values()):
            points = {}
            for at, own in bounds.items():
                low, high = own[:, :1], own[:, 1:]
                step = np.maximum(high // parts - low // parts, 1)
                inner = np.minimum(low + step * np.arange(1, parts), high)
                points[at] = np.hstack((low, inner, high))
            with np.errstate(over="ignore"):
                tried = {
                    at: _in_order(own[:, 1:-1]).view(float).ravel().astype(types[at])
                    for at, own in points.items()
                }
            outputs = self._outputs(tried)
            for at, own in searched.items():
                nodes, came = self.nodes[at][own], np.empty((len(own), parts - 1))
                for feature in np.unique(self._feature[nodes]).tolist():
                    is_own = self._feature[nodes] == feature
                    came[is_own] = outputs[feature].reshape(came.shape)[is_own]
                is_low = self._go_left(nodes, came) == ends_left[at][own, :1]
                last = is_low.cumprod(axis=1).sum(axis=1, keepdims=True)
                bounds[at] = np.take_along_axis(points[at], last + np.arange(2), axis=1)
        return {at: _in_order(own[:, 0]).view(float) for at, own in bounds.items()}


def _in_order(bits: Array) -> Array:
    """Floats' bits as whole numbers in the floats' own order, or the other way round."""
    return np.where(bits < 0, bits ^ _MAGNITUDE, bits)


def _ranges(values: Array) -> list[tuple[float, float]]:
    known = values[np.isfinite(values)]
    low, high = (known.min(), known.max()) if len(known) else (1.0, 1.0)
    room = 100 * (high - low) + 1
    return [
        (low, high),
        (max(low - room, -FAR), min(high + room, FAR)),
        (1 / FAR, FAR),
        (-FAR, FAR),
    ]


def _unseen(categories: Array) -> Any:
    """A value of the categories' type that is none of them."""
    if any(isinstance(one, str) for one in categories):
        return max(map(str, categories)) + " unseen"
    is_number = pd.api.types.is_number(categories[0]) and not pd.api.types.is_bool(categories[0])
    return max(categories) + 1 if is_number else np.nan
