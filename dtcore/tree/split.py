"""A split, which says which branch each row takes, and knows nothing of the search that found it.

`Split` is a small value for one node, and can say what its branches ask in a few words. `Splits`
holds the same for many nodes as arrays, and finds the branches of many rows at once.
"""

import math
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np

from dtcore import text
from dtcore.arrays import TOLERANCE, Array, owners, ranges, ratio, starts_of
from dtcore.lazy import lazy
from dtcore.tree.field import Field

NONE = -1
"""Stands in an array for no node, or for the column of a node that has no split."""
MISSING = -1
"""The branch of a value that is missing, or of a category that the split does not name."""
FEW_CATEGORIES = 3
"""A condition lists up to this many categories, even where it is shorter to list the others."""
LOOKUP_PLACES = 1 << 22
"""The largest look-up table of `_CategoryLookup`. Beyond it, a binary search is used."""


class Split(NamedTuple):
    """The test at one node. Numbers and dates are divided by `cuts`, and categories by `groups`.

    A value equal to a cut goes to the branch below it. A category in no group counts as missing.
    A last branch beyond those that the cuts or groups make holds the missing rows alone.

    In the methods that give words, `most` limits how many categories or cuts are named.
    """

    column: int
    cuts: tuple[float, ...] = ()
    groups: tuple[tuple[int, ...], ...] = ()
    """The codes of each branch's categories."""
    missing: tuple[float, ...] = ()
    """Each branch's share of a missing row: a single 1, or fractions."""
    placed: bool = False
    """Whether the missing rows' branch was chosen for them, by the search or by hand.

    If not, `missing` follows from the known rows' weights, and is worked out again if they change.
    """

    @property
    def branches(self) -> int:
        return len(self.missing)

    @property
    def known_branches(self) -> int:
        """How many of the branches take known values."""
        return len(self.groups) if self.groups else len(self.cuts) + 1

    @property
    def threshold(self) -> float | None:
        """The first cut, if there is one."""
        return self.cuts[0] if self.cuts else None

    @property
    def missing_branch(self) -> int | None:
        """The branch that takes missing rows whole, or None where they are shared out."""
        return self.missing.index(1.0) if 1.0 in self.missing else None

    def branch_of(self, value: float) -> int | None:
        """The branch for one value, or None if it counts as missing."""
        if not self.groups:
            return None if math.isnan(value) else bisect_left(self.cuts, value)
        for branch, group in enumerate(self.groups):
            if value in group:
                return branch
        return None

    def branches_of(self, values: Array) -> Array:
        """The branch for each of a column's values, or MISSING."""
        return Splits.of([self]).branch_of(np.zeros(len(values), np.intp), values)

    def with_missing_in(self, branch: int) -> "Split":
        """The split with its missing rows placed in a branch, which may be a new last one."""
        branches = max(self.known_branches, branch + 1)
        return self._replace(missing=one_hot(branch, branches), placed=True)

    def divides_like(self, other: "Split | None") -> bool:
        """Whether two splits send every known value down the same branch."""
        if other is None:
            return False
        return (self.column, self.cuts, self.groups) == (other.column, other.cuts, other.groups)

    # In words

    def title(self, field: Field, most: int | None = None) -> str:
        """The whole split in a few words, such as `age cut at 30, 50`."""
        return f"{field.name} {self.summary(field, most)}"

    def summary(self, field: Field, most: int | None = None) -> str:
        """The `title` without the column's name."""
        if self.known_branches == 1:
            return "is missing"
        if self.branches == 2:
            return self.test(field, 0, most)
        if self.cuts:
            return "cut at " + text.listed([field.show(cut) for cut in self.cuts], most)
        if self._cuts_an_order(field):
            tops = [field.show(group[-1]) for group in self.groups[:-1]]
            return "cut at " + text.listed(tops, most)
        return f"({self.branches} branches)"

    def condition(self, field: Field, branch: int, most: int | None = None) -> str:
        """What a branch asks of a row, such as `age ≤ 30`."""
        return f"{field.name} {self.test(field, branch, most)}"

    def test(self, field: Field, branch: int, most: int | None = None) -> str:
        """The `condition` without the column's name."""
        if branch >= self.known_branches:
            return "is missing"
        if self.known_branches == 1:
            return "is not missing"
        bounds = self.bounds(field, branch)
        test = range_test(*bounds) if bounds else self.listing(field, branch).test(field, most)
        return f"{test} or missing" if self.placed and self.missing[branch] else test

    def bounds(self, field: Field, branch: int) -> tuple[str, str] | None:
        """A branch's range as text: the bound that it is above, and the bound that it goes up to.

        An open end is blank. The result is None for categories that do not form a range.
        """
        if self.groups:
            return field.bounds(self.groups[branch])
        ends = (math.nan, *self.cuts, math.nan)  # NaN is shown as a blank
        return field.show(ends[branch]), field.show(ends[branch + 1])

    def listing(self, field: Field, branch: int) -> "CategoryList":
        """The categories to name for a branch: its own or, if that is shorter, all the others."""
        group = self.groups[branch]
        if self.missing[branch] == 1:  # it also takes those that the split does not name
            return CategoryList.shortest(group, among=chain.from_iterable(self.groups))
        return CategoryList.shortest(group, among=range(len(field.categories)))

    def _cuts_an_order(self, field: Field) -> bool:
        """Whether the groups are runs of ordered categories, and not just a branch for each."""
        codes = list(chain.from_iterable(self.groups))
        is_in_order = field.ordered and codes == list(range(len(field.categories)))
        return is_in_order and all(self.groups) and len(self.groups) < len(codes)


