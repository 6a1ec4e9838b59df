"""Restating a fitted tree's splits in the table's own columns and units.

A pipeline is probed, not inverted. Made-up values are sent through its real steps, to see on which
side of each split they come out. So no step's formula is written here, and each threshold is exact
to the last bit, however the steps round on the way.

Suppose that a scaler turns `age` into (age - 30) / 10, and a node asks if that is at most 1.35:

    made-up age   18     90     54     36     45     40.5   …
    scaled        -1.2   6.0    2.4    0.6    1.5    1.05   …
    side          left   right  right  left   right  left   …

The youngest and the oldest row go different ways, so the threshold lies between them. The gap is
narrowed until its ends are neighbouring floats, and the lower one is the threshold. It is shown as
`age ≤ 43.5`. The search needs steps that keep the order of the values, or reverse it.

Categories need no search, since each can be tried. If a node asks about a one-hot feature, and
`red` goes right while `green` and `blue` go left, then its split is `colour = red`. A missing
value, and a category that no row has, are tried in the same way.

Running the steps is the slow part, so each run carries values for all columns and nodes at once.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from dtcore.arrays import Array
from dtcore.errors import DtreeError
from dtcore.interop.fitted import APPROXIMATE_HINT, category_codes
from dtcore.interop.preprocessing import Lineage, Preprocessing
from dtcore.lazy import lazy
from dtcore.read import Cells, holds_32_bits, unique_names
from dtcore.table import Column
from dtcore.tree import MISSING_CATEGORY, Split, one_hot

_HUGE = 3e38
"""Nearly the largest 32-bit float, which is the type that scikit-learn's trees compare in."""
_RANGE_COUNT = 4
"""The number of ranges that `_ranges_to_try` gives."""
_ROWS_PER_ROUND = 2048
"""About this many made-up rows go through the steps in each round of the threshold search."""
_MOST_PARTS = 256
"""A round divides the gap around a threshold into at most this many parts."""
_ROUNDING_NOISE = 4e-7
"""How far rounding to 32 bits may have moved a threshold, as a share of the numbers around it."""


def probe(preprocessing: Preprocessing, table: pd.DataFrame) -> dict[int, "ProbedColumn"]:
    """Find what the fitted tree does with each of the table's columns that reach it.

    A column has a `Lineage` for each feature that is made from it, which says how that was done.
    """
    categories: dict[int, list[Any]] = {}
    number_columns: list[int] = []
    for column, lineages in sorted(preprocessing.lineages_by_column.items()):
        if column_categories := _categories_of(table.iloc[:, column], lineages):
            categories[column] = column_categories
        else:
            number_columns.append(column)

    prober = _Prober(preprocessing)
    probed: dict[int, ProbedColumn] = {}
    probed.update(_probe_categories(prober, table, categories))
    probed.update(_probe_numbers(prober, table, number_columns))
    return probed


