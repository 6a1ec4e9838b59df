"""How a tree's leaves become SQL, for the export and for the queries that count in a database.

Each leaf is given a value, such as its class in quotes. `TreeSql.tree` then writes a CASE that
gives every row the value of its leaf:

    CASE
      WHEN duration <= 24 THEN CASE
        WHEN purpose IN ('car', 'repairs') THEN 'good'
        ELSE 'bad'
      END
      ELSE 'bad'
    END

A test on NULL is never true, so the ELSE is the branch that takes the missing values. Under ID3 and
C4.5 no branch does: such a row is *shared out* between the branches, and the CASE gives it NULL.
`TreeSql.averages` writes the sum that predicts for those rows.

How one column is tested depends on how the table holds it, and is left to a subclass: `Conditions`
in export/sql_columns.py for the export, and `SqlColumns` in database/columns.py for counting. All
else is SQL that SQLite, DuckDB and PostgreSQL read alike.
"""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from itertools import accumulate, pairwise

import numpy as np

from dtcore import text
from dtcore.arrays import TOLERANCE, Array
from dtcore.errors import DtreeError
from dtcore.tree.field import Field
from dtcore.tree.node import Node
from dtcore.tree.region import Region, rules_of_leaves
from dtcore.tree.split import Split

# SQLite's parser overflows at about 24 nested CASEs, and at expressions 1,000 operators deep.
# Below this depth a subtree becomes one flat CASE, and longer chains are bracketed in groups.
NESTED_DEPTH = 8
LONGEST_CHAIN = 40
# An average stands deeper in its query than a plain tree does, so it has less room to nest.
AVERAGED_DEPTH = NESTED_DEPTH - 3

ALWAYS = "1 = 1"
NEVER = "1 = 0"

Whens = list[tuple[str, str]]
"""The conditions of a CASE, each with its result."""
Rule = dict[int, Region]
"""What it takes to reach a node: a region of each column that is split on the way to it."""
Figures = Callable[[Array], Array]
"""Gives some figures of a node, such as its classes' rates, from its statistics."""


