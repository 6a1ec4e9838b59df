"""A split: a small value that says which branch each row takes."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from decimal import Context, Decimal
from typing import NamedTuple

import numpy as np

from dtcore.algorithm.criteria import TOLERANCE
from dtcore.columns.column import Field
from dtcore.util import text
from dtcore.util.arrays import Array

_DECIMALS = Context(prec=40)
_POWERS = np.array([float(10**power) for power in range(23)])  # those that a float holds exactly
_DAY, _SECOND = 86_400_000_000, 1_000_000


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

    def settled(self, weights: Sequence[float], method: str, fill: float | None) -> "Split":
        """With a way for missing rows that follows from the known rows' weight in each branch."""
        if self.placed:
            return self
        total = sum(weights)
        if method == "fractional" and total > 0:
            missing = tuple(weight / total for weight in weights)
        else:
            branch = None if fill is None else self.branch_of(fill)
            if branch is None:
                heavy = max(weights) * (1 - TOLERANCE)
                branch = next(b for b, weight in enumerate(weights) if weight >= heavy)
            missing = one_hot(branch, len(weights))
        return Split(self.column, self.cuts, self.groups, missing)

    def test(self, field: Field, branch: int, most: int | None = None) -> str:
        """What a branch asks of the column, such as `≤ 2.5`, naming at `most` some categories."""
        if branch >= self.known_branches:
            return "is missing"
        if self.known_branches == 1:
            return "is not missing"
        if self.groups:
            names = [field.categories[code] for code in self.groups[branch]]
            test = f"= {names[0]}" if len(names) == 1 else f"in {{{text.listed(names, most)}}}"
        else:
            above = [f"> {field.show(cut)}" for cut in self.cuts[max(branch - 1, 0) : branch]]
            below = [f"≤ {field.show(cut)}" for cut in self.cuts[branch : branch + 1]]
            test = " and ".join(above + below)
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
        return f"({self.branches} branches)"

    def title(self, field: Field, most: int | None = None) -> str:
        return f"{field.name} {self.summary(field, most)}"


PAIRS = ((1.0, 0.0), (0.0, 1.0))  # shared, since nearly every split has one of them


def one_hot(branch: int, branches: int) -> tuple[float, ...]:
    return PAIRS[branch] if branches == 2 else tuple(float(b == branch) for b in range(branches))


def is_32_bit(value: float) -> bool:
    """Whether a 32-bit number is written so. It is then the one nearest to this value."""
    return abs(value) < 1e38 and float(str(np.float32(value))) == value


def is_above_in_32_bits(threshold: float) -> bool:
    """Whether a column of 32-bit numbers holds it as a little more, as it does 1.7."""
    return is_32_bit(threshold) and float(np.float32(threshold)) > threshold


def midpoints(below: Array, above: Array, date: bool = False) -> list[float]:
    """Finite thresholds t with below ≤ t < above: halfway, as one would work it out on paper.

    It is NaN where `above` is. Most are found at once, by rounding away the error in the last
    place, where 15 digits of the larger neighbour can be scaled exactly to a whole number.
    """
    with np.errstate(all="ignore"):
        larger, middle = np.maximum(np.abs(below), np.abs(above)), below / 2 + above / 2
        places = 14 - np.floor(np.log10(larger))
        scale = _POWERS.take(np.nan_to_num(places).astype(int), mode="clip")
        short = np.rint(middle * scale) / scale + 0.0
        middle = np.where(np.abs(short - middle) <= np.spacing(larger), short, middle)
    found = (places >= 0) & (places < len(_POWERS)) & (below <= middle) & (middle < above)
    thresholds: list[float] = middle.tolist()
    for index in np.flatnonzero((date | ~found) & ~np.isnan(above)).tolist():
        thresholds[index] = _midpoint(float(below[index]), float(above[index]), date)
    return thresholds


def _midpoint(below: float, above: float, date: bool) -> float:
    if math.isinf(above):
        return below if math.isfinite(below) else 0.0
    if math.isinf(below):
        return max(above - max(1.0, abs(above)), math.nextafter(below, 0))
    if date:
        half = (int(below) + int(above)) // 2
        middle = float(next(t for u in (_DAY, _SECOND, 1000, 1) if (t := half - half % u) >= below))
    else:
        total = _DECIMALS.add(Decimal(repr(below)), Decimal(repr(above)))
        middle = float(_DECIMALS.divide(total, 2))
    return middle if middle < above else below