class _Prober:
    """Sends made-up values through the steps, and tells which way they go at the fitted nodes."""

    def __init__(self, preprocessing: Preprocessing) -> None:
        self.preprocessing = preprocessing
        self.tree = preprocessing.tree
        self.node_columns = preprocessing.node_columns
        inner_nodes = np.flatnonzero(self.tree.arrays.children_left >= 0)
        self._nodes_by_column = {
            column: inner_nodes[places]
            for column, places in _places_by_key(self.node_columns[inner_nodes]).items()
        }

    def nodes_of(self, column: int) -> Array:
        """The nodes that split on a column, in ascending order. There may be none."""
        return self._nodes_by_column.get(column, np.empty(0, np.intp))

    def is_split_on(self, column: int) -> bool:
        return column in self._nodes_by_column

    def try_values(self, values: Mapping[int, Array]) -> dict[int, Array]:
        """Whether each column's values go left at each of its nodes, as (nodes, values).

        A column is left out of the result if a step refuses its values, or no node splits on it.
        """
        values = {column: values[column] for column in values if self.is_split_on(column)}
        try:
            features = self.preprocessing.features_for(values)
            return {column: self._goes_left(self.nodes_of(column), features) for column in values}
        except (DtreeError, ValueError):
            goes_left: dict[int, Array] = {}
            if len(values) > 1:  # any of them may be at fault, so each is tried alone
                for column in values:
                    goes_left |= self.try_values({column: values[column]})
            return goes_left

    def _goes_left(self, nodes: Array, features: Mapping[int, Array]) -> Array:
        """Whether the features of one column go left at that column's nodes, as (nodes, values)."""
        distinct, place = np.unique(self.tree.node_features[nodes], return_inverse=True)
        first = distinct.item(0)
        if first in self.tree.native_categories:
            return self.tree.category_goes_left(nodes, first, features[first])
        numbers = np.array([features[feature] for feature in distinct.tolist()])
        return self.tree.goes_left(nodes, numbers[place])

    def try_numbers_by_node(self, nodes: Array, numbers: Array, types: Mapping[int, Any]) -> Array:
        """Whether numbers go left, with a different row of `numbers` for each node.

        `numbers` and the result are (nodes, values). `types` has each column's type of float.
        """
        values = {}
        rank = np.empty(len(nodes), np.intp)  # of each node, among those of its column
        for column, places in _places_by_key(self.node_columns[nodes]).items():
            rank[places] = np.arange(len(places))
            with np.errstate(over="ignore"):
                values[column] = numbers[places].ravel().astype(types[column])
        features = self.preprocessing.features_for(values)
        transformed = np.empty(numbers.shape)
        for feature, places in _places_by_key(self.tree.node_features[nodes]).items():
            by_rank = features[feature].reshape(-1, numbers.shape[1])
            transformed[places] = by_rank[rank[places]]
        return self.tree.goes_left(nodes, transformed)


def _places_by_key(keys: Array) -> dict[int, Array]:
    """For each different key, in ascending order, the places at which it occurs."""
    if not len(keys):
        return {}
    order = keys.argsort(kind="stable")
    distinct, starts = np.unique(keys[order], return_index=True)
    return dict(zip(distinct.tolist(), np.split(order, starts[1:]), strict=True))


# Numbers


@dataclass(frozen=True)
class _ProbedNumbers:
    """A column of numbers, and its splits. Each array has an element for each of the `nodes`."""

    column: int
    cells: Cells
    nodes: Array
    cuts: Array
    """The largest number on the low side. It is infinite if all numbers go one way."""
    low_goes_left: Array
    missing_goes_left: Array

    def split_at(self, node: int, reaching: tuple[int, ...]) -> tuple[Split, bool]:
        """A node's split, and whether its first branch is the left one. `reaching` is unused."""
        place = self.nodes.searchsorted(node)
        cut = self.cuts.item(place)
        first_is_left = self.low_goes_left.item(place)
        missing_branch = 0 if self.missing_goes_left.item(place) == first_is_left else 1
        cuts = (cut,) if cut < np.inf else ()
        return Split(self.column, cuts=cuts, missing=one_hot(missing_branch, 2)), first_is_left

    def typed_cells(self) -> Cells:
        """The column's cells, in the type that the imported tree's table needs."""
        return self.cells.astype(float)

    def annotate(self, column: Column) -> Column:
        """Return the table's column with the short forms in which to show its thresholds."""
        if not len(self.nodes):
            return column
        field = replace(column.field, shown_thresholds=_shown_thresholds(self.cuts, column.values))
        return replace(column, field=field)