class Branch(NamedTuple):
    """One step on the way to a node."""

    split: Split
    number: int


Route = list[Branch]
"""The branches that a row takes from the root to a node."""


def one_hot(branch: int, branches: int) -> tuple[float, ...]:
    """The `Split.missing` that sends missing rows whole down one branch."""
    return tuple(float(other == branch) for other in range(branches))


def range_test(low: str, high: str) -> str:
    """The test for values above one bound and at most another. A blank bound is left out."""
    tests = []
    if low:
        tests.append(f"> {low}")
    if high:
        tests.append(f"≤ {high}")
    return " and ".join(tests)


class CategoryList(NamedTuple):
    """The categories that a condition names: those that meet it, or those that do not."""

    codes: Sequence[int]
    is_complement: bool = False

    @classmethod
    def shortest(cls, codes: Sequence[int], among: Iterable[int]) -> "CategoryList":
        """The `codes`, or of their complement in `among` if that is at most half as long."""
        if len(codes) <= FEW_CATEGORIES:
            return cls(codes)
        others = set(among).difference(codes)
        if 0 < 2 * len(others) <= len(codes):
            return cls(sorted(others), is_complement=True)
        return cls(codes)

    def test(self, field: Field, most: int | None) -> str:
        """The test in words, such as `= car` or `not in {car, tv}`. `most` limits the names."""
        return self.around(text.listed([field.categories[code] for code in self.codes], most))

    def around(self, names: str) -> str:
        """The test, given the names as they are to be shown."""
        if len(self.codes) == 1:
            sign = "≠" if self.is_complement else "="
            return f"{sign} {names}"
        sign = "not in" if self.is_complement else "in"
        return sign + " {" + names + "}"