class TreeSql(ABC):
    """Builds a tree's expressions from four tests of a single column."""

    fields: Sequence[Field]

    @abstractmethod
    def is_missing(self, field: Field) -> str:
        """The condition that a cell is missing."""

    @abstractmethod
    def within(self, field: Field, region: Region) -> str:
        """The condition that a number or a date is known, and lies in a region."""

    @abstractmethod
    def among(self, field: Field, codes: Collection[int]) -> str:
        """The condition that a cell is one of some categories."""

    @abstractmethod
    def outside(self, field: Field, codes: Collection[int]) -> str:
        """The condition that a cell is another category, an unseen one, or missing."""

    # Rows that reach one leaf whole

    def leaf_case(self, node: Node, values: Sequence[str], depth: int = 0) -> str:
        """The CASE that gives a row its leaf's value, or NULL if the row is shared out.

        `values` has one for each leaf below the node, in reading order. `depth` is the number of
        CASEs that this one stands in.
        """
        if node.split and depth >= NESTED_DEPTH:
            return self._flat_tree(node, values, depth)
        whens: Whens = []
        while split := node.split:
            values_by_branch = _divided(values, node)
            nested = {
                branch: self.leaf_case(child, values_by_branch[branch], depth + 1)
                for branch, child in enumerate(node.children)
                if branch != split.missing_branch
            }
            whens += self._by_branch(split, nested)
            if split.missing_branch is None:
                return case_on_lines(whens, None, depth)
            # The branch for the missing needs no condition, so its splits go on in this CASE.
            node = node.children[split.missing_branch]
            values = values_by_branch[split.missing_branch]
        return case_on_lines(whens, values[0], depth)

    def _flat_tree(self, node: Node, values: Sequence[str], depth: int) -> str:
        """One CASE with no other inside it, in which each leaf has its whole rule."""
        conditions = [self.meets(rule) for _, _, rule in rules_of_leaves(node)]
        return case_on_lines(list(zip(conditions, values, strict=True)), None, depth)

    def _by_branch(self, split: Split, results: Mapping[int, str]) -> Whens:
        """The conditions that give some branches' known values their results."""
        field = self.fields[split.column]
        branches = [branch for branch in results if branch < split.known_branches]
        if not split.groups:
            tests = [self.within(field, region) for region in Region().branches(split, branches)]
            return [(test, results[branch]) for test, branch in zip(tests, branches, strict=True)]
        codes_by_result = defaultdict[str, list[int]](list)  # these share one condition
        for branch in branches:
            codes_by_result[results[branch]] += split.groups[branch]
        return [
            (self.among(field, sorted(codes)), result) for result, codes in codes_by_result.items()
        ]

    def meets(self, rule: Rule) -> str:
        """The condition under which a row meets a rule whole."""
        tests = [self.passes(self.fields[column], region) for column, region in rule.items()]
        return chained(" AND ", tests)

    def passes(self, field: Field, region: Region) -> str:
        """The condition under which a row's whole weight reaches a column's region."""
        takes_missing = region.missing >= 1
        if field.kind == "category":
            codes = region.whole_codes(field)
            if takes_missing:
                return self.outside(field, region.named.difference(codes))
            return self.among(field, codes)
        is_within = self.within(field, region)
        if not takes_missing:
            return is_within
        is_missing = self.is_missing(field)
        if is_within == NEVER:
            return is_missing
        if is_missing == NEVER:
            return is_within
        return f"({is_within} OR {is_missing})"

    # Rows that are shared out

    def share_factors(self, rule: Rule) -> list[str]:
        """The factors, one for each column, of the share of a row that meets a rule."""
        return [self._share(self.fields[column], region) for column, region in rule.items()]

    def _share(self, field: Field, region: Region) -> str:
        """The expression for the share of a row's weight that reaches a column's region."""
        if field.kind == "category":
            codes_by_share = defaultdict(list)
            for code, share in region.shares:
                codes_by_share[share].append(code)
            whens = [(self.among(field, codes), share) for share, codes in codes_by_share.items()]
            is_missing = self.outside(field, region.named)
        else:
            whens = [(self.within(field, region), 1.0)]
            is_missing = self.is_missing(field)
        if region.missing:
            whens.append((is_missing, region.missing))
        return case([(test, float_literal(share)) for test, share in whens], "0e0")

    def averages(self, root: Node, figures: Figures) -> list[str]:
        """Each of the leaves' figures, averaged by the share of the row that reaches each leaf."""
        at_root = figures(root.basis)
        if root.split is None:
            return [float_literal(figure) for figure in at_root]
        sums = self._averages(root, figures, depth=0)
        return [sums.get(index, "0e0") for index in range(len(at_root))]

    def _averages(self, top: Node, figures: Figures, depth: int) -> dict[int, str]:
        """The averages below a split, by the index of their figure, unless they are always 0.

        A split's average is the sum of its branches', each times its share of the row. So the query
        grows as the tree does, and skips a subtree that the row does not reach. From
        `AVERAGED_DEPTH` on the sum is multiplied out, into a term for each split that has leaves.
        """
        terms = defaultdict[int, list[str]](list)
        waiting: list[tuple[Node, Rule]] = [(top, {})]
        while waiting:
            node, rule = waiting.pop()
            split = node.split
            assert split is not None
            for index, term in self._terms_of_leaves(node, split, rule, figures).items():
                terms[index].append(term)

            inner = [branch for branch, child in enumerate(node.children) if child.split]
            inner_regions = rule.get(split.column, Region()).branches(split, inner)
            for branch, region in zip(inner, inner_regions, strict=True):
                child = node.children[branch]
                if depth == AVERAGED_DEPTH:
                    waiting.append((child, rule | {split.column: region}))
                    continue
                for index, average in self._averages(child, figures, depth + 1).items():
                    terms[index].append(self._weighted(split, region, average, depth))
        plus = f"{_new_line(depth + 2)}+ "
        return {index: chained(plus, summands) for index, summands in terms.items()}

    def _terms_of_leaves(
        self, node: Node, split: Split, rule: Rule, figures: Figures
    ) -> dict[int, str]:
        """What the node's children that are leaves add to each average."""
        is_leaf = np.array([child.split is None for child in node.children])
        # This is (figures, branches), with 0 for a branch that is split further.
        of_leaves = np.array([figures(child.basis) for child in node.children]).T * is_leaf
        shares = self.share_factors(rule)
        return {
            index: chained(" * ", [self._expected(split, by_branch), *shares])
            for index, by_branch in enumerate(of_leaves)
            if by_branch.any()
        }

    def _expected(self, split: Split, by_branch: Array) -> str:
        """The number of the row's branch or, for a missing value, the branches' average."""
        otherwise = float_literal(np.dot(split.missing, by_branch))
        literals = enumerate(map(float_literal, by_branch.tolist()))
        differing = {branch: literal for branch, literal in literals if literal != otherwise}
        return case(self._by_branch(split, differing), otherwise)

    def _weighted(self, split: Split, branch: Region, value: str, depth: int) -> str:
        """A branch's value times its share of the row. With no share, it is not worked out."""
        field = self.fields[split.column]
        is_whole = self.passes(field, branch)
        share_if_reached = case([(is_whole, "1e0")], float_literal(branch.missing))
        return (
            f"CASE WHEN {self._share(field, branch)} = 0 THEN 0e0 ELSE{_new_line(depth + 4)}{value}"
            f"{_new_line(depth + 3)}END * {share_if_reached}"
        )


