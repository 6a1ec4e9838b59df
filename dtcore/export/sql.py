"""A tree as one query that SQLite, DuckDB and PostgreSQL all run."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from dtcore import text
from dtcore.criteria import TOLERANCE
from dtcore.errors import DtreeError
from dtcore.export.reach import Reach, reaches
from dtcore.table.column import Field
from dtcore.table.schema import Schema
from dtcore.target import Classes, Label
from dtcore.tree import Node, Outline

# SQLite's parser overflows at about 24 nested CASEs, and at expressions 1,000 operators deep.
# Below this depth a subtree becomes one flat CASE, and long chains are bracketed in groups.
NESTED_DEPTH = 8
CHAIN = 40
ALWAYS, NEVER = "1 = 1", "1 = 0"


def sql(schema: Schema, root: Node, table: str = "data") -> str:
    parts = table.split(".")
    if not all(parts):
        raise DtreeError(f"'{table}' is not a table's name. Write orders, or sales.orders.")
    names = ["data"] if table == "data" else [_name(part) for part in parts]
    splits = [node.split for node in Outline(root).nodes if node.split]
    everything = [field.name.lower() for field in schema.fields]
    for column in {split.column for split in splits}:
        if everything.count(schema.fields[column].name.lower()) > 1:
            raise DtreeError(
                f"SQL cannot tell the column '{schema.fields[column].name}' from another that "
                "differs only in case. Rename one and grow the tree again."
            )
    query = _Query(schema, names[-1])
    expression = query.tree(root, 0)
    if any(split.gap_branch is None for split in splits):
        # The plain tree gives NULL for a row that has to be shared out.
        expression = f"COALESCE({expression},\n  {query.mixture(root)})"
    return f"SELECT *,\n  {expression} AS prediction\nFROM {'.'.join(names)};\n"


class _Query:
    def __init__(self, schema: Schema, table: str) -> None:
        self.schema, self.target, self.table = schema, schema.target, table

    def tree(self, node: Node, depth: int) -> str:
        """The prediction for a row that reaches one leaf whole. It nests only to a fixed depth."""
        if not node.children:
            return self.prediction(node)
        indent = "\n" + "  " * (depth + 2)
        ends = list(reaches(node, 1 if depth < NESTED_DEPTH else None))
        whens = [
            f"{indent}WHEN {self.all_of(reach)} THEN {self.tree(end, depth + 1)}"
            for _, end, reach in ends
        ]
        return f"CASE{''.join(whens)}{indent[:-2]}END"

    def prediction(self, node: Node) -> str:
        decided = self.target.decide(self.target.value(node.basis))
        return (
            self.label(int(decided)) if isinstance(self.target, Classes) else _float(float(decided))
        )

    def label(self, index: int) -> str:
        assert isinstance(self.target, Classes)
        labels: tuple[Label, ...] = self.target.labels
        if any(isinstance(label, str) for label in labels):
            return _string(self.target.names[index])
        label = labels[index]
        return _float(label) if isinstance(label, float) else str(label).upper()

    def all_of(self, reach: dict[int, Reach]) -> str:
        tests = [self.passes(self.schema.fields[column], own) for column, own in reach.items()]
        return _chain(" AND ", tests)

    def passes(self, field: Field, reach: Reach) -> str:
        """True for the values that get through whole."""
        column = self.column(field)
        if field.kind != "category":
            known = self.within(field, reach)
        elif reach.gap == 1:
            others = self.among(field, [code for code, _ in reach.codes], "NOT IN")
            known = others if reach.codes else ALWAYS
        else:
            known = self.among(field, [code for code, share in reach.codes if share == 1])
        if reach.gap < 1:
            return known
        return f"{column} IS NULL" if known == NEVER else f"({known} OR {column} IS NULL)"

    def column(self, field: Field) -> str:
        # Unqualified, a name that the table lacks is read by SQLite as a string.
        column = f"{self.table}.{_name(field.name)}"
        for code in field.spelling.gap_numbers if field.kind == "number" else ():
            column = f"NULLIF({column}, {_threshold(code)})"
        return column

    def within(self, field: Field, reach: Reach) -> str:
        if not reach.takes_numbers:
            return NEVER
        column, bounds = self.column(field), (reach.above, reach.up_to)
        if field.kind == "date":
            # As ISO text, which is all that SQLite has. A date sorts before its own midnight.
            column = f"REPLACE(REPLACE(CAST({column} AS TEXT), 'T', ' '), 'Z', '')"
            forms, spell = (">=", "<"), _just_after
        else:
            forms, spell = (">", "<="), _threshold
        tests = [
            f"{column} {f} {spell(x)}"
            for f, x in zip(forms, bounds, strict=True)
            if math.isfinite(x)
        ]
        return " AND ".join(tests) or f"{column} IS NOT NULL"

    def among(self, field: Field, codes: Iterable[int], relation: str = "IN") -> str:
        """Categories are matched as the model matches them: whatever their spaces and case."""
        value = f"CAST({self.column(field)} AS TEXT)"
        if all(category == category.strip() for category in field.categories):
            value = f"TRIM({value})"
        value = f"LOWER({value})" if field.ignores_case else value
        spellings = (_spellings(field, field.categories[code]) for code in codes)
        listed = ", ".join(_string(word) for words in spellings for word in words)
        return f"{value} {relation} ({listed})" if listed else NEVER

    def share(self, field: Field, reach: Reach) -> str:
        """The share of a row that gets through."""
        if field.kind == "category":
            alike = defaultdict(list)
            for code, share in reach.codes:
                alike[share].append(code)
            whens = [(self.among(field, codes), share) for share, codes in alike.items()]
            otherwise = reach.gap
        else:
            whens = [(f"{self.column(field)} IS NULL", reach.gap), (self.within(field, reach), 1)]
            otherwise = 0
        cases = "".join(f" WHEN {test} THEN {_float(share)}" for test, share in whens)
        return f"CASE{cases} ELSE {_float(otherwise)} END" if whens else _float(otherwise)

    def mixture(self, root: Node) -> str:
        """The prediction from all leaves, each counted by the share of the row that reaches it."""
        terms: list[list[str]] = [[] for _ in self.target.value(root.basis)]
        for _, leaf, reach in reaches(root):
            shares = [self.share(self.schema.fields[column], own) for column, own in reach.items()]
            value = self.target.value(leaf.basis)
            for index in np.flatnonzero(value).tolist():
                terms[index].append(_chain(" * ", [_float(value[index]), *shares]))
        sums = [_chain("\n      + ", own or ["0e0"]) for own in terms]
        if not isinstance(self.target, Classes):
            return sums[0]
        whens = []
        for index in range(len(sums)):
            ahead = [f"s{index} >= s{later} - {TOLERANCE}" for later in range(index + 1, len(sums))]
            whens.append(
                f"\n    WHEN {_chain(' AND ', ahead or [ALWAYS])} THEN {self.label(index)}"
            )
        shares_of = ",\n    ".join(f"{total} AS s{index}" for index, total in enumerate(sums))
        source = f"(SELECT\n    {shares_of}\n  ) AS class_shares"
        return f"(SELECT CASE{''.join(whens)}\n  END FROM {source})"


def _chain(operator: str, terms: list[str]) -> str:
    while len(terms) > CHAIN:
        terms = [f"({operator.join(terms[at : at + CHAIN])})" for at in range(0, len(terms), CHAIN)]
    return operator.join(terms)


def _spellings(field: Field, category: str) -> list[str]:
    """The ways in which the three databases may give a category as text."""
    words = [category, *field.aliases.get(category, ())]
    if field.ignores_case:  # SQLite lowers only A to Z, and DuckDB one letter to one letter
        cased = [form for w in words for form in (w, w.upper(), w.title(), w.capitalize())]
        words = [*map(str.lower, words), *(word.encode().lower().decode() for word in cased)]
        words += ["".join(letter.lower()[0] for letter in word) for word in cased]
    return list(dict.fromkeys([*words, *field.other_spellings(category)]))


def _quoted(words: str, quote: str) -> str:
    if "\0" in words:
        raise DtreeError(f"SQL cannot hold the NUL character in '{text.visible(words)}'.")
    return quote + words.replace(quote, quote * 2) + quote


def _name(name: str) -> str:
    return _quoted(name, '"')


def _string(words: str) -> str:
    return _quoted(words, "'")


def _float(value: float) -> str:
    """With an exponent, without which DuckDB reads a decimal and converts it inexactly."""
    digits = text.exact(value)
    return digits if "e" in digits else digits + "e0"


def _threshold(value: float) -> str:
    digits = text.exact(value)
    return digits if len(re.sub(r"\D", "", digits)) <= 15 else _float(value)


def _just_after(value: float) -> str:
    moment = text.moment(int(value) + 1)
    return _string(moment.rstrip("0") if "." in moment else moment)