@dataclass(frozen=True, eq=False)
class Splits:
    """What a list of `Split | None` holds, as arrays.

    The arrays for branches hold the first node's branches, then the second's, and so on. In the
    same way, `codes` holds the first branch's categories, then the second's.
    """

    # For each node, as in `Split`. A node with no split has the column NONE and no branches.
    column: Array
    branches: Array
    known_branches: Array
    placed: Array
    # For each branch:
    cut: Array
    """The largest number that it takes. It is infinite for the last, and for categories."""
    missing: Array
    """Its share of a missing row."""
    group_sizes: Array
    """How many categories it takes."""
    # For each of those categories:
    codes: Array

    # Making them, and taking them apart

    @classmethod
    def of(cls, splits: Sequence[Split | None]) -> "Splits":
        cut: list[float] = []
        missing: list[float] = []
        group_sizes: list[int] = []
        codes: list[int] = []
        for split in filter(None, splits):
            cut += split.cuts
            cut += [np.inf] * (split.branches - len(split.cuts))
            missing += split.missing
            group_sizes += [len(group) for group in split.groups]
            group_sizes += [0] * (split.branches - len(split.groups))
            codes += chain.from_iterable(split.groups)
        return cls(
            column=np.array([split.column if split else NONE for split in splits], np.intp),
            branches=np.array([split.branches if split else 0 for split in splits], np.intp),
            known_branches=np.array(
                [split.known_branches if split else 0 for split in splits], np.intp
            ),
            placed=np.array([split.placed if split else False for split in splits], bool),
            cut=np.array(cut, float),
            missing=np.array(missing, float),
            group_sizes=np.array(group_sizes, np.intp),
            codes=np.array(codes, np.intp),
        )

    @classmethod
    def joined(cls, parts: Sequence["Splits"]) -> "Splits":
        """The nodes of all the parts, one part after another."""
        if len(parts) < 2:
            return parts[0] if parts else cls.of([])
        arrays = {
            name: np.concatenate([getattr(part, name) for part in parts])
            for name in cls.__dataclass_fields__
        }
        return cls(**arrays)

    @classmethod
    def scattered(cls, parts: Sequence[tuple[Array, "Splits"]], count: int) -> "Splits":
        """The splits of `count` nodes, gathered from parts that are each (nodes, their splits).

        A node that is in no part has no split.
        """
        if len(parts) == 1:
            nodes, splits = parts[0]
            if np.array_equal(nodes, np.arange(count)):
                return splits
        source = np.full(count, NONE)
        start = 0
        for nodes, _ in parts:
            source[nodes] = np.arange(start, start + len(nodes))
            start += len(nodes)
        return cls.joined([splits for _, splits in parts]).take(source)

    def take(self, nodes: Array) -> "Splits":
        """The splits of some nodes. NONE among them gives a node with no split."""
        if not len(self):
            return Splits.of([None] * len(nodes))
        is_node = nodes != NONE
        branch_counts = self.branches.take(nodes) * is_node
        branches = ranges(self.start.take(nodes), branch_counts)
        group_sizes = self.group_sizes.take(branches)
        codes = self.codes
        if len(codes):
            codes = codes.take(ranges(self._code_edges.take(branches), group_sizes))
        return Splits(
            column=np.where(is_node, self.column.take(nodes), NONE),
            branches=branch_counts,
            known_branches=self.known_branches.take(nodes) * is_node,
            placed=self.placed.take(nodes) & is_node,
            cut=self.cut.take(branches),
            missing=self.missing.take(branches),
            group_sizes=group_sizes,
            codes=codes,
        )

    def __len__(self) -> int:
        return len(self.column)

    def __getitem__(self, node: int) -> Split | None:
        column = self.column.item(node)
        if column == NONE:
            return None
        start = self.start.item(node)
        known = self.known_branches.item(node)
        cuts: tuple[float, ...] = ()
        groups: tuple[tuple[int, ...], ...] = ()
        if self.is_grouping.item(node):
            edges = self._code_edges[start : start + known + 1].tolist()
            groups = tuple(tuple(self.codes[low:high].tolist()) for low, high in pairwise(edges))
        else:
            cuts = tuple(self.cut[start : start + known - 1].tolist())
        missing = tuple(self.missing[start : start + self.branches.item(node)].tolist())
        return Split(column, cuts, groups, missing, self.placed.item(node))

    def present(self) -> Iterator[Split]:
        """The splits of the nodes that have one, in order."""
        for node in np.flatnonzero(self.branches).tolist():
            split = self[node]
            assert split is not None
            yield split

    # How the arrays fit together

    @lazy
    def start(self) -> Array:
        """Where each node's branches begin."""
        return starts_of(self.branches)

    @lazy
    def node(self) -> Array:
        """Each branch's node."""
        return owners(self.branches)

    @lazy
    def _code_edges(self) -> Array:
        """Where each branch's categories begin, and where the last ones end."""
        return np.concatenate(([0], self.group_sizes.cumsum()))

    @lazy
    def is_grouping(self) -> Array:
        """Whether each node's split is of categories."""
        is_grouping = np.zeros(len(self), bool)
        is_grouping[self.node.take(np.flatnonzero(self.group_sizes))] = True
        return is_grouping

    # Where known values go

    def branch_of(self, node: Array, values: Array, may_miss: bool = True) -> Array:
        """The branch that each value takes at its node, or MISSING. A node with no split gives 0.

        `may_miss` can be turned off, to spare a pass, where no value is NaN.
        """
        # A number's branch is the count of the cuts that it is above.
        first_cuts, *further = self._cuts
        branch: Array = (values > first_cuts.take(node)).astype(np.intp)
        for cuts in further:
            branch += values > cuts.take(node)
        if may_miss:
            branch -= np.isnan(values)  # NaN is above no cut, so this makes it MISSING
        if len(self.codes):
            categories = np.flatnonzero(self.is_grouping.take(node))
            codes = values.take(categories).astype(np.intp)
            branch[categories] = self._category_lookup.branch_of(node.take(categories), codes)
        return branch

    @lazy
    def _cuts(self) -> list[Array]:
        """An array of every node's first cut, one of the second cuts, and so on, padded with ∞."""
        cut_counts = np.where(self.is_grouping, 0, self.known_branches - 1)
        cut_or_infinity = np.append(self.cut, np.inf)
        return [
            cut_or_infinity.take(np.where(place < cut_counts, self.start + place, -1))
            for place in range(cut_counts.max(initial=1))
        ]

    @lazy
    def _category_lookup(self) -> "_CategoryLookup":
        return _CategoryLookup(self)

    # Where missing values go

    @lazy
    def shares_out(self) -> bool:
        """Whether a row with a missing value may take several branches."""
        return bool(((self.missing > 0) & (self.missing < 1)).any())

    def placed_branches(self) -> Array:
        """For each node, the branch in which its missing rows were placed, or else MISSING."""
        placed_in = np.flatnonzero((self.missing == 1) & self.placed[self.node])
        nodes = self.node[placed_in]
        branch = np.full(len(self), MISSING)
        branch[nodes] = placed_in - self.start[nodes]
        return branch

    def with_missing_routed(
        self, weights: Array, fractional: bool, fills: Mapping[int, float]
    ) -> "Splits":
        """The splits with `missing` worked out from `weights`, each branch's weight of known rows.

        If `fractional`, missing rows are shared out in proportion to the weights. Otherwise they
        go with the column's value in `fills`, or else down the first of the heaviest branches.
        Missing rows that were `placed` stay where they are.
        """
        if not len(weights):
            return self
        nodes = np.flatnonzero(self.branches)
        start = self.start.take(nodes)
        branches = self.branches.take(nodes)
        heaviest_weight = np.maximum.reduceat(weights, start) * (1 - TOLERANCE)
        heaviest = np.flatnonzero(weights >= heaviest_weight.repeat(branches))
        chosen = heaviest.take(heaviest.searchsorted(start))
        if fills:
            values = np.array([fills.get(column, np.nan) for column in self.column[nodes].tolist()])
            has_fill = np.flatnonzero(~np.isnan(values))
            branch = self.branch_of(nodes[has_fill], values[has_fill])
            of_fill = start[has_fill] + branch
            chosen[has_fill] = np.where(branch == MISSING, chosen[has_fill], of_fill)
        missing = np.zeros(len(weights))
        missing[chosen] = 1
        if fractional:
            total = np.add.reduceat(weights, start).repeat(branches)
            missing = np.where(total > 0, ratio(weights, total), missing)
        is_placed = self.placed.repeat(self.branches)
        return replace(self, missing=np.where(is_placed, self.missing, missing))


