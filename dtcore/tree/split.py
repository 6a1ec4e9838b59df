"""A split: a small value that says which branch each row takes."""

import math
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import NamedTuple

from dtcore.columns.column import Field
from dtcore.util import text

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