def _divided(values: Sequence[str], node: Node) -> list[Sequence[str]]:
    """The values of a node's leaves, divided among its children."""
    edges = accumulate((child.leaves for child in node.children), initial=0)
    return [values[start:stop] for start, stop in pairwise(edges)]


# The pieces that expressions are made of


def case(whens: Iterable[tuple[object, object]], otherwise: object = None, of: str = "") -> str:
    """A CASE on one line. It tests conditions or, with `of`, that expression's values."""
    parts = [f"WHEN {condition} THEN {result}" for condition, result in whens]
    if not parts:
        return "NULL" if otherwise is None else str(otherwise)
    if otherwise is not None:
        parts.append(f"ELSE {otherwise}")
    start = f"CASE {of}" if of else "CASE"
    return " ".join([start, *parts, "END"])


def case_on_lines(whens: Whens, otherwise: str | None, depth: int = 0) -> str:
    """A CASE with a line for each condition."""
    if not whens:
        return otherwise or "NULL"
    lines = [f"WHEN {condition} THEN {result}" for condition, result in whens]
    if otherwise:
        lines.append(f"ELSE {otherwise}")
    return _new_line(depth + 1).join(["CASE", *lines]) + _new_line(depth) + "END"


def _new_line(depth: int) -> str:
    return "\n" + "  " * (depth + 1)


def first_largest(values: Sequence[str], results: Sequence[str]) -> str:
    """The result for the first of some values that is the largest, up to rounding."""
    whens: Whens = []
    for index, value in enumerate(values[:-1]):
        beats_later = [f"{value} >= {later} - {TOLERANCE}" for later in values[index + 1 :]]
        whens.append((chained(" AND ", beats_later), results[index]))
    return case_on_lines(whens, results[-1])


def chained(operator: str, terms: list[str]) -> str:
    """Terms joined by an operator, and bracketed in groups if they are many."""
    while len(terms) > LONGEST_CHAIN:
        starts = range(0, len(terms), LONGEST_CHAIN)
        terms = [f"({operator.join(terms[start : start + LONGEST_CHAIN])})" for start in starts]
    return operator.join(terms)


def quoted_name(name: str) -> str:
    return _quoted(name, '"')


def string_literal(words: str) -> str:
    return _quoted(words, "'")


def _quoted(words: str, quote: str) -> str:
    if "\0" in words:
        raise DtreeError(f"SQL cannot hold the NUL character in '{text.visible(words)}'.")
    return quote + words.replace(quote, quote * 2) + quote


def float_literal(value: float) -> str:
    """A float literal. It has an exponent, or DuckDB reads a decimal and converts it inexactly."""
    digits = text.exact(value)
    return digits if "e" in digits else digits + "e0"
