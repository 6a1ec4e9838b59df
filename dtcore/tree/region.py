"""A leaf's rule, with the conditions on each column merged."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Protocol

from dtcore.tree.field import Field
from dtcore.tree.node import Node
from dtcore.tree.split import Branch, Listing, Split
from dtcore.tree.tree import Path


@dataclass(frozen=True)
class Region:
    """One column's part of a rule: the share of a row that gets through, by its value."""

    missing: float = 1.0
    """For a missing value, or a category that no split has `named`."""
    above: float = -math.inf
    up_to: float = math.inf
    named: frozenset[int] = frozenset()
    """The categories that some split on the way has put in a branch."""
    shares: tuple[tuple[int, float], ...] = ()
    """Those of them that get through, each with its share."""

    def through(self, split: Split, branch: int) -> "Region":
        return next(self.branches(split, [branch]))

    def branches(self, split: Split, wanted: Iterable[int]) -> Iterator["Region"]:
        """What is left of it in some branches. A wide split's categories are gathered once."""
        # A branch for the missing rows alone lies beyond the last bound, where no value is.
        bounds = (-math.inf, *split.cuts, math.inf, -math.inf)
        groups = (*split.groups, ())
        in_split = frozenset(chain.from_iterable(groups))
        named = self.named | in_split
        for branch in wanted:
            part = split.missing[branch]
            if split.groups:
                shares = [(code, self.share_of(code)) for code in groups[branch]]
                shares += [(code, own * part) for code, own in self.shares if code not in in_split]
                passing = sorted((code, share) for code, share in shares if share)
                yield Region(self.missing * part, named=named, shares=tuple(passing))
            else:
                above, up_to = max(self.above, bounds[branch]), min(self.up_to, bounds[branch + 1])
                yield Region(self.missing * part, above, up_to)

    @cached_property
    def _share_by_code(self) -> dict[int, float]:
        return dict(self.shares)

    def share_of(self, code: int) -> float:
        return self._share_by_code.get(code, 0.0) if code in self.named else self.missing

    @property
    def takes_numbers(self) -> bool:
        return self.above < self.up_to

    def whole_codes(self, field: Field) -> list[int]:
        if self.missing < 1:
            return [code for code, share in self.shares if share == 1]
        return [code for code in range(len(field.categories)) if self.share_of(code) == 1]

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
    waiting: list[tuple[Path, Node, dict[int, Region]]] = [((), root, {})]
    while waiting:
        path, node, region = waiting.pop()
        split = node.split
        if split is None or len(path) == max_depth:
            yield path, node, region
            continue
        last_first = range(split.branches)[::-1]
        below = region.get(split.column, Region()).branches(split, last_first)
        for branch, own in zip(last_first, below, strict=True):
            waiting.append(((*path, branch), node.children[branch], region | {split.column: own}))


def region_of(root: Node, path: Path) -> dict[int, Region]:
    return region_along(root.route(path))


def region_along(route: Iterable[Branch]) -> dict[int, Region]:
    region: dict[int, Region] = {}
    for split, branch in route:
        region[split.column] = region.get(split.column, Region()).through(split, branch)
    return region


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