def _probe_numbers(
    prober: _Prober, table: pd.DataFrame, columns: list[int]
) -> dict[int, _ProbedNumbers]:
    """At each node that splits on numbers, find the threshold and where a missing value goes."""
    numbers = {column: _as_numbers(table.iloc[:, column]) for column in columns}
    types = {column: _float_type(cells) for column, cells in numbers.items()}

    ends, ends_go_left = _bracket_thresholds(prober, numbers)
    low_goes_left = ends_go_left[:, 0]
    bracketed = np.flatnonzero(low_goes_left != ends_go_left[:, 1])
    cuts = np.full(len(ends), np.inf)
    if len(bracketed):
        cuts[bracketed] = _bisect(
            prober, bracketed, ends[bracketed], low_goes_left[bracketed], types
        )

    missing = prober.try_values({column: np.array([np.nan], types[column]) for column in columns})
    probed = {}
    for column, cells in numbers.items():
        nodes = prober.nodes_of(column)
        if column in missing:
            missing_goes_left = missing[column][:, 0]
        else:  # the pipeline refuses a missing value, so any way will do
            missing_goes_left = prober.tree.heavier_is_left(nodes)
        probed[column] = _ProbedNumbers(
            column=column,
            cells=cells,
            nodes=nodes,
            cuts=cuts[nodes],
            low_goes_left=low_goes_left[nodes],
            missing_goes_left=missing_goes_left,
        )
    return probed


def _float_type(cells: Cells) -> type[Any]:
    """Made-up numbers have as many bits as the real ones, so that the steps round them alike."""
    return np.float32 if holds_32_bits(cells) else np.float64


def _as_numbers(cells: Cells) -> Cells:
    try:
        return cells.astype(_float_type(cells))
    except (TypeError, ValueError):
        problem = "text."
        if cells.dtype.kind == "M":
            problem = f"dates. Make them numbers, and fit again. Or {APPROXIMATE_HINT}"
        raise DtreeError(f"'{cells.name}' has to be numbers, and X has {problem}") from None


def _bracket_thresholds(prober: _Prober, numbers: Mapping[int, Cells]) -> tuple[Array, Array]:
    """For each node, find a low and a high number that go different ways, if there are any.

    Returns those two ends, and whether each goes left. Both arrays are (all fitted nodes, 2).
    """
    node_count = prober.tree.arrays.node_count
    ends = np.zeros((node_count, 2))
    ends_go_left = np.ones((node_count, 2), bool)
    ranges = {
        column: _ranges_to_try(cells)
        for column, cells in numbers.items()
        if prober.is_split_on(column)
    }
    for attempt in range(_RANGE_COUNT):
        lacks_bracket = ends_go_left[:, 0] == ends_go_left[:, 1]
        tried = {
            column: ranges[column][attempt]
            for column in ranges
            if lacks_bracket[prober.nodes_of(column)].any()
        }
        for column, goes_left in prober.try_values(tried).items():
            nodes = prober.nodes_of(column)
            adopts_range = lacks_bracket[nodes]
            # The first range is always adopted: if none does better, it tells where all numbers go.
            if attempt > 0:
                adopts_range &= goes_left[:, 0] != goes_left[:, 1]
            ends[nodes[adopts_range]] = tried[column]
            ends_go_left[nodes[adopts_range]] = goes_left[adopts_range]
    return ends, ends_go_left


def _ranges_to_try(cells: Cells) -> Array:
    """Ever wider ranges in which to look for a column's thresholds, as (`_RANGE_COUNT`, 2).

    The rows' own range comes first, since a step such as a logarithm has a domain.
    """
    values = cells.to_numpy(float, na_value=np.nan)
    finite = values[np.isfinite(values)]
    low, high = (finite.min(), finite.max()) if len(finite) else (1.0, 1.0)
    margin = 100 * (high - low) + 1
    around_the_rows = (max(low - margin, -_HUGE), min(high + margin, _HUGE))
    all_positive = (1 / _HUGE, _HUGE)
    everything = (-_HUGE, _HUGE)
    return np.array([(low, high), around_the_rows, all_positive, everything], _float_type(cells))


