"""How a tree's leaves become SQL, for the export and for the queries that count in a database.

Take this tree, whose training rows divided evenly at both splits:

    age ≤ 34
        job = a    predicts 0
        job = b    predicts 4
    age > 34       predicts 10

**A row that reaches one leaf.** The caller writes a value for each leaf as a literal: its
prediction, its number or a rate. `TreeSql.leaf_case` puts each value behind the tests that lead to
its leaf. A test on NULL is never true, so the branch that takes a split's missing values has no
test, and is left to the ELSE. Here those are the first branches:

    CASE
      WHEN age > 34 THEN 10e0
      WHEN job = 'b' THEN 4e0
      ELSE 0e0
    END

**A row that is shared out.** Under ID3 and C4.5 no one branch takes the missing values. Then every
branch has a test, a split on the way becomes a CASE within the CASE, and such a row gets NULL:

    CASE
      WHEN age <= 34 THEN CASE
        WHEN job = 'a' THEN 0e0
        WHEN job = 'b' THEN 4e0
      END
      WHEN age > 34 THEN 10e0
    END

That row goes down all the branches, in the shares that the training rows did. It gets the average
of the leaves that it reaches, which `TreeSql.averages` writes, and the caller joins the two with
COALESCE. A split's average is a sum. Its first term covers all the branches that are leaves, and
counts the other branches as 0. Each branch that is split further then adds a term of its own:

    CASE WHEN age <= 34 THEN 0e0 WHEN age > 34 THEN 10e0 ELSE 5e0 END
    + CASE WHEN CASE WHEN age <= 34 THEN 1e0 WHEN age IS NULL THEN 0.5e0 ELSE 0e0 END = 0 THEN 0e0
      ELSE CASE WHEN job = 'a' THEN 0e0 WHEN job = 'b' THEN 4e0 ELSE 2e0 END
      END * CASE WHEN age <= 34 THEN 1e0 ELSE 0.5e0 END

The second line is a guard, which gives 0 if the row has no share of the branch age ≤ 34. The third
is the average of that branch, and the fourth multiplies by the row's share of it. So a row with job
b and no age gets 5 + 4 · 0.5 = 7.

**The test of one column**, such as `age <= 34`, depends on how the table holds the column. So it
is left to a subclass: `Conditions` in export/sql_columns.py for the export, and `SqlColumns` in
database/columns.py for counting. All else is SQL that SQLite, DuckDB and PostgreSQL read alike.
"""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import accumulate, pairwise

import numpy as np

from dtcore import text
from dtcore.arrays import TOLERANCE, Array
from dtcore.errors import DtreeError
from dtcore.tree.field import Field
from dtcore.tree.node import Node
from dtcore.tree.predict import Figures
from dtcore.tree.region import Region, Rule, rules_of_leaves
from dtcore.tree.split import Split

# SQLite's parser overflows at about 24 nested CASEs, and at expressions 1,000 operators deep.
# So a subtree at NESTED_DEPTH becomes one flat CASE, and a long chain is bracketed in groups.
NESTED_DEPTH = 8
LONGEST_CHAIN = 40
# An average stands deeper in its query than a plain tree does, so it has less room to nest.
AVERAGED_DEPTH = NESTED_DEPTH - 3

ALWAYS = "1 = 1"
NEVER = "1 = 0"

Whens = list[tuple[str, str]]
"""The conditions of a CASE, each with its result."""


