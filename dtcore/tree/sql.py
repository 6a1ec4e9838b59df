"""A tree's conditions as SQL, for the export and for the queries that count in a database."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from itertools import accumulate

import numpy as np

from dtcore import text
from dtcore.arrays import TOLERANCE, Array, where
from dtcore.errors import DtreeError
from dtcore.tree.field import Field
from dtcore.tree.node import Node
from dtcore.tree.region import Region, regions
from dtcore.tree.split import Split

# Names and values as SQL that SQLite, DuckDB and PostgreSQL all read alike.


# SQLite's parser overflows at about 24 nested CASEs, and at expressions 1,000 operators deep.
# Below this depth a subtree becomes one flat CASE, and long chains are bracketed in groups.
NESTED_DEPTH = 8
CHAIN = 40
ALWAYS, NEVER = "1 = 1", "1 = 0"


def chained(operator: str, terms: list[str]) -> str:
    while len(terms) > CHAIN:
        terms = [f"({operator.join(terms[at : at + CHAIN])})" for at in range(0, len(terms), CHAIN)]
    return operator.join(terms)


def case(whens: Iterable[tuple[object, object]], otherwise: object = None, of: str = "") -> str:
    """A CASE of conditions or, with `of`, of that expression's values."""
    listed = "".join(f" WHEN {when} THEN {then}" for when, then in whens)
    if not listed:
        return "NULL" if otherwise is None else str(otherwise)
    return f"CASE{of and ' ' + of}{listed}{'' if otherwise is None else f' ELSE {otherwise}'} END"


def _quoted(words: str, quote: str) -> str:
    if "\0" in words:
        raise DtreeError(f"SQL cannot hold the NUL character in '{text.visible(words)}'.")
    return quote + words.replace(quote, quote * 2) + quote


def quoted_name(name: str) -> str:
    return _quoted(name, '"')


def string_literal(words: str) -> str:
    return _quoted(words, "'")


def float_literal(value: float) -> str:
    """A float literal. It has an exponent, or DuckDB reads a decimal and converts it inexactly."""
    digits = text.exact(value)
    return digits if "e" in digits else digits + "e0"


# An average stands deeper in its query than a plain tree does, so it has less room to nest.
AVERAGED_DEPTH = NESTED_DEPTH - 3
Whens = list[tuple[str, str]]
"""Conditions, each with its result."""


