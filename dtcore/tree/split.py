"""A split, which is a small value that says which branch each row takes, and the splits of many
nodes as arrays.
"""

import math
from bisect import bisect_left
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import NamedTuple

import numpy as np

from dtcore import text
from dtcore.arrays import TOLERANCE, Array, owners, ranges, ratio, starts_of, where
from dtcore.lazy import lazy
from dtcore.tree.field import Field

# A split: a small value that says which branch each row takes.


FEW_CATEGORIES = 3
"""So many are always named themselves, and not by their complement."""


class Listing(NamedTuple):
    """The categories that a condition names: those that meet it, or those that do not."""

    codes: Sequence[int]
    is_complement: bool = False

    @classmethod
    def shortest(cls, codes: Sequence[int], among: Iterable[int]) -> "Listing":
        """Some categories among others. A long list gives way to one that is half as long."""
        if len(codes) <= FEW_CATEGORIES:
            return cls(codes)
        others = set(among).difference(codes)
        if 0 < 2 * len(others) <= len(codes):
            return cls(sorted(others), is_complement=True)
        return cls(codes)

    def test(self, field: Field, most: int | None) -> str:
        """Such as `= car` or `not in {car, tv}`. It names at `most` so many."""
        return self.around(text.listed([field.categories[code] for code in self.codes], most))

    def around(self, names: str) -> str:
        """The test, given the names as they are to be shown."""
        if len(self.codes) == 1:
            return f"{'≠' if self.is_complement else '='} {names}"
        return f"{'not in' if self.is_complement else 'in'} {{{names}}}"


class Split(NamedTuple):
    """Numbers and dates are divided by `cuts`, categories by `groups`.

    A value equal to a cut goes to the branch below it. A category in no group counts as missing.
    A last branch beyond those that the cuts or groups make holds the missing rows alone.
    """

    column: int
    cuts: tuple[float, ...] = ()
    groups: tuple[tuple[int, ...], ...] = ()
    missing: tuple[float, ...] = ()
    """Each branch's share of a missing row: a single 1, or fractions."""
    placed: bool = False
    """Whether the missing rows' branch was chosen for them, by the search or by hand."""

    @property
    def branches(self) -> int:
        return len(self.missing)

    @property
    def known_branches(self) -> int:
        return len(self.groups) or len(self.cuts) + 1

    @property
    def threshold(self) -> float | None:
        return self.cuts[0] if self.cuts else None

    @property
    def missing_branch(self) -> int | None:
        """The branch that takes missing rows whole; none where they are shared out."""
        return self.missing.index(1.0) if 1.0 in self.missing else None

    def branch_of(self, value: float) -> int | None:
        """The branch for one value, or none if it counts as missing."""
        if self.groups:
            return next((b for b, group in enumerate(self.groups) if value in group), None)
        return None if math.isnan(value) else bisect_left(self.cuts, value)

    def with_missing_in(self, branch: int) -> "Split":
        """With missing rows placed in a branch, which may be a new last one."""
        missing = one_hot(branch, max(self.known_branches, branch + 1))
        return Split(self.column, self.cuts, self.groups, missing, True)

    def divides_like(self, other: "Split | None") -> bool:
        """Whether it sends every known value where the other does."""
        if other is None:
            return False
        return (self.column, self.cuts, self.groups) == (other.column, other.cuts, other.groups)

    def bounds(self, field: Field, branch: int) -> tuple[str, str] | None:
        """What a branch's values are above, and at most, unless it lists them. Blank is open."""
        if self.groups:
            return field.bounds(self.groups[branch])
        cuts = (math.nan, *self.cuts, math.nan)
        return field.show(cuts[branch]), field.show(cuts[branch + 1])

    def listing(self, field: Field, branch: int) -> "Listing":
        """A branch's categories or, if those are many, the few that it does not take whole."""
        group = self.groups[branch]
        if self.missing[branch] == 1:  # it also takes those that the split does not name
            return Listing.shortest(group, among=chain.from_iterable(self.groups))
        return Listing.shortest(group, among=range(len(field.categories)))

    def test(self, field: Field, branch: int, most: int | None = None) -> str:
        """What a branch asks of the column, such as `≤ 2.5`, naming at `most` some categories."""
        if branch >= self.known_branches:
            return "is missing"
        if self.known_branches == 1:
            return "is not missing"
        if bounds := self.bounds(field, branch):
            test = between(*bounds)
        else:
            test = self.listing(field, branch).test(field, most)
        return f"{test} or missing" if self.placed and self.missing[branch] else test

    def condition(self, field: Field, branch: int, most: int | None = None) -> str:
        return f"{field.name} {self.test(field, branch, most)}"

    def summary(self, field: Field, most: int | None = None) -> str:
        """The whole split in a few words, to follow the column's name."""
        if self.known_branches == 1:
            return "is missing"
        if self.branches == 2:
            return self.test(field, 0, most)
        if self.cuts:
            return "cut at " + text.listed([field.show(cut) for cut in self.cuts], most)
        codes = [code for group in self.groups for code in group]
        in_order = field.ordered and codes == [*range(len(field.categories))]
        if in_order and all(self.groups) and len(self.groups) < len(codes):
            return "cut at " + text.listed([field.show(own[-1]) for own in self.groups[:-1]], most)
        return f"({self.branches} branches)"

    def title(self, field: Field, most: int | None = None) -> str:
        return f"{field.name} {self.summary(field, most)}"