class TreeSql(ABC):
    """Builds a tree's expressions from four tests of a single column.

    A `Region` is the values of one column that get through some splits, such as 30 < age ≤ 50,
    with the share of a missing value that does. A `Rule` is all that it takes to reach a node: a
    region of each column that is split on the way. A category is known by its code, and a region's
    `named` categories are those in any group of its splits. All others count as missing.
    """

    fields: Sequence[Field]

    @abstractmethod
    def is_missing(self, field: Field) -> str:
        """The condition that a cell is missing, such as `age IS NULL`."""

    @abstractmethod
    def within(self, field: Field, region: Region) -> str:
        """The condition that a number or a date is in a region: `age > 30 AND age <= 50`."""

    @abstractmethod
    def among(self, field: Field, codes: Collection[int]) -> str:
        """The condition that a cell is one of some categories: `job IN ('a', 'b')`."""

    @abstractmethod
    def outside(self, field: Field, codes: Collection[int]) -> str:
        """The condition that a cell is none of them: `(job NOT IN ('a', 'b') OR job IS NULL)`."""

    # A row that reaches one leaf

    def leaf_case(self, node: Node, values: Sequence[str], depth: int = 0) -> str:
        """The CASE that gives a row its leaf's value, or NULL if the row is shared out.

        `values` has one for each leaf below the node, in reading order. `depth` is the number of
        CASEs that this one stands in.
        """
        if node.split and depth >= NESTED_DEPTH:  # too deep to nest: each leaf gets its whole rule
            conditions = [self.meets(rule) for _, _, rule in rules_of_leaves(node)]
            return case_on_lines(list(zip(conditions, values, strict=True)), None, depth)

        whens: Whens = []
        while split := node.split:
            edges = accumulate((child.leaves for child in node.children), initial=0)
            values_by_branch = [values[start:stop] for start, stop in pairwise(edges)]
            results = {
                branch: self.leaf_case(child, values_by_branch[branch], depth + 1)
                for branch, child in enumerate(node.children)
                if branch != split.missing_branch
            }
            whens += self._branch_whens(split, results)
            if split.missing_branch is None:
                return case_on_lines(whens, None, depth)
            # The branch for the missing needs no test, so its splits go on in this CASE.
            node = node.children[split.missing_branch]
            values = values_by_branch[split.missing_branch]
        return case_on_lines(whens, values[0], depth)

    def _branch_whens(self, split: Split, results: Mapping[int, str]) -> Whens:
        """A WHEN for each branch in `results`. The tests match known values only."""
        field = self.fields[split.column]
        branches = [branch for branch in results if branch < split.known_branches]
        if not split.groups:
            return [
                (self.within(field, Region().through(split, branch)), results[branch])
                for branch in branches
            ]
        codes_by_result = defaultdict[str, list[int]](list)  # branches that agree share one test
        for branch in branches:
            codes_by_result[results[branch]] += split.groups[branch]
        return [
            (self.among(field, sorted(codes)), result) for result, codes in codes_by_result.items()
        ]

    def meets(self, rule: Rule) -> str:
        """The condition that a row meets a rule, and is not shared out on the way."""
        tests = [self.passes(self.fields[column], region) for column, region in rule.items()]
        return chained(" AND ", tests)

    def passes(self, field: Field, region: Region) -> str:
        """The condition that the whole of a row gets through one column's region."""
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

    # A row that is shared out

    def averages(self, root: Node, figures_of: Figures) -> list[str]:
        """The SQL for each figure's average over the leaves, weighted by the row's shares."""
        at_root = figures_of(root.basis)
        if root.split is None:
            return [float_literal(figure) for figure in at_root]
        averages = self._averages_below(root, figures_of, depth=0)
        return [averages.get(figure, "0e0") for figure in range(len(at_root))]

    def _averages_below(self, top: Node, figures_of: Figures, depth: int) -> dict[int, str]:
        """The averages of the subtree at `top`, by figure. A figure that is always 0 is left out.

        Usually the loop runs once, for `top`, and each branch's average is nested inside its term,
        so that the query grows only as the tree does. At `AVERAGED_DEPTH` nothing more may nest.
        The loop then visits every split further down, and adds that split's term for leaves to
        the same sum, times the share of the row that reaches the split from `top`.
        """
        terms = defaultdict[int, list[str]](list)
        waiting: list[tuple[Node, Rule]] = [(top, {})]
        while waiting:
            node, rule = waiting.pop()
            split = node.split
            assert split is not None

            # This is (figures, branches), with 0 for a branch that is split further.
            is_leaf = np.array([child.split is None for child in node.children])
            leaf_figures = (
                np.array([figures_of(child.basis) for child in node.children]).T * is_leaf
            )
            factors = self.share_factors(rule)  # there are none at `top`
            for figure, by_branch in enumerate(leaf_figures):
                if by_branch.any():
                    term = self._term_for_leaves(split, by_branch)
                    terms[figure].append(chained(" * ", [term, *factors]))

            inner = np.flatnonzero(~is_leaf).tolist()
            inner_regions = rule.get(split.column, Region()).branches(split, inner)
            for branch, region in zip(inner, inner_regions, strict=True):
                child = node.children[branch]
                if depth == AVERAGED_DEPTH:
                    waiting.append((child, rule | {split.column: region}))
                    continue
                for figure, average in self._averages_below(child, figures_of, depth + 1).items():
                    terms[figure].append(self._term_for_branch(split, region, average, depth))
        plus = f"{_new_line(depth + 2)}+ "
        return {figure: chained(plus, summands) for figure, summands in terms.items()}

    def _term_for_leaves(self, split: Split, by_branch: Array) -> str:
        """The figure of the row's branch or, for a missing value, the branches' average."""
        otherwise = float_literal(np.dot(split.missing, by_branch))
        literals = enumerate(map(float_literal, by_branch.tolist()))
        differing = {branch: literal for branch, literal in literals if literal != otherwise}
        return case(self._branch_whens(split, differing), otherwise)

    def _term_for_branch(self, split: Split, region: Region, average: str, depth: int) -> str:
        """A branch's average times its share of the row, behind a guard that skips a share of 0."""
        field = self.fields[split.column]
        share = self._share(field, region)
        # Past the guard, the row either goes down whole or lacks the value, so one test will do.
        share_if_any = case([(self.passes(field, region), "1e0")], float_literal(region.missing))
        return (
            f"CASE WHEN {share} = 0 THEN 0e0 ELSE"
            f"{_new_line(depth + 4)}{average}"
            f"{_new_line(depth + 3)}END * {share_if_any}"
        )

    def share_factors(self, rule: Rule) -> list[str]:
        """The factors, one for each column, of the share of a row that meets a rule."""
        return [self._share(self.fields[column], region) for column, region in rule.items()]

    def _share(self, field: Field, region: Region) -> str:
        """The share of a row that gets through one column's region.

        It is written as `CASE WHEN age <= 34 THEN 1e0 WHEN age IS NULL THEN 0.5e0 ELSE 0e0 END`.
        """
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
    """An argmax in SQL: the result that belongs to the largest value, or to the first in a tie."""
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
    """A float literal. Without an exponent, DuckDB would read a decimal and round it inexactly."""
    digits = text.exact(value)
    return digits if "e" in digits else digits + "e0"