class TreeSql(ABC):
    """Builds a tree's expressions from four tests of a single column."""

    fields: Sequence[Field]

    @abstractmethod
    def is_missing(self, field: Field) -> str: ...

    @abstractmethod
    def within(self, field: Field, region: Region) -> str:
        """The condition that a number or a date is known, and lies in a region."""

    @abstractmethod
    def among(self, field: Field, codes: Collection[int]) -> str:
        """The condition that a cell is one of some categories."""

    @abstractmethod
    def outside(self, field: Field, codes: Collection[int]) -> str:
        """The condition that it is not: it is another one, an unseen one, or missing."""

    def tree(self, node: Node, values: Sequence[str], depth: int = 0) -> str:
        """Of a value for each leaf, that of the leaf that a row reaches whole, or else NULL.

        The branch that takes the missing values needs no condition, so its own splits go on in the
        same CASE. The others nest, to a fixed depth. Below that, each leaf has its whole rule.
        """
        if node.split and depth >= NESTED_DEPTH:
            rules = (self.all_of(region) for _, _, region in regions(node))
            return laid_out([*zip(rules, values, strict=True)], None, depth)
        whens, first = Whens(), 0
        while split := node.split:
            last = split.missing_branch
            starts = [*accumulate((child.leaves for child in node.children), initial=first)]
            below = {
                branch: self.tree(child, values[starts[branch] : starts[branch + 1]], depth + 1)
                for branch, child in enumerate(node.children)
                if branch != last
            }
            whens += self._by_branch(split, below)
            if last is None:
                return laid_out(whens, None, depth)
            node, first = node.children[last], starts[last]
        return laid_out(whens, values[first], depth)

    def _by_branch(self, split: Split, results: Mapping[int, str]) -> Whens:
        """The conditions for some branches' known values. Categories with one result share one."""
        field = self.fields[split.column]
        results = {branch: own for branch, own in results.items() if branch < split.known_branches}
        if not split.groups:
            tests = (self.within(field, own) for own in Region().branches(split, results))
            return [*zip(tests, results.values(), strict=True)]
        codes = defaultdict[str, list[int]](list)
        for branch, result in results.items():
            codes[result] += split.groups[branch]
        return [(self.among(field, sorted(own)), result) for result, own in codes.items()]

    def all_of(self, region: dict[int, Region]) -> str:
        tests = [self.passes(self.fields[column], own) for column, own in region.items()]
        return chained(" AND ", tests)

    def passes(self, field: Field, region: Region) -> str:
        """The condition under which a row's whole weight reaches a column's region."""
        if field.kind == "category":
            whole = region.whole_codes(field)
            if region.missing < 1:
                return self.among(field, whole)
            return self.outside(field, region.named.difference(whole))
        known = self.within(field, region)
        if region.missing < 1:
            return known
        missing = self.is_missing(field)
        if NEVER in (known, missing):
            return missing if known == NEVER else known
        return f"({known} OR {missing})"

    def share(self, field: Field, region: Region) -> str:
        """The expression for the share of a row's weight that reaches a column's region."""
        if field.kind == "category":
            alike = defaultdict(list)
            for code, share in region.shares:
                alike[share].append(code)
            whens = [(self.among(field, codes), share) for share, codes in alike.items()]
            is_missing = self.outside(field, region.named)
        else:
            whens, is_missing = [(self.within(field, region), 1)], self.is_missing(field)
        if region.missing:
            whens.append((is_missing, region.missing))
        return case([(test, float_literal(share)) for test, share in whens], "0e0")

    def shares(self, region: dict[int, Region]) -> list[str]:
        """The factors of the share of a row that reaches a region."""
        return [self.share(self.fields[column], own) for column, own in region.items()]

    def averages(self, root: Node, figures: Callable[[Array], Array]) -> list[str]:
        """The leaves' figures, each leaf counted by the share of the row that reaches it."""
        if root.split is None:
            return [*map(float_literal, figures(root.basis))]
        sums = self._averages(root, figures, 0)
        return [sums.get(index, "0e0") for index in range(len(figures(root.basis)))]

    def _averages(self, top: Node, figures: Callable[[Array], Array], depth: int) -> dict[int, str]:
        """Those that are not always 0, by their index.

        A split's average is the sum of its branches', each times its share of the row. So the query
        grows as the tree does, and skips a subtree that the row does not reach. Below a fixed
        depth the sum is multiplied out, into a term for each split that has leaves.
        """
        terms, waiting = defaultdict[int, list[str]](list), [(top, dict[int, Region]())]
        while waiting:
            node, region = waiting.pop()
            split = node.split
            assert split is not None
            is_leaf = np.array([child.split is None for child in node.children])
            of_leaves = np.array([figures(child.basis) for child in node.children]).T * is_leaf
            shares = self.shares(region)
            for index in where(of_leaves.any(axis=1)).tolist():
                factors = [self._expected(split, of_leaves[index]), *shares]
                terms[index].append(chained(" * ", factors))
            inner = where(~is_leaf).tolist()
            below = region.get(split.column, Region()).branches(split, inner)
            for branch, own in zip(inner, below, strict=True):
                child = node.children[branch]
                if depth == AVERAGED_DEPTH:
                    waiting.append((child, region | {split.column: own}))
                    continue
                for index, average in self._averages(child, figures, depth + 1).items():
                    terms[index].append(self._weighted(split, own, average, depth))
        return {index: chained(f"{_line(depth + 2)}+ ", own) for index, own in terms.items()}

    def _weighted(self, split: Split, branch: Region, value: str, depth: int) -> str:
        """A branch's value times its share of the row. With no share, it is not worked out."""
        field = self.fields[split.column]
        share_if_reached = case(
            [(self.passes(field, branch), "1e0")], float_literal(branch.missing)
        )
        return (
            f"CASE WHEN {self.share(field, branch)} = 0 THEN 0e0 ELSE{_line(depth + 4)}{value}"
            f"{_line(depth + 3)}END * {share_if_reached}"
        )

    def _expected(self, split: Split, numbers: Array) -> str:
        """Of a number for each branch, that of the row's branch or, with none, their average."""
        otherwise = float_literal(np.dot(split.missing, numbers))
        literals = enumerate(map(float_literal, numbers.tolist()))
        differing = {branch: number for branch, number in literals if number != otherwise}
        return case(self._by_branch(split, differing), otherwise)


def laid_out(whens: Whens, otherwise: str | None, depth: int = 0) -> str:
    """A CASE with a line for each condition."""
    if not whens:
        return otherwise or "NULL"
    lines = [f"WHEN {condition} THEN {result}" for condition, result in whens]
    lines += [f"ELSE {otherwise}"] if otherwise else []
    return f"CASE{''.join(_line(depth + 1) + line for line in lines)}{_line(depth)}END"


def _line(depth: int) -> str:
    return "\n" + "  " * (depth + 1)


def first_largest(values: Sequence[str], results: Sequence[str]) -> str:
    """The result for the first of some values that is the largest, up to rounding."""
    whens = Whens()
    for index, own in enumerate(values[:-1]):
        ahead = [f"{own} >= {later} - {TOLERANCE}" for later in values[index + 1 :]]
        whens.append((chained(" AND ", ahead), results[index]))
    return laid_out(whens, results[-1])
