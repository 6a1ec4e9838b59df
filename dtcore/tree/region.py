"""A leaf's rule, with the conditions on each column merged."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Protocol

from dtcore.columns.column import Field
from dtcore.tree.node import Node
from dtcore.tree.split import Branch, Listing, Split
from dtcore.tree.tree import Path


@dataclass(frozen=True)
class Region:
    """One column's part of a rule: the share of a row that gets through, by its value."""

    missing: float = 1.0
    """For a missing value, or a category that `codes` does not name."""
    above: float = -math.inf
    up_to: float = math.inf
    codes: tuple[tuple[int, float], ...] = ()

    def through(self, split: Split, branch: int) -> "Region":
        missing = self.missing * split.missing[branch]
        if split.groups:
            own = {c: float(b == branch) for b, group in enumerate(split.groups) for c in group}
            before = dict(self.codes)
            shares = (
                (code, before.get(code, self.missing) * own.get(code, split.missing[branch]))
                for code in sorted(own.keys() | before.keys())
            )
            return Region(missing, codes=tuple(pair for pair in shares if pair[1] != missing))
        # A branch for the missing rows alone lies beyond the last bound, where no value is.
        bounds = (-math.inf, *split.cuts, math.inf, -math.inf)
        return Region(missing, max(self.above, bounds[branch]), min(self.up_to, bounds[branch + 1]))

    @property
    def takes_numbers(self) -> bool:
        return self.above < self.up_to

    def whole_codes(self, field: Field) -> list[int]:
        shares = dict(self.codes)
        return [
            code for code in range(len(field.categories)) if shares.get(code, self.missing) == 1
        ]

    def describe(self, field: Field, has_missing: bool, most: int | None, bracketed: bool) -> str:
        """Missing values are named only where the data had any."""
        name, known = field.name, None
        if field.kind == "category":
            codes = self.whole_codes(field)
            if len(codes) == len(field.categories) and has_missing:
                known = f"{name} is not missing"
            elif bounds := field.bounds(codes):
                known = _between(name, *bounds)
            elif codes:
                listing = Listing.shortest(codes, among=range(len(field.categories)))
                known = f"{name} {listing.test(field, most)}"
        elif self.takes_numbers:
            ends = (field.show(x) if math.isfinite(x) else "" for x in (self.above, self.up_to))
            known = _between(name, *ends)
        if known is None:
            return f"{name} is missing" if self.missing else f"{name} has no possible value"
        if self.missing < 1 or not has_missing:
            return known
        return f"({known} or missing)" if bracketed else f"{known} or missing"


def _between(name: str, low: str, high: str) -> str:
    if high:
        return f"{low + ' < ' if low else ''}{name} ≤ {high}"
    return f"{name} > {low}" if low else f"{name} is not missing"


def regions(
    root: Node, max_depth: int | None = None
) -> Iterator[tuple[Path, Node, dict[int, Region]]]:
    """Every leaf, or node at the greatest depth, with what it takes to reach it."""
    trail: list[dict[int, Region]] = [{}]
    for path, node, parent in root.walk(max_depth):
        if path and parent.split:
            trail[len(path) :] = [_further(trail[len(path) - 1], parent.split, path[-1])]
        if not node.children or len(path) == max_depth:
            yield path, node, trail[-1]


def region_of(root: Node, path: Path) -> dict[int, Region]:
    return region_along(root.route(path))


def region_along(route: Iterable[Branch]) -> dict[int, Region]:
    region: dict[int, Region] = {}
    for split, branch in route:
        region = _further(region, split, branch)
    return region


def _further(region: dict[int, Region], split: Split, branch: int) -> dict[int, Region]:
    return region | {split.column: region.get(split.column, Region()).through(split, branch)}


class _Columns(Protocol):
    """A schema, as far as a rule needs it."""

    @property
    def fields(self) -> tuple[Field, ...]: ...

    @property
    def has_missing(self) -> frozenset[int]: ...


def rule(schema: _Columns, region: dict[int, Region], most: int | None = None) -> str:
    parts = [
        own.describe(schema.fields[c], c in schema.has_missing, most, len(region) > 1)
        for c, own in region.items()
    ]
    return " and ".join(parts)