class Branch(NamedTuple):
    """One step on the way to a node."""

    split: Split
    number: int


Route = list[Branch]
"""The branches that a row takes from the root to a node."""


def between(low: str, high: str) -> str:
    """The test for values above one bound and at most another. A blank bound is left out."""
    return " and ".join(f"{sign} {bound}" for sign, bound in ((">", low), ("≤", high)) if bound)


def one_hot(branch: int, branches: int) -> tuple[float, ...]:
    return tuple(float(other == branch) for other in range(branches))


# The splits of many nodes, as arrays.


NONE = -1
"""The column of a node that has no split."""
MISSING = -1
"""The branch of a value that is missing, or of a category that the split does not name."""
# Categories are looked up in a table if it has no more places than this, and else searched for.
LOOKUP_PLACES = 1 << 22


@dataclass(frozen=True, eq=False)
class Splits:
    """What a list of `Split | None` holds. Branches come node after node, and so do categories."""

    column: Array
    branches: Array
    known_branches: Array
    placed: Array
    # For each branch:
    cut: Array
    """The largest number that it takes. It is infinite for the last, and for categories."""
    missing: Array
    named: Array
    """How many categories it takes."""
    # For each of those categories:
    codes: Array

    @classmethod
    def of(cls, splits: Sequence[Split | None]) -> "Splits":
        cut: list[float] = []
        named: list[int] = []
        made = [split for split in splits if split]
        for split in made:
            cut += split.cuts + (np.inf,) * (split.branches - len(split.cuts))
            named += [*map(len, split.groups)] + [0] * (split.branches - len(split.groups))
        return cls(
            np.array([split.column if split else NONE for split in splits], np.intp),
            np.array([split.branches if split else 0 for split in splits], np.intp),
            np.array([split.known_branches if split else 0 for split in splits], np.intp),
            np.array([bool(split and split.placed) for split in splits], bool),
            np.array(cut, float),
            np.fromiter(chain.from_iterable(split.missing for split in made), float),
            np.array(named, np.intp),
            np.fromiter((code for s in made for group in s.groups for code in group), np.intp),
        )

    @classmethod
    def joined(cls, parts: Sequence["Splits"]) -> "Splits":
        if len(parts) < 2:
            return parts[0] if parts else cls.of([])
        names = cls.__dataclass_fields__
        return cls(*(np.concatenate([getattr(part, name) for part in parts]) for name in names))

    @classmethod
    def scattered(cls, parts: Sequence[tuple[Array, "Splits"]], count: int) -> "Splits":
        """The splits of `count` nodes, from those of some of them. The others have none."""
        if len(parts) == 1 and np.array_equal(parts[0][0], np.arange(count)):
            return parts[0][1]
        source, taken = np.full(count, NONE), 0
        for nodes, _ in parts:
            source[nodes] = np.arange(taken, taken := taken + len(nodes))
        return cls.joined([splits for _, splits in parts]).take(source)

    def __len__(self) -> int:
        return len(self.column)

    def __getitem__(self, node: int) -> Split | None:
        if (column := self.column.item(node)) == NONE:
            return None
        start, known = self.start.item(node), self.known_branches.item(node)
        missing = tuple(self.missing[start : start + self.branches.item(node)].tolist())
        if not self.is_grouping.item(node):
            cuts = tuple(self.cut[start : start + known - 1].tolist())
            return Split(column, cuts, (), missing, self.placed.item(node))
        edges = self._code_edges[start : start + known + 1].tolist()
        groups = (tuple(self.codes[edges[at] : edges[at + 1]].tolist()) for at in range(known))
        return Split(column, (), tuple(groups), missing, self.placed.item(node))

    def made(self) -> Iterable[Split]:
        """The splits that there are, one by one."""
        return filter(None, map(self.__getitem__, where(self.branches).tolist()))

    def take(self, nodes: Array) -> "Splits":
        """The splits of some nodes. NONE among them gives a node with no split."""
        if not len(self):
            return Splits.of([None] * len(nodes))
        kept = nodes != NONE
        branches = self.branches.take(nodes) * kept
        at = ranges(self.start.take(nodes), branches)
        named, codes = self.named.take(at), self.codes
        if len(codes):
            codes = codes.take(ranges(self._code_edges.take(at), named))
        return Splits(
            np.where(kept, self.column.take(nodes), NONE),
            branches,
            self.known_branches.take(nodes) * kept,
            self.placed.take(nodes) & kept,
            self.cut.take(at),
            self.missing.take(at),
            named,
            codes,
        )

    @lazy
    def start(self) -> Array:
        """Where each node's branches begin."""
        return starts_of(self.branches)

    @lazy
    def node(self) -> Array:
        """Each branch's node."""
        return owners(self.branches)

    @lazy
    def is_grouping(self) -> Array:
        """Whether each node's split is of categories."""
        grouping = np.zeros(len(self), bool)
        grouping[self.node.take(where(self.named))] = True
        return grouping

    @lazy
    def shares_out(self) -> bool:
        """Whether a row with a missing value may take several branches."""
        return bool(((self.missing > 0) & (self.missing < 1)).any())

    def placed_branches(self) -> Array:
        """For each node, the branch in which its missing rows were placed, or else MISSING."""
        placed_in = where((self.missing == 1) & self.placed[self.node])
        nodes = self.node[placed_in]
        branch = np.full(len(self), MISSING)
        branch[nodes] = placed_in - self.start[nodes]
        return branch

    def branch_of(self, node: Array, values: Array, may_miss: bool = True) -> Array:
        """The branch that each value takes at its node, or MISSING. With no split it is 0."""
        first, *further = self._cuts
        branch: Array = (values > first.take(node)).astype(np.intp)
        for cuts in further:
            branch += values > cuts.take(node)
        if may_miss:
            branch -= np.isnan(values)  # NaN is above no cut, so this makes it MISSING
        if len(self.codes):
            at = where(self.is_grouping.take(node))
            branch[at] = self._group_of(node.take(at), values.take(at).astype(np.intp))
        return branch

    def settled(self, weights: Array, fractional: bool, fills: Mapping[int, float]) -> "Splits":
        """With a way for missing rows that follows from the known rows' weight in each branch.

        It is a share of every branch, the branch of the value that is filled in, or else the
        heaviest branch. Missing rows that were placed stay where they are.
        """
        if not len(weights):
            return self
        nodes = where(self.branches)
        start, branches = self.start.take(nodes), self.branches.take(nodes)
        most = np.maximum.reduceat(weights, start) * (1 - TOLERANCE)
        heavy = where(weights >= most.repeat(branches))
        chosen = heavy.take(heavy.searchsorted(start))
        if fills:
            values = np.array([fills.get(column, np.nan) for column in self.column[nodes].tolist()])
            filled = where(~np.isnan(values))
            branch = self.branch_of(nodes[filled], values[filled])
            chosen[filled] = np.where(branch == MISSING, chosen[filled], start[filled] + branch)
        missing = np.zeros(len(weights))
        missing[chosen] = 1
        if fractional:
            total = np.add.reduceat(weights, start).repeat(branches)
            missing = np.where(total > 0, ratio(weights, total), missing)
        placed = self.placed.repeat(self.branches)
        return replace(self, missing=np.where(placed, self.missing, missing))

    @lazy
    def _code_edges(self) -> Array:
        """Where each branch's categories begin, and where the last ones end."""
        return np.concatenate(([0], self.named.cumsum()))

    @lazy
    def _cuts(self) -> list[Array]:
        """Every node's first cut, then its second, and so on."""
        if len(self.cut) == 2 * len(self) and self.branches.all():  # all have two branches
            return [self.cut[::2].copy()]
        cut, count = np.append(self.cut, np.inf), (self.known_branches - 1) * ~self.is_grouping
        places = range(max(count.max(initial=1), 1))
        return [cut.take(np.where(at < count, self.start + at, -1)) for at in places]

    @lazy
    def _groups(self) -> tuple[int, Array | None, Array, Array]:
        """A number for each named (node, category) pair, and its branch.

        Gives the places that a node takes up, the pairs' numbers in order unless a table has a
        place for each, their branches, and each node's first place.
        """
        width = int(self.codes.max()) + 3  # with a place for the codes below, and for those above
        first = (self.is_grouping.cumsum() - 1) * width + 1
        branch = owners(self.named)
        node = self.node.take(branch)
        branch -= self.start.take(node)
        pairs = first.take(node) + self.codes
        if first[-1] + width > LOOKUP_PLACES:
            order = pairs.argsort()
            return width, pairs[order], branch[order], first
        table = np.full(first[-1] + width, MISSING, np.int32)
        table[pairs] = branch
        return width, None, table, first

    def _group_of(self, node: Array, codes: Array) -> Array:
        width, pairs, branch, first = self._groups
        asked = first.take(node) + np.minimum(codes, width - 2)
        if pairs is None:
            return branch.take(asked)
        found = np.minimum(pairs.searchsorted(asked), len(pairs) - 1)
        return np.where(pairs[found] == asked, branch[found], MISSING)
