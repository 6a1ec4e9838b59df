"""A leaf's rule, with all the conditions on each column merged into one.

A route may test a column several times, as in `age ≤ 50` and then `age > 30`. The `Region` of that
column is what is left of its values: `30 < age ≤ 50`. A `Rule` has one for each tested column.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain

from dtcore.lazy import lazy
from dtcore.tree.field import Field
from dtcore.tree.node import Node
from dtcore.tree.schema import Schema
from dtcore.tree.split import Branch, CategoryList, Split
from dtcore.tree.tree import Path


@dataclass(frozen=True)
class Region:
    """One column's part of a rule: the share of a row that gets through, by its value.

    A share is 0 or 1, unless a split on the way shares out missing rows. A split treats a category
    that is in none of its groups as missing. `Region()` lets everything through.
    """

    missing: float = 1.0
    """The share for a missing value, or for a category that is not `named`."""
    above: float = -math.inf
    up_to: float = math.inf
    named: frozenset[int] = frozenset()
    """The categories that some split on the way has put in a branch."""
    shares: tuple[tuple[int, float], ...] = ()
    """The code and the share of each `named` category that gets through."""

    def through(self, split: Split, branch: int) -> "Region":
        """What is left of the region in one branch of a split."""
        return next(self.branches(split, [branch]))

    def branches(self, split: Split, wanted: Iterable[int]) -> Iterator["Region"]:
        """What is left of the region in each `wanted` branch. It is quicker than many `through`."""
        if not split.groups:
            # The last two bounds are an empty range, for a branch that has the missing rows alone.
            bounds = (-math.inf, *split.cuts, math.inf, -math.inf)
            for branch in wanted:
                yield Region(
                    missing=self.missing * split.missing[branch],
                    above=max(self.above, bounds[branch]),
                    up_to=min(self.up_to, bounds[branch + 1]),
                )
            return

        groups = (*split.groups, ())  # a branch for the missing rows alone has no category
        in_split = frozenset(chain.from_iterable(groups))
        named = self.named | in_split
        not_in_split = [(code, share) for code, share in self.shares if code not in in_split]
        for branch in wanted:
            missing_share = split.missing[branch]
            shares = [(code, self.share_of(code)) for code in groups[branch]]
            shares += [(code, share * missing_share) for code, share in not_in_split]
            passing = sorted((code, share) for code, share in shares if share)
            yield Region(self.missing * missing_share, named=named, shares=tuple(passing))

    def share_of(self, code: int) -> float:
        """The share of a row that gets through, if the row is in this category."""
        return self._share_by_code.get(code, 0.0) if code in self.named else self.missing

    @lazy
    def _share_by_code(self) -> dict[int, float]:
        return dict(self.shares)

    @property
    def takes_numbers(self) -> bool:
        """Whether any known number gets through."""
        return self.above < self.up_to

    def whole_codes(self, field: Field) -> list[int]:
        """The categories whose rows get through whole."""
        if self.missing < 1:
            return [code for code, share in self.shares if share == 1]
        return [code for code in range(len(field.categories)) if self.share_of(code) == 1]

    def describe(self, field: Field, has_missing: bool, most: int | None, bracketed: bool) -> str:
        """The region as a condition in words, which lists at most `most` categories.

        Missing values are mentioned only if the column `has_missing`. With `bracketed`, a
        condition that ends in `or missing` is put in brackets, so that it can stand beside others.
        """
        known = self._describe_known(field, has_missing, most)
        if known is None:
            return f"{field.name} {'is missing' if self.missing else 'has no possible value'}"
        if self.missing < 1 or not has_missing:
            return known
        return f"({known} or missing)" if bracketed else f"{known} or missing"

    def _describe_known(self, field: Field, has_missing: bool, most: int | None) -> str | None:
        """The condition on known values, or None if none of them gets through whole."""
        if field.kind != "category":
            if not self.takes_numbers:
                return None
            low = field.show(self.above) if math.isfinite(self.above) else ""
            high = field.show(self.up_to) if math.isfinite(self.up_to) else ""
            return _range_condition(field.name, low, high)
        codes = self.whole_codes(field)
        if len(codes) == len(field.categories) and has_missing:
            return f"{field.name} is not missing"
        if bounds := field.bounds(codes):
            return _range_condition(field.name, *bounds)
        if not codes:
            return None
        listing = CategoryList.shortest(codes, among=range(len(field.categories)))
        return f"{field.name} {listing.test(field, most)}"


def _range_condition(name: str, low: str, high: str) -> str:
    """The condition that a column is above `low` and at most `high`. A blank bound is open."""
    if low and high:
        return f"{low} < {name} ≤ {high}"
    if high:
        return f"{name} ≤ {high}"
    if low:
        return f"{name} > {low}"
    return f"{name} is not missing"


Rule = dict[int, Region]
"""All that it takes to reach a node: a region of each tested column, in the order of testing."""


def rule_in_words(schema: Schema, rule: Rule, most: int | None = None) -> str:
    """A rule as one line, such as `30 < age ≤ 50 and job = clerk`."""
    conditions = [
        region.describe(
            schema.fields[column],
            has_missing=column in schema.has_missing,
            most=most,
            bracketed=len(rule) > 1,
        )
        for column, region in rule.items()
    ]
    return " and ".join(conditions)


def rule_of(root: Node, path: Path) -> Rule:
    """The rule of the node at the end of a path."""
    return rule_along(root.route(path))


def rule_along(route: Iterable[Branch]) -> Rule:
    """The rule of the node at the end of a route."""
    rule: Rule = {}
    for split, branch in route:
        rule[split.column] = rule.get(split.column, Region()).through(split, branch)
    return rule


def rules_of_leaves(root: Node, max_depth: int | None = None) -> Iterator[tuple[Path, Node, Rule]]:
    """Every leaf, or node at `max_depth`, with its path and its rule, in reading order."""
    waiting: list[tuple[Path, Node, Rule]] = [((), root, {})]
    while waiting:
        path, node, rule = waiting.pop()
        split = node.split
        if split is None or len(path) == max_depth:
            yield path, node, rule
            continue
        last_to_first = range(split.branches)[::-1]
        narrowed = rule.get(split.column, Region()).branches(split, last_to_first)
        for branch, region in zip(last_to_first, narrowed, strict=True):
            below = rule | {split.column: region}
            waiting.append(((*path, branch), node.children[branch], below))