class _CategoryLookup:
    """Finds the branch of a category at any of the nodes that split on categories.

    Each of those nodes has a run of keys: one for the missing code, −1, one for each code up to the
    largest that a split names, and one for all codes above that. If there are few keys, an array
    has the branch at every key. Otherwise only the keys in some group are kept, and are searched.
    """

    def __init__(self, splits: Splits) -> None:
        self._beyond_codes = int(splits.codes.max()) + 1
        keys_per_node = self._beyond_codes + 2
        self._key_of_code_0 = (splits.is_grouping.cumsum() - 1) * keys_per_node + 1
        among_all_branches = owners(splits.group_sizes)
        node = splits.node.take(among_all_branches)
        branches = among_all_branches - splits.start.take(node)
        keys = self._key_of_code_0.take(node) + splits.codes

        size = self._key_of_code_0[-1] + keys_per_node
        self._sorted_keys: Array | None = None
        self._branches: Array
        if size <= LOOKUP_PLACES:
            self._branches = np.full(size, MISSING, np.int32)
            self._branches[keys] = branches
        else:
            order = keys.argsort()
            self._sorted_keys = keys[order]
            self._branches = branches[order]

    def branch_of(self, node: Array, codes: Array) -> Array:
        keys = self._key_of_code_0.take(node) + np.minimum(codes, self._beyond_codes)
        if self._sorted_keys is None:
            return np.asarray(self._branches.take(keys))
        places = np.minimum(self._sorted_keys.searchsorted(keys), len(self._sorted_keys) - 1)
        return np.where(self._sorted_keys[places] == keys, self._branches[places], MISSING)
