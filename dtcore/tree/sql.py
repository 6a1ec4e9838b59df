"""A tree's conditions as SQL, for the export and for the queries that count in a database."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np

from dtcore.columns.column import Field
from dtcore.tree.node import Node
from dtcore.tree.region import Region, regions
from dtcore.util.arrays import Array
from dtcore.util.numeric import TOLERANCE
from dtcore.util.sql import ALWAYS, NESTED_DEPTH, NEVER, chained, float_literal


class TreeSql(ABC):
    """Builds a tree's expressions from three tests of a single column."""

    fields: Sequence[Field]

    @abstractmethod
    def is_missing(self, field: Field) -> str: ...

    @abstractmethod
    def within(self, field: Field, region: Region) -> str:
        """The condition that a number or a date is known, and lies in a region."""

    @abstractmethod
    def among(self, field: Field, codes: Iterable[int], relation: str = "IN") -> str:
        """The condition that a cell is, or is NOT IN, some categories."""

    def tree(self, node: Node, values: Sequence[str], depth: int = 0, first: int = 0) -> str:
        """Of a value for each leaf, that of the leaf that a row reaches whole.

        It nests only to a fixed depth. `first` is the index of the first leaf below the node.
        """
        if node.split is None:
            return values[first]
        indent, nested = "\n" + "  " * (depth + 2), depth < NESTED_DEPTH
        ends, otherwise = [], []
        for _, end, region in regions(node, 1 if nested else None):
            ends.append((region, self.tree(end, values, depth + 1, first)))
            first += end.leaves
        if nested and node.split.missing_branch is not None:
            otherwise = [f"{indent}ELSE {ends.pop(node.split.missing_branch)[1]}"]
        whens = [f"{indent}WHEN {self.all_of(region)} THEN {below}" for region, below in ends]
        return f"CASE{''.join(whens + otherwise)}{indent[:-2]}END"

    def all_of(self, region: dict[int, Region]) -> str:
        tests = [self.passes(self.fields[column], own) for column, own in region.items()]
        return chained(" AND ", tests)

    def passes(self, field: Field, region: Region) -> str:
        """The condition under which a row's whole weight reaches a column's region."""
        if field.kind != "category":
            known = self.within(field, region)
        elif region.missing == 1:
            others = self.among(field, [code for code, _ in region.codes], "NOT IN")
            known = others if region.codes else ALWAYS
        else:
            known = self.among(field, [code for code, share in region.codes if share == 1])
        if region.missing < 1 or field.spelling.missing_category:
            return known
        missing = self.is_missing(field)
        if NEVER in (known, missing):
            return missing if known == NEVER else known
        return f"({known} OR {missing})"

    def share(self, field: Field, region: Region) -> str:
        """The expression for the share of a row's weight that reaches a column's region."""
        if field.kind == "category":
            alike = defaultdict(list)
            for code, share in region.codes:
                alike[share].append(code)
            whens = [(self.among(field, codes), share) for share, codes in alike.items()]
            otherwise = region.missing
        else:
            whens = [
                (self.is_missing(field), region.missing),
                (self.within(field, region), 1),
            ]
            otherwise = 0
        cases = "".join(f" WHEN {test} THEN {float_literal(share)}" for test, share in whens)
        return (
            f"CASE{cases} ELSE {float_literal(otherwise)} END"
            if whens
            else float_literal(otherwise)
        )

    def shares(self, root: Node) -> Iterator[tuple[Node, list[str]]]:
        """Each leaf, and the factors of the share of a row that reaches it."""
        for _, leaf, region in regions(root):
            yield leaf, [self.share(self.fields[at], own) for at, own in region.items()]

    def averages(self, root: Node, figures: Callable[[Array], Array]) -> list[str]:
        """The leaves' figures, each leaf counted by the share of the row that reaches it."""
        terms: list[list[str]] = [[] for _ in figures(root.basis)]
        for leaf, shares in self.shares(root):
            value = figures(leaf.basis)
            for index in np.flatnonzero(value).tolist():
                terms[index].append(chained(" * ", [float_literal(value[index]), *shares]))
        return [chained("\n      + ", own or ["0e0"]) for own in terms]


def first_largest(values: Sequence[str], results: Sequence[str]) -> str:
    """The result for the first of some values that is the largest, up to rounding."""
    whens = []
    for index, own in enumerate(values):
        ahead = [f"{own} >= {later} - {TOLERANCE}" for later in values[index + 1 :]]
        whens.append(f"\n    WHEN {chained(' AND ', ahead or [ALWAYS])} THEN {results[index]}")
    return f"CASE{''.join(whens)}\n  END"
