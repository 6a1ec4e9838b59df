"""A fitted tree's splits in the table's own columns and units."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from dtcore.arrays import Array, where
from dtcore.errors import DtreeError
from dtcore.interop.fitted import APPROXIMATE
from dtcore.interop.preprocessing import Lineage, Preprocessing
from dtcore.read.cells import holds_32_bits
from dtcore.read.raw import Cells, unique_names
from dtcore.table.table import Column
from dtcore.tree.field import MISSING_CATEGORY
from dtcore.tree.node import Node
from dtcore.tree.split import Split, Splits, one_hot
from dtcore.tree.tree import Tree

# Made-up values are sent through the real steps, to see on which side of each split they come out.
# So no formula is inverted, and each threshold is exact to the last bit.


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


# A fitted tree's shape, on the table's own columns: its categories, groups and thresholds.


NOISE = 4e-7
"""How far rounding to 32 bits may have moved a threshold, as a share of the numbers around it."""


class Undone:
    """The columns and the splits that predict as a pipeline's tree does."""

    def __init__(self, steps: Preprocessing, table: pd.DataFrame) -> None:
        self.table, width = table, steps.inputs.shape[1]
        column_of = np.array([one.source or 0 for one in steps.lineage], np.intp)
        column_of[[*steps.added]] = width + np.arange(len(steps.added))
        self._readers: dict[int, list[Lineage]] = {at + width: [] for at in range(len(steps.added))}
        for one in steps.lineage:
            if one.source is not None:
                self._readers.setdefault(one.source, []).append(one)
        self.features = sorted(self._readers)
        self.categories = {at: own for at in self.features if (own := self._categories(at))}
        self._prober = Prober(steps, column_of)
        self._stands_for_missing: dict[int, int] = {}
        self._is_made_up: set[int] = set()
        marks = {at: _missing_mark(table.iloc[:, at]) for at in self.categories}
        self._sides = self._prober.sides(self.categories, marks)
        for at in self.categories:
            self._merge_blank(at)
            self._settle_missing(at)
        self._ordered = {
            at
            for at, categories in self.categories.items()
            if {one.categories for one in self._readers[at] if one.is_ordered} == {(*categories,)}
        }
        self._numbers = {
            at: self._as_numbers(at) for at in self.features if at not in self.categories
        }
        self._cuts = self._prober.cuts(self._numbers)

    def _categories(self, at: int) -> list[Any]:
        """Those that the encoders know, and then the rows' others. Numbers have none."""
        cells, listed = self.table.iloc[:, at], [one.categories for one in self._readers[at]]
        if cells.dtype.kind == "b":
            return [False, True]
        is_text = cells.dtype.kind not in "iuf"
        only_indicators = {one.is_indicator for one in self._readers[at]} == {True}
        if all(own is None for own in listed) and not (is_text and only_indicators):
            return []
        known = (one for own in dict.fromkeys(listed) for one in own or ())
        return [*dict.fromkeys([*known, *cells.dropna().unique().tolist()])]

    def _as_numbers(self, at: int) -> Cells:
        cells = self.table.iloc[:, at]
        try:
            return cells.astype(np.float32 if holds_32_bits(cells) else float)
        except (TypeError, ValueError):
            kind, other = "text", ""
            if cells.dtype.kind == "M":
                kind, other = "dates. Make them numbers, and fit again", f" Or {APPROXIMATE}"
            raise DtreeError(
                f"'{cells.name}' has to be numbers, and X has {kind}.{other}"
            ) from None

    def _merge_blank(self, at: int) -> None:
        """Blank text is a missing value here, and to an encoder it is a category."""
        cells, sides = self.table.iloc[:, at], self._sides.get(at)
        if "" not in self.categories[at]:
            return
        code = self.categories[at].index("")
        if sides is not None:
            if cells.isna().any() and (sides.categories[:, code] != sides.missing).any():
                raise DtreeError(
                    f"The model tells blank text in '{cells.name}' from missing values, which are "
                    f"the same here. Replace one of them, and fit again. Or {APPROXIMATE}"
                )
            self._sides[at] = sides._replace(missing=sides.categories[:, code])
        self._drop_category(at, code)

    def _drop_category(self, at: int, code: int) -> None:
        if len(self.categories[at]) > 1:
            del self.categories[at][code]
            if sides := self._sides.get(at):
                kept = np.delete(sides.categories, code, axis=1)
                self._sides[at] = sides._replace(categories=kept)

    def _settle_missing(self, at: int) -> None:
        """A split has one way for missing values and unseen categories, and a pipeline has two.

        Where they differ, a missing value is read as a category, and that way is the unseen's.
        """
        cells, categories, sides = self.table.iloc[:, at], self.categories[at], self._sides.get(at)
        fill = next((one.fill for one in self._readers[at] if one.fill is not None), None)
        code = categories.index(fill) if fill in categories else None
        is_constant = code is not None and not (cells == fill).any()
        if sides is None or (sides.missing == sides.unseen).all():
            if is_constant and code is not None:
                self._drop_category(at, code)
            return
        is_alike = code is not None and (sides.categories[:, code] == sides.missing).all()
        if (
            code is None
            or not is_alike
            or ((cells.isna() | (cells == "")).any() and not is_constant)
        ):
            code = len(categories)
            categories.append(unique_names([*map(str, categories), MISSING_CATEGORY])[-1])
            more = np.column_stack((sides.categories, sides.missing))
            self._sides[at] = sides._replace(categories=more)
            self._is_made_up.add(at)
        self._stands_for_missing[at] = code

    def frame(self) -> pd.DataFrame:
        """The table, with each feature as the numbers or the categories that the tree reads."""
        columns = [cells for _, cells in self.table.items()]
        for at in self.features:
            if categories := self.categories.get(at):
                known = pd.Index(categories, dtype=object)
                codes = known.get_indexer(pd.Index(columns[at], dtype=object))
                codes[codes < 0] = self._stands_for_missing.get(at, -1)
                columns[at] = pd.Series(
                    pd.Categorical.from_codes(codes, known, at in self._ordered)
                )
            else:
                columns[at] = self._numbers[at].astype(float)
        return pd.concat(columns, axis=1).set_axis(self.table.columns, axis=1)

    def described(self, at: int, column: Column) -> Column:
        """A column of that table, with how it reads a missing value and shows its thresholds."""
        field, labels = column.field, column.labels
        if (code := self._stands_for_missing.get(at)) is not None:
            cell_format = replace(field.cell_format, missing_category=field.categories[code])
            field = replace(field, cell_format=cell_format)
            labels = (*labels[:-1], None) if labels and at in self._is_made_up else labels
        if at in self._cuts:
            field = replace(field, short_cuts=_short_cuts(self._cuts[at].cut, column.values))
        return replace(column, field=field, labels=labels)

    def shape(self) -> tuple[Node, Array]:
        """The splits, and the fitted tree's number for each node in preorder."""
        fitted, column = self._prober.fitted, self._prober.column.tolist()
        left, right = fitted.children_left.tolist(), fitted.children_right.tolist()
        place = np.zeros(len(left), int)
        for nodes in self._prober.nodes.values():
            place[nodes] = np.arange(len(nodes))
        splits: list[Split | None] = []
        # With each node go the categories that can reach it, for the columns split on above it,
        # and the columns whose missing values cannot.
        visits, stack = [], [(0, 0, dict[int, Array](), frozenset[int]())]
        while stack:
            node, depth, reaching, known = stack.pop()
            visits.append((node, depth))
            if left[node] < 0:
                splits.append(None)
                continue
            at, own, below = column[node], place.item(node), [reaching, reaching]
            if at in self._sides:
                split, first_is_left = self._grouping(at, own, reaching.get(at))
                groups = (*split.groups, ())
                below = [reaching | {at: np.array(groups[side], int)} for side in (0, 1)]
            else:
                _, cut, low_is_left, missing_is_left = self._cuts[at]
                first_is_left, cuts = low_is_left.item(own), (cut.item(own),)
                missing = one_hot(int(missing_is_left.item(own) != first_is_left), 2)
                split = Split(at, cuts if cuts[0] < np.inf else (), (), missing, True)
            splits.append(split._replace(placed=at not in known or split.known_branches == 1))
            children = (left[node], right[node]) if first_is_left else (right[node], left[node])
            stack += [
                (
                    children[side],
                    depth + 1,
                    below[side],
                    known if split.missing[side] else known | {at},
                )
                for side in (1, 0)
            ]
        order, depths = np.array(visits).T
        unset = np.zeros(len(order), np.int8), np.zeros(len(order), bool)
        tree = Tree(depths, np.ones((len(order), 1)), None, Splits.of(splits), *unset)
        return Node.of(tree), order

    def _grouping(self, column: int, own: int, reaching: Array | None) -> tuple[Split, bool]:
        """A split of the categories that can reach its node, and whether its first branch is left.

        A lone category comes first, so that the split reads `colour = red`. A branch for the
        missing rows alone comes last.
        """
        sides, is_free = self._sides[column], column not in self._ordered
        goes_left = sides.categories[own]
        codes = np.arange(len(goes_left)) if reaching is None or not len(reaching) else reaching
        left, right = (tuple(codes[goes_left[codes] == side].tolist()) for side in (True, False))
        groups = sorted(filter(None, (left, right)), key=lambda g: (is_free and len(g) > 1, g[0]))
        first_is_left = groups[0] is left
        missing = one_hot(int(sides.unseen[own] != first_is_left), 2)
        return Split(column, (), tuple(groups), missing, True), first_is_left