def _bisect(
    prober: _Prober, nodes: Array, ends: Array, low_goes_left: Array, types: Mapping[int, Any]
) -> Array:
    """Each node's threshold: the largest number on its low side, between `ends`, (nodes, 2).

    The search runs over the floats' ordinals, so that it ends after at most 64 halvings, on two
    neighbours. If there are few nodes, a round divides each gap into many parts and not just two.
    """
    most_nodes_of_a_column = np.bincount(prober.node_columns[nodes]).max()
    parts = int(np.clip(_ROWS_PER_ROUND // most_nodes_of_a_column, 2, _MOST_PARTS))
    low = _to_ordinals(ends[:, :1])
    high = _to_ordinals(ends[:, 1:])
    while (high > low + 1).any():
        stride = np.maximum(high // parts - low // parts, 1)  # `high - low` could overflow
        inner = np.minimum(low + stride * np.arange(1, parts), high)
        goes_left = prober.try_numbers_by_node(nodes, _from_ordinals(inner), types)
        is_low = goes_left == low_goes_left[:, None]
        # The new gap ends at the first point that is not on the low side.
        last_low = is_low.cumprod(axis=1).sum(axis=1, keepdims=True)
        points = np.hstack((low, inner, high))
        low = np.take_along_axis(points, last_low, axis=1)
        high = np.take_along_axis(points, last_low + 1, axis=1)
    return _from_ordinals(low[:, 0])


def _to_ordinals(numbers: Array) -> Array:
    """Number the 64-bit floats in their order, so that neighbours differ by 1."""
    return _flip_negatives(numbers.view(np.int64))


def _from_ordinals(ordinals: Array) -> Array:
    return _flip_negatives(ordinals).view(float)


def _flip_negatives(bits: Array) -> Array:
    """Read as integers, the bits of negative floats run backwards. This flips all but the sign."""
    return np.where(bits < 0, bits ^ np.iinfo(np.int64).max, bits)


def _shown_thresholds(cuts: Array, values: Array) -> dict[float, float]:
    """Map each threshold to a shorter number to show, if one differs from it only by rounding.

    Every row must be on the same side of both. So 43.49999996 is shown as 43.5, but 42.99999996 is
    shown as 42.999 if some row has the value 43.
    """
    cuts = np.unique(cuts[np.isfinite(cuts)])
    values = np.unique(values[np.isfinite(values)])
    typical_size = np.median(np.abs(values)) if len(values) else 0
    noise = _ROUNDING_NOISE * np.maximum(np.abs(cuts), typical_size)

    def values_up_to(thresholds: Array) -> Array:
        return values.searchsorted(thresholds, side="right")

    short = cuts.copy()
    waiting = np.arange(len(cuts))
    for decimals in range(-15, 20):
        exact = cuts[waiting]
        rounded = np.round(exact, decimals) + 0.0  # which turns -0.0 into 0.0
        is_near = np.abs(rounded - exact) <= noise[waiting]
        # If rounding up would pass a row's value, stay just below that value.
        more_decimals = max(decimals, 0) + 3
        just_below = np.round(rounded - 10.0**-more_decimals, more_decimals)
        crosses_a_value = values_up_to(rounded) > values_up_to(exact)
        shown = np.where(crosses_a_value, just_below, rounded)
        fits = is_near & (values_up_to(shown) == values_up_to(exact))
        short[waiting[fits]] = shown[fits]
        waiting = waiting[~fits]
    differs = short != cuts
    return dict(zip(cuts[differs].tolist(), short[differs].tolist(), strict=True))


# Categories


@dataclass
class _ProbedCategories:
    """A column of categories, and its splits. Each array has a row for each of the `nodes`.

    A pipeline may send blank text, a missing value and an unseen category three different ways. A
    `Split` has one branch for all of them, and that follows the unseen categories. `merge_blank`
    and `place_missing` deal with the other two.
    """

    column: int
    cells: Cells
    lineages: list[Lineage]
    categories: list[Any]
    nodes: Array
    goes_left: Array
    """(nodes, categories)."""
    missing_goes_left: Array
    unseen_goes_left: Array
    missing_code: int | None = None
    """The category that a missing value is read as, if any."""
    has_invented_category: bool = False
    """Whether the last category was made up, to stand for missing values."""

    def merge_blank(self) -> None:
        """Make blank text a missing value, as it is everywhere in dtcore, and not a category."""
        if "" not in self.categories:
            return
        blank_code = self.categories.index("")
        blank_goes_left = self.goes_left[:, blank_code]
        if self.cells.isna().any() and (blank_goes_left != self.missing_goes_left).any():
            raise DtreeError(
                f"The model tells blank text in '{self.cells.name}' from missing values, which are "
                f"the same here. Replace one of them, and fit again. Or {APPROXIMATE_HINT}"
            )
        self.missing_goes_left = blank_goes_left
        self._drop_category(blank_code)

    def place_missing(self) -> None:
        """If a missing value goes another way than unseen categories, read it as a category.

        It is read as the category that an imputer fills in, unless that would mix missing rows with
        rows that really have the category. Otherwise a category is made up.
        """
        fills = [lineage.fill for lineage in self.lineages if lineage.fill is not None]
        fill_code = None
        if fills and fills[0] in self.categories:
            fill_code = self.categories.index(fills[0])

        if (self.missing_goes_left == self.unseen_goes_left).all():
            if fill_code is not None and not self._has_rows_of(fill_code):
                self._drop_category(fill_code)  # no row has it, so it was only the imputer's
        elif fill_code is not None and self._can_stand_for_missing(fill_code):
            self.missing_code = fill_code
        else:
            self._invent_missing_category()

    def _has_rows_of(self, code: int) -> bool:
        return bool((self.cells == self.categories[code]).any())

    def _can_stand_for_missing(self, code: int) -> bool:
        if (self.goes_left[:, code] != self.missing_goes_left).any():
            return False
        has_missing_rows = (self.cells.isna() | (self.cells == "")).any()
        return not (has_missing_rows and self._has_rows_of(code))

    def _invent_missing_category(self) -> None:
        names = [str(category) for category in self.categories]
        self.missing_code = len(self.categories)
        self.has_invented_category = True
        self.categories.append(unique_names([*names, MISSING_CATEGORY])[-1])
        self.goes_left = np.column_stack((self.goes_left, self.missing_goes_left))

    def _drop_category(self, code: int) -> None:
        """Forget a category, unless it is the only one."""
        if len(self.categories) > 1:
            del self.categories[code]
            self.goes_left = np.delete(self.goes_left, code, axis=1)

    @lazy
    def _is_ordered(self) -> bool:
        """Whether an encoder was given these very categories, in this order."""
        orders = {lineage.categories for lineage in self.lineages if lineage.is_ordered}
        return orders == {tuple(self.categories)}

    def split_at(self, node: int, reaching: tuple[int, ...]) -> tuple[Split, bool]:
        """A node's split, and whether its first branch is the left one.

        The split groups the category codes in `reaching`, which can reach the node, or all codes if
        that is empty. If they all go one way, the second branch is for the missing rows alone.
        """
        place = self.nodes.searchsorted(node)
        codes = np.array(reaching) if reaching else np.arange(len(self.categories))
        goes_left = self.goes_left[place, codes]
        left = tuple(codes[goes_left].tolist())
        right = tuple(codes[~goes_left].tolist())
        groups = sorted(group for group in (left, right) if group)
        if not self._is_ordered:  # a lone category comes first, so that it reads `colour = red`
            groups.sort(key=lambda group: len(group) > 1)
        first_is_left = groups[0] == left
        missing_branch = 0 if self.unseen_goes_left[place] == first_is_left else 1
        split = Split(self.column, groups=tuple(groups), missing=one_hot(missing_branch, 2))
        return split, first_is_left

    def typed_cells(self) -> Cells:
        """The column's cells, in the type that the imported tree's table needs."""
        codes = category_codes(self.cells, self.categories)
        if self.missing_code is not None:
            codes[codes < 0] = self.missing_code
        categories = pd.Index(self.categories, dtype=object)
        return pd.Series(pd.Categorical.from_codes(codes, categories, ordered=self._is_ordered))

    def annotate(self, column: Column) -> Column:
        """Return the table's column with the category, if any, that a missing value is read as."""
        if self.missing_code is None:
            return column
        missing_category = column.field.categories[self.missing_code]
        cell_format = replace(column.field.cell_format, missing_category=missing_category)
        labels = column.labels
        if labels and self.has_invented_category:
            labels = (*labels[:-1], None)  # in the data, the made-up category is a missing value
        return replace(column, field=replace(column.field, cell_format=cell_format), labels=labels)


ProbedColumn = _ProbedNumbers | _ProbedCategories
"""What probing found for a column. Both kinds have `split_at`, `typed_cells` and `annotate`."""


def _categories_of(cells: Cells, lineages: list[Lineage]) -> list[Any]:
    """A column's categories: the encoders', then any others in its cells. Numbers have none."""
    if cells.dtype.kind == "b":
        return [False, True]
    encoder_categories = [
        lineage.categories for lineage in lineages if lineage.categories is not None
    ]
    # Text needs no encoder if the tree is only told whether it is missing.
    is_text = cells.dtype.kind not in "iuf"
    is_only_indicated = bool(lineages) and all(lineage.is_indicator for lineage in lineages)
    if not encoder_categories and not (is_text and is_only_indicated):
        return []
    categories: list[Any] = []
    for known in dict.fromkeys(encoder_categories):  # a one-hot encoder's outputs repeat one list
        categories += known
    categories += cells.dropna().unique().tolist()
    return list(dict.fromkeys(categories))


def _probe_categories(
    prober: _Prober, table: pd.DataFrame, categories: Mapping[int, list[Any]]
) -> dict[int, _ProbedCategories]:
    """Try each category, a missing value and an unseen category at the nodes of each column."""
    split_on = [column for column in categories if prober.is_split_on(column)]
    known = prober.try_values({column: np.array(categories[column], object) for column in split_on})
    missing = prober.try_values(
        {column: _missing_value(table.iloc[:, column]) for column in split_on}
    )
    unseen = prober.try_values({column: _unseen_value(categories[column]) for column in split_on})
    for column in split_on:
        if column not in known:
            name = table.columns[column]
            raise DtreeError(f"The model cannot predict every category of '{name}' in X.")

    probed = {}
    for column in categories:
        nodes = prober.nodes_of(column)
        no_splits = np.empty((0, len(categories[column])), bool)
        # If the pipeline refuses a missing value or an unseen category, it goes with the other.
        # If it refuses both, they go to the heavier branch.
        heavier = prober.tree.heavier_is_left(nodes)[:, None]
        missing_goes_left = missing.get(column, unseen.get(column, heavier))
        unseen_goes_left = unseen.get(column, missing_goes_left)
        probed[column] = _ProbedCategories(
            column=column,
            cells=table.iloc[:, column],
            lineages=prober.preprocessing.lineages_by_column[column],
            categories=categories[column],
            nodes=nodes,
            goes_left=known.get(column, no_splits),
            missing_goes_left=missing_goes_left[:, 0],
            unseen_goes_left=unseen_goes_left[:, 0],
        )
        probed[column].merge_blank()
        probed[column].place_missing()
    return probed


def _missing_value(cells: Cells) -> Array:
    """One missing value to try: None if the cells use that, else NaN. Encoders tell them apart."""
    has_none = cells.dtype == object and any(cell is None for cell in cells)
    return np.array([None if has_none else np.nan], object)


def _unseen_value(categories: list[Any]) -> Array:
    """One value to try that has the categories' type, and is none of them."""
    first = categories[0]
    value: Any = np.nan
    if any(isinstance(category, str) for category in categories):
        value = max(str(category) for category in categories) + " unseen"
    elif pd.api.types.is_number(first) and not pd.api.types.is_bool(first):
        value = max(categories) + 1
    return np.array([value], object)