def _missing_mark(cells: Cells) -> Any:
    """An encoder tells None from NaN, so it is given the one that the rows have."""
    return None if cells.dtype == object and any(cell is None for cell in cells) else np.nan


def _short_cuts(cuts: Sequence[float] | Array, values: Array) -> dict[float, float]:
    """For each threshold, the shortest number that differs from it only by rounding.

    Every row is on the same side of both. So where rounding sends a row of 43 to the right, the
    threshold is shown as 42.999.
    """
    cuts, known = np.unique(cuts), np.unique(values[np.isfinite(values)])
    cuts = cuts[np.isfinite(cuts)]
    room = NOISE * np.maximum(np.abs(cuts), np.median(np.abs(known)) if len(known) else 0)
    short, waiting, place = cuts.copy(), np.arange(len(cuts)), known.searchsorted(cuts, "right")
    for decimals in range(-15, 20):
        rounded = np.round(cuts[waiting], decimals) + 0.0
        fits = np.abs(rounded - cuts[waiting]) <= room[waiting]
        more = max(decimals, 0) + 3
        passes_a_row = known.searchsorted(rounded, "right") > place[waiting]
        rounded = np.where(passes_a_row, np.round(rounded - 10.0**-more, more), rounded)
        fits &= known.searchsorted(rounded, "right") == place[waiting]
        short[waiting[fits]], waiting = rounded[fits], waiting[~fits]
    differs = where(short != cuts)
    return dict(zip(cuts[differs].tolist(), short[differs].tolist(), strict=True))
